"""A real S3 server on loopback, and one way to look at a folder, local or on it."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.store import S3Store

KEY, SECRET, BUCKET = "dummy-key", "dummy-secret", "lake"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment_for(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/nonexistent",
        "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent",
    }


@contextmanager
def s3_server(folder):
    """Gives its port. It has one bucket."""
    port = free_port()
    (folder / "data" / BUCKET).mkdir(parents=True)
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = ["minio", "server", folder / "data", "--address", f"127.0.0.1:{port}", "--quiet"]
    with subprocess.Popen(
        command, env={**os.environ, **settings, "HOME": str(folder)}, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while True:
                assert server.poll() is None
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/minio/health/cluster"):
                    break
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


class LocalPlace:
    def __init__(self, folder):
        self.path = str(folder)

    def files(self):
        """The contents of every file, by its relative path."""
        found = filter(Path.is_file, Path(self.path).rglob("*"))
        return {str(file.relative_to(self.path)): file.read_bytes() for file in found}

    def put(self, name, content):
        Path(self.path, name).parent.mkdir(parents=True, exist_ok=True)
        Path(self.path, name).write_bytes(content)

    def remove(self, name):
        Path(self.path, name).unlink()


class StorePlace:
    def __init__(self, port, prefix):
        self.path = f"s3://{BUCKET}/{prefix}"
        self._prefix = prefix
        self.client = S3Store(
            BUCKET,
            endpoint=f"http://127.0.0.1:{port}",
            access_key_id=KEY,
            secret_access_key=SECRET,
            region="us-east-1",
            client_options={"allow_http": True},
        )

    def files(self):
        keys = [found["path"] for found in self.client.list(self._prefix).collect()]
        return {key[len(self._prefix) + 1 :]: bytes(self.client.get(key).bytes()) for key in keys}

    def put(self, name, content):
        self.client.put(f"{self._prefix}/{name}", content)

    def remove(self, name):
        self.client.delete(f"{self._prefix}/{name}")
