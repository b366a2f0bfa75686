"""A workbook as what it is: a zip of parts that refer to one another. A part that is not changed is copied as it is.

Libraries that load a workbook and save it again drop what they do not know, such as charts and the values of formulas.
"""

from __future__ import annotations

import posixpath
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple
from urllib.parse import unquote
from xml.dom import minidom
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from foldc.model.errors import JobError
from foldc.model.wording import shown_path

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ExpatError, ParseError, LookupError, ValueError)
_TYPES = "[Content_Types].xml"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"


class Link(NamedTuple):
    """A relationship from one part to another."""

    id: str
    # The last word of its type, such as `worksheet`.
    kind: str
    part: str
    element: Any


@contextmanager
def workbook_errors(path: str) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except (CalamineError, *_DAMAGE) as error:
        raise JobError(f"cannot read {shown_path(path)} as a workbook: {error}") from None


def children(parent: Any, name: str) -> list[Any]:
    return [node for node in parent.childNodes if node.nodeType == node.ELEMENT_NODE and node.localName == name]


def add_child(parent: Any, tag: str, before: Any = None, **attributes: object) -> Any:
    """A new element in its parent's namespace."""
    child = parent.ownerDocument.createElementNS(
        parent.namespaceURI, f"{parent.prefix}:{tag}" if parent.prefix else tag
    )
    for name, value in attributes.items():
        child.setAttribute(name, str(value))
    return parent.insertBefore(child, before)


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
    """The part named by the empty text stands for the package itself, from which all others are reached."""

    def __init__(self, stored: IO[bytes] | None) -> None:
        self._archive = zipfile.ZipFile(stored) if stored else None
        # Names differ from those in links by case at most.
        self._members = {name.lower(): name for name in (self._archive.namelist() if self._archive else ())}
        self._documents: dict[str, Any] = {}
        # The local file of each part that is wholly new, and so has no links.
        self.files: dict[str, str] = {}
        # The bytes of parts that are too large to edit as documents.
        self.edited: dict[str, bytes] = {}
        if not stored:
            types = self._new_document(_TYPES, f'<Types xmlns="{_PACKAGE}/content-types"/>')
            add_child(
                types,
                "Default",
                Extension="rels",
                ContentType="application/vnd.openxmlformats-package.relationships+xml",
            )

    def has(self, part: str) -> bool:
        return part in self._documents or part in self.files or part.lower() in self._members

    def open(self, part: str) -> IO[bytes]:
        """As it is stored."""
        if not (self._archive and part.lower() in self._members):
            raise LookupError(f"it has no part {part}")
        return self._archive.open(self._members[part.lower()])

    def _new_document(self, part: str, text: str) -> Any:
        self._documents[part] = minidom.parseString(text)
        return self.root(part)

    def root(self, part: str) -> Any:
        """The part's top element. What is done to it is saved, with its namespaces' prefixes as they were."""
        if part not in self._documents:
            with self.open(part) as stream:
                self._documents[part] = minidom.parse(stream)
        return self._documents[part].documentElement

    def links(self, part: str) -> list[Link]:
        if not self.has(_links_part(part)):
            return []
        found = []
        for element in children(self.root(_links_part(part)), "Relationship"):
            if element.getAttribute("TargetMode") != "External":
                target = posixpath.normpath(
                    posixpath.join("/", posixpath.dirname(part), element.getAttribute("Target"))
                )[1:]
                kind = element.getAttribute("Type").rpartition("/")[2]
                found.append(
                    Link(element.getAttribute("Id"), kind, target if self.has(target) else unquote(target), element)
                )
        return found

    def linked(self, part: str, kind: str) -> str | None:
        return next((link.part for link in self.links(part) if link.kind == kind), None)

    def add(self, owner: str, part: str, link_type: str, content: str, text: str | None = None) -> str:
        """Declares a new part, and gives the id of the link to it. Without a `text`, it must be put in `files`."""
        if text:
            self._new_document(part, text)
        add_child(self.root(_TYPES), "Override", PartName=f"/{part}", ContentType=_CONTENT_TYPE.format(content))
        if not self.has(_links_part(owner)):
            self._new_document(_links_part(owner), f'<Relationships xmlns="{_PACKAGE}/relationships"/>')
        links = self.root(_links_part(owner))
        taken = {element.getAttribute("Id") for element in children(links, "Relationship")}
        id = next(id for number in range(1, len(taken) + 2) if (id := f"rId{number}") not in taken)
        add_child(
            links,
            "Relationship",
            Id=id,
            Type=link_type,
            Target=posixpath.relpath(f"/{part}", f"/{posixpath.dirname(owner)}"),
        )
        return id

    def _reached(self) -> list[str]:
        """The parts that some link still leads to, and those that hold the links."""
        parts = [""]
        for part in parts:
            links = () if part in self.files else self.links(part)
            parts += dict.fromkeys(link.part for link in links if link.part not in parts and self.has(link.part))
        holders = (_links_part(part) for part in parts if part not in self.files)
        return [_TYPES, *filter(self.has, holders), *parts[1:]]

    def save(self, path: str) -> None:
        parts = {part.lower(): part for part in self._reached()}
        types = self.root(_TYPES)
        for override in children(types, "Override"):
            name = override.getAttribute("PartName")[1:].lower()
            if name not in parts and unquote(name) not in parts:
                types.removeChild(override)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            for part in parts.values():
                if part in self.files:
                    archive.write(self.files[part], part)
                elif part in self.edited:
                    archive.writestr(part, self.edited[part])
                elif part in self._documents:
                    archive.writestr(part, self._documents[part].toxml("UTF-8", standalone=True))
                else:
                    assert self._archive
                    is_large = self._archive.getinfo(self._members[part.lower()]).file_size >= 2**30
                    with self.open(part) as old, archive.open(part, "w", force_zip64=is_large) as new:
                        shutil.copyfileobj(old, new)
