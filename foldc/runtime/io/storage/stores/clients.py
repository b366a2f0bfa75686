"""Connects to a bucket with the credentials of the environment."""

from __future__ import annotations

import os
import re
import threading
from datetime import timedelta
from functools import cache
from typing import Any

from foldc.model.errors import JobError
from foldc.runtime.io.storage.stores.aws import S3Settings, bucket_region, s3_settings

# The pauses are random, and add up to about half a minute. A store that hangs fails the run in about two.
RETRIES: Any = {
    "max_retries": 8,
    "retry_timeout": timedelta(seconds=90),
    "backoff": {"init_backoff": timedelta(seconds=1), "base": 3, "max_backoff": timedelta(seconds=8)},
}
# A download may take long as a whole, as long as it moves. Only an endpoint that is given can be plain HTTP.
CONNECTION: Any = {"timeout": "1h", "read_timeout": "30s", "connect_timeout": "5s", "allow_http": True}
# The read timeout, and the time for retries, also run while a request is being sent. So uploads have their own.
UPLOAD_CONNECTION: Any = {"read_timeout": "30m"}
UPLOAD_RETRIES: Any = {"retry_timeout": timedelta(minutes=45)}

_CONNECTING = threading.Lock()


class Connection:
    """The library's clients for one bucket. `root` is a URI's scheme and authority."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._bucket = root.partition("://")[2]
        self._s3 = s3_settings() if root.startswith("s3") else None
        self._clients = {False: self._new_client(for_uploads=False)}

    def client(self, *, for_uploads: bool = False) -> Any:
        with _CONNECTING:
            if for_uploads not in self._clients:
                self._clients[for_uploads] = self._new_client(for_uploads=for_uploads)
            return self._clients[for_uploads]

    @property
    def s3(self) -> S3Settings | None:
        """For a library that makes its own requests."""
        return self._s3

    def move_to_its_region(self) -> None:
        if self._s3 and (region := bucket_region(self._bucket, self._s3)):
            with _CONNECTING:
                self._s3 = self._s3._replace(region=region)
                self._clients.clear()

    def _new_client(self, *, for_uploads: bool) -> Any:
        from obstore.exceptions import BaseError
        from obstore.store import S3Store, from_url

        options = CONNECTION | (UPLOAD_CONNECTION if for_uploads else {})
        retries = RETRIES | (UPLOAD_RETRIES if for_uploads else {})
        try:
            if self._s3 is None:
                return from_url(self._root, client_options=options, retry_config=retries)
            region, endpoint, certificates, credentials, _ = self._s3
            config: Any = {"region": region} | ({"endpoint": endpoint} if endpoint else {})
            options |= {"root_certificate": certificates} if certificates else {}
            return S3Store(
                self._bucket,
                config=config,
                client_options=options,
                retry_config=retries,
                credential_provider=credentials,
            )
        except (BaseError, ValueError):
            raise JobError(
                f"cannot connect to {self._root}: its name, or the account in the environment, is wrong or missing"
            ) from None


@cache
def _connection(root: str, _environment: object) -> Connection:
    return Connection(root)


@cache
def _first_process() -> int:
    return os.getpid()


def connection_to(root: str) -> Connection:
    if not re.fullmatch(r"[\w.-]+" + "(@[\\w.-]+)?" * root.startswith("abfs"), root.partition("://")[2], re.ASCII):
        raise JobError(
            f"{root.partition(':')[0]}:// must be followed by a bucket's name; "
            "credentials and the endpoint come from the environment"
        )
    # The library starts its threads once. A fork has none of them, and would wait for them for ever.
    if _first_process() != os.getpid():
        raise JobError(
            f"cannot reach {root} from a process that was forked after its parent had used a store; "
            'start it with multiprocessing.get_context("spawn") or "forkserver"'
        )
    settings = [item for item in os.environ.items() if item[0].startswith(("AWS_", "AZURE_", "GOOGLE_"))]
    try:
        with _CONNECTING:
            return _connection(root, tuple(settings))
    except ModuleNotFoundError as error:
        raise JobError(f"{root} needs the package {error.name}; install it for the Python that runs the job") from None
