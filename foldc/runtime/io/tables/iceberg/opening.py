"""Opens an Iceberg table, in a catalog or by a metadata file, and words the library's failures."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from pyiceberg.catalog import Catalog, list_catalogs, load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io import PY_IO_IMPL
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.utils.config import Config

from foldc.model.errors import JobError, message_of
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.files import storage_of
from foldc.runtime.io.tables.iceberg.file_io import StorageIO


@contextmanager
def iceberg_errors(name: str, action: str = "read") -> Iterator[None]:
    try:
        yield
    except JobError:
        raise
    except Exception as error:  # Each kind of catalog raises those of its own client.
        text = message_of(error)
        if isinstance(invalid := error.__cause__, ValidationError):
            text = f"its metadata has a feature that foldc does not know, or is damaged: {invalid.errors()[0]['msg']}"
        # A URL may hold a password or a token.
        reason = re.sub(r"(?<=://)[^/\s]*@|(?<=\w)\?\S+=\S+", "", text.strip().partition("\n")[0])
        raise JobError(f"cannot {action} the Iceberg table {name}: {reason or type(error).__name__}") from None


def catalog_name(name: str | None) -> str:
    """None stands for the default of PyIceberg's configuration."""
    return name or Config().get_default_catalog_name()


def open_catalog(name: str | None) -> Catalog:
    name = catalog_name(name)
    try:
        return load_catalog(name, **{PY_IO_IMPL: f"{StorageIO.__module__}.{StorageIO.__name__}"})
    except ValueError:  # Its text may quote the catalog's URI.
        fault = "has a wrong `type` or `uri`" if name.lower() in list_catalogs() else "is not configured"
        raise JobError(
            f"the Iceberg catalog `{name}` {fault}; "
            f"give it a `uri` in ~/.pyiceberg.yaml, or set PYICEBERG_CATALOG__{name.upper()}__URI"
        ) from None


def open_table(name: str, catalog: str | None) -> Table | None:
    """None if the catalog has no such table."""
    with iceberg_errors(name):
        try:
            return open_catalog(catalog).load_table(name)
        except (NoSuchTableError, NoSuchNamespaceError):
            return None


def read_metadata(path: str) -> TableMetadata | None:
    """None if there is no file at the path, which is absolute or a URI."""
    with iceberg_errors(shown_path(path)):
        if (entry := storage_of(path).entry(path)) and entry.kind != "file":
            raise JobError(
                f"{shown_path(path)} is a folder; name the Iceberg table in its catalog, "
                "or give the path of a file in its metadata folder that ends in .metadata.json"
            )
        return entry and FromInputFile.table_metadata(StorageIO().new_input(path))
