"""Offers batches through Arrow's C stream interface. PyArrow could, but takes as long to import as a small job runs."""

from __future__ import annotations

import ctypes
import errno
import weakref
from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_int64, c_void_p
from itertools import count
from typing import Any, Protocol

from foldc.model.types import Type

_FORMATS = {
    **{"text": "vu", "int": "l", "float": "g", "decimal": "d:{0.precision},{0.scale}", "bool": "b"},
    **{"date": "tdD", "timestamp": "tsu:", "list": "+l", "record": "+s"},
}
_NULLABLE = 2
_CAPSULE_NAME = b"arrow_array_stream"
_FAILURE = ctypes.create_string_buffer(b"the scan of an input failed")
_Release = CFUNCTYPE(None, c_void_p)
_Get = CFUNCTYPE(c_int, c_void_p, c_void_p)
_GetError = CFUNCTYPE(c_void_p, c_void_p)
# What each exported structure needs, until it is released. A consumer may move a structure, but keeps this key in it.
_PRIVATE: dict[int, Any] = {}
_KEYS = count(1)


class ArrowSchema(Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class ArrowArray(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
        *((name, c_void_p) for name in ("buffers", "children", "dictionary")),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _ArrowStream(Structure):
    _fields_ = (
        ("get_schema", _Get),
        ("get_next", _Get),
        ("get_last_error", _GetError),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class Batches(Protocol):
    def next_batch(self) -> ArrowArray | None:
        """None at the end. What it raises is lost, so it must keep that for its owner."""

    def close(self) -> None: ...


def release(exported: Structure) -> None:
    if exported.release:
        exported.release(ctypes.addressof(exported))


def _kept(private: object) -> int:
    key = next(_KEYS)
    _PRIVATE[key] = private
    return key


def _move(source: Structure, address: int) -> None:
    ctypes.memmove(address, ctypes.addressof(source), ctypes.sizeof(source))


def _release_schema(address: int) -> None:
    schema = ArrowSchema.from_address(address)
    children, *_ = _PRIVATE.pop(schema.private_data)
    for child in children:
        release(child)
    schema.release = _Release()


def _schema(name: str, type: Type) -> ArrowSchema:
    children = [_schema(*field) for field in ((("item", type.item),) if type.item else type.fields)]
    texts = _FORMATS[type.kind].format(type).encode(), name.encode()
    pointers = (c_void_p * len(children))(*map(ctypes.addressof, children))
    key = _kept((children, texts, pointers))
    return ArrowSchema(*texts, None, _NULLABLE, len(children), pointers, None, _RELEASE_SCHEMA, key)


def exported_schema(fields: Sequence[tuple[str, Type]]) -> ArrowSchema:
    return _schema("", Type("record", fields=tuple(fields)))


def _get_schema(stream: int, out: int) -> int:
    fields, _ = _PRIVATE[_ArrowStream.from_address(stream).private_data]
    _move(exported_schema(fields), out)
    return 0


def _get_next(stream: int, out: int) -> int:
    try:
        _, batches = _PRIVATE[_ArrowStream.from_address(stream).private_data]
        _move(batches.next_batch() or ArrowArray(), out)
    except BaseException:  # ctypes would print it, and give the consumer any result.
        return errno.EIO
    return 0


def _get_last_error(stream: int) -> int:
    return ctypes.addressof(_FAILURE)


def _release_stream(address: int) -> None:
    stream = _ArrowStream.from_address(address)
    stream.release = _Release()
    _PRIVATE.pop(stream.private_data)[1].close()


_RELEASE_SCHEMA = _Release(_release_schema)
_STREAM_CALLBACKS = (_Get(_get_schema), _Get(_get_next), _GetError(_get_last_error), _Release(_release_stream))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


class ExportedStream:
    """It must outlive its capsule, which has no destructor: Python code cannot run as an exception is raised."""

    def __init__(self, fields: Sequence[tuple[str, Type]], batches: Batches) -> None:
        self._stream = _ArrowStream(*_STREAM_CALLBACKS, _kept((fields, batches)))
        self.capsule = _new_capsule(ctypes.addressof(self._stream), _CAPSULE_NAME, None)
        weakref.finalize(self, release, self._stream).atexit = False
