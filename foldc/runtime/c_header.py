"""Reads a C header's declarations as ctypes, so that each is written once.

It knows only what foldc's own headers use. Every pointer is a plain address.
"""

from __future__ import annotations

import ctypes
import re
from typing import Any

_NUMBERS = ("bool", "int", "long", "int64", "uint64", "double")
_SCALARS = {"void": None, **{name: getattr(ctypes, f"c_{name}") for name in _NUMBERS}}


class Header:
    """Its attributes are the header's numeric macros, enumerators and structures."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._code = code = re.sub(r"//.*|\b(?:const|struct) ", "", text)
        self._names: dict[str, Any] = {name: int(value) for name, value in re.findall(r"#define (\w+) (\d+)", code)}
        for members in re.findall(r"enum {(.*?)}", code):
            self._names |= {name.strip(): value for value, name in enumerate(members.split(","))}
        for members, name in re.findall(r"typedef \w* ?{([^}]*)} (\w+);", code):
            fields = [field for member in members.split(";")[:-1] for field in self._fields(member.strip())]
            # Without slots, a field that the header lacks could be set in silence.
            self._names[name] = type(name, (ctypes.Structure,), {"_fields_": fields, "__slots__": ()})

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            raise AttributeError(name)
        return self._names[name]

    def _type(self, declaration: str) -> Any:
        name = declaration.split()[0].removesuffix("_t")
        return ctypes.c_void_p if "*" in declaration else _SCALARS[name] if name in _SCALARS else self._names[name]

    def _fields(self, member: str) -> list[tuple[str, Any]]:
        if "(*" in member:
            result, name, parameters = re.split(r"\(\*|\)\(", member[:-1])
            return [(name, ctypes.CFUNCTYPE(*map(self._type, [result, *parameters.split(",")])))]
        type, _, names = member.partition(" ")
        return [(name.strip(" *"), self._type(f"{type} {name}")) for name in names.split(",")]

    def load(self, path: str) -> ctypes.CDLL:
        """Opens a shared library, and gives the header's functions their types."""
        library = ctypes.CDLL(path)
        for result, name, parameters in re.findall(r"^(\w+) (\w+)\((.*)\);", self._code, re.MULTILINE):
            function = getattr(library, name)
            function.restype, *function.argtypes = map(self._type, [result, *parameters.split(",")])
        return library
