"""Stores that refuse, stall or are elsewhere, and credentials that do not work."""

import multiprocessing
import shutil
import ssl
import subprocess
import time
from contextlib import ExitStack

import pytest

import foldc
from foldc.model.errors import JobError
from foldc.runtime.io.storage.files import InputFile
from foldc.runtime.io.storage.stores import clients
from tests.lake.folders import listed, publish, rows_in
from tests.lake.proxy import proxy, refusal
from tests.lake.stores import KEY, SECRET

OLD, NEW = [(1, "a"), (2, "b")], [(3, "b")]


@pytest.fixture
def behind(store, s3_port, monkeypatch):
    """A function that puts a proxy before the store."""
    with ExitStack() as stack:
        yield lambda *given: monkeypatch.setenv("AWS_ENDPOINT_URL", stack.enter_context(proxy(s3_port, *given)))


def is_delete(request):
    return request.command == "DELETE" or "?delete" in request.path


@pytest.mark.parametrize("status", [403, 200])
def test_a_run_that_may_not_delete_adds_bins_but_replaces_none(store, behind, status):
    """S3 refuses a batch as a whole, or with status 200 key by key."""
    by_key = b"<DeleteResult><Error><Key>k</Key><Code>AccessDenied</Code><Message>no</Message></Error></DeleteResult>"

    def answer(request):
        key = request.body.partition(b"<Key>")[2].partition(b"<")[0]
        if is_delete(request):
            return refusal(403, "AccessDenied") if status == 403 else (200, {}, by_key.replace(b">k<", b">%s<" % key))
        return None

    behind(answer)
    publish(store, OLD[:1], "bins")
    publish(store, OLD[1:], "bins")
    before = store.files()
    with pytest.raises(JobError, match="may not delete its old parts, so nothing was changed"):
        publish(store, NEW, "bins")
    assert store.files() == before


def test_old_parts_that_cannot_be_removed_fail_the_run(store, behind):
    publish(store, OLD)
    behind(lambda request: is_delete(request) and b".csv<" in request.body and refusal(403, "AccessDenied"))
    with pytest.raises(JobError, match=r"has its new rows, but its old parts could not be removed .*access is denied"):
        publish(store, NEW, "all")
    assert rows_in(store) == NEW


def test_an_upload_may_outlast_the_read_timeout(store, behind, monkeypatch):
    monkeypatch.setitem(clients.CONNECTION, "read_timeout", "1s")
    behind(lambda request: request.command == "PUT" and "/part-" in request.path and time.sleep(1.5))
    publish(store, NEW)
    assert rows_in(store) == NEW


def test_a_busy_store_is_asked_again_after_a_pause_of_a_second(store, behind):
    # Other requests may be under way beside the refused one.
    times = {}

    def answer(request):
        own = times.setdefault((request.command, request.path), [])
        own.append(time.monotonic())
        return own is next(iter(times.values())) and len(own) == 1 and refusal(503, "SlowDown")

    behind(answer)
    publish(store, NEW)
    refused, again, *_ = next(iter(times.values()))
    assert again - refused >= 1


@pytest.mark.parametrize("status", [301, 400])
def test_each_bucket_is_reached_in_its_own_region(store, behind, status):
    def answer(request):
        if "/eu-west-1/" not in request.headers.get("Authorization", ""):
            code = "PermanentRedirect" if status == 301 else "AuthorizationHeaderMalformed"
            return refusal(status, code, **{"x-amz-bucket-region": "eu-west-1"})
        return None

    behind(answer)
    publish(store, OLD)
    assert rows_in(store) == OLD


@pytest.mark.parametrize("name", ["redirect", "NoSuchBucket", "certificate"])
def test_the_words_in_a_name_are_not_taken_for_the_cause(store, behind, name):
    behind(lambda _: (403, {}, f"<Error><Code>AccessDenied</Code><Key>{name}</Key></Error>".encode()))
    with pytest.raises(PermissionError, match="access is denied"):
        InputFile(f"{store.path}/{name}", 1, "tag").open().read()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_private_authority_is_trusted_by_the_ca_bundle(store, behind, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=store", *names]
    subprocess.run([*making, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setitem(clients.RETRIES, "max_retries", 0)
    behind(lambda _: None, tls)
    with pytest.raises(OSError, match="certificate is not trusted"):
        publish(store, OLD)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(key))
    with pytest.raises(JobError, match="holds no certificate"):
        publish(store, OLD)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
    publish(store, OLD)
    assert rows_in(store) == OLD


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("credential_process = cat {}/expired.json", "they have expired"),
        ("credential_process = false", "`credential_process`.* failed"),
        ("credential_process = echo {}", "the profile cannot be used"),
        ("login_session = arn:aws:iam::1:user/u", "`aws login`"),
    ],
)
def test_credentials_that_cannot_be_had_are_explained(store, monkeypatch, tmp_path, profile, message):
    keys = f'"AccessKeyId": "{KEY}", "SecretAccessKey": "{SECRET}"'
    (tmp_path / "expired.json").write_text(f'{{"Version": 1, {keys}, "Expiration": "2020-01-01T00:00:00Z"}}')
    (tmp_path / "config").write_text(f"[default]\n{profile.format(tmp_path)}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(JobError, match=f"cannot get AWS credentials: .*{message}"):
        listed(store)


def collected(text):
    return foldc.loads(text).collect()["print"].num_rows


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_reads_local_files_and_says_why_it_cannot_reach_a_store(store, tmp_path):
    store.put("a.csv", b"n\n1\n")
    (tmp_path / "a.csv").write_text("n\n1\n")
    remote, local = (f'read csv("{folder}/a.csv") {{ n: int }} -> print' for folder in (store.path, tmp_path))
    assert collected(remote) == 1
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(collected, [local]).get(60) == 1
        with pytest.raises(JobError, match=r'forked after its parent had used a store.*"spawn"'):
            pool.apply_async(collected, [remote]).get(60)
