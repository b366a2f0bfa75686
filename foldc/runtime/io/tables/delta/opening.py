"""Opens a Delta table with the credentials that foldc's own storage finds, and words the library's failures."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from foldc.model.errors import JobError, message_of
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.files import storage_of
from foldc.runtime.io.storage.names import URI_ROOT, is_uri, percent_decoded, without_file_scheme

if TYPE_CHECKING:
    from deltalake import DeltaTable


def table_url(path: str) -> str:
    """An absolute path or a URI as the library takes it. It would read `%20` or `#` in a name as in a URL."""
    from urllib.parse import quote

    root = URI_ROOT.match(path)
    return root[0] + quote(path[root.end() :]) if root else Path(path).as_uri()


def file_path(table: str, url: str) -> str:
    """The log names a file by a URL, which is mostly relative to the table."""
    path = percent_decoded(without_file_scheme(url))
    return path if path.startswith("/") or is_uri(path) else f"{table}/{path}"


def storage_options(path: str) -> dict[str, str]:
    """For Google's and Azure's stores the library reads the same environment as foldc."""
    from foldc.runtime.io.storage.stores.clients import connection_to

    root = URI_ROOT.match(path)
    if not root or not (s3 := connection_to(root[0]).s3):
        return {}
    keys = s3.credentials() if s3.credentials else {}
    options = {
        "aws_region": s3.region,
        "aws_endpoint_url": s3.endpoint,
        "aws_access_key_id": keys.get("access_key_id") or os.environ["AWS_ACCESS_KEY_ID"],
        "aws_secret_access_key": keys.get("secret_access_key") or os.environ["AWS_SECRET_ACCESS_KEY"],
        "aws_session_token": keys["token"] if keys else os.environ.get("AWS_SESSION_TOKEN"),
        "aws_allow_http": "true",
        "aws_ec2_metadata_disabled": "true",
        "certificate_path": s3.bundle,
    }
    return {name: value for name, value in options.items() if value}


@contextmanager
def delta_errors(path: str, action: str = "read") -> Iterator[None]:
    try:
        yield
    except JobError:
        raise
    except BaseException as error:
        # The library raises a bare Exception too, and its panics are not even that.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise JobError(f"cannot {action} the Delta table {shown_path(path)}: {_reason(path, error)}") from None


def _reason(path: str, error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return message_of(error)
    text = re.sub(r"\x1b\[[\d;]*m|↳", "", str(error))
    if is_uri(path) and re.search("Error performing|status code|Generic (S3|GCS|MicrosoftAzure) error", text):
        from foldc.runtime.io.storage.stores.failures import cause_of

        return cause_of(text)[1]
    # With RUST_BACKTRACE set, its frames follow.
    return " ".join(re.split(r"\n\s*0: ", text)[0].split())


def open_table(path: str, version: int | None = None) -> DeltaTable | None:
    """None if there is no table at the path, which is absolute or a URI."""
    from deltalake import DeltaTable
    from deltalake.exceptions import TableNotFoundError

    with delta_errors(path):
        # This also finds the bucket's region, and any fault in the credentials.
        if storage_of(path).entry(f"{path}/_delta_log/") is None:
            return None
        try:
            table = DeltaTable(table_url(path), None, storage_options(path))
        except TableNotFoundError:
            return None
        if version is not None:
            if version > (last := table.version()):
                raise JobError(f"the Delta table {shown_path(path)} has no version {version}; its last is {last}")
            table.load_as_version(version)
        return table
