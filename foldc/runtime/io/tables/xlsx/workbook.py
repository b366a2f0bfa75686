"""The sheets and styles of a workbook's package, and the edits that put a sheet in it."""

from __future__ import annotations

import html
import posixpath
import re
from collections.abc import Iterator
from itertools import count
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from foldc.runtime.io.tables.xlsx.package import Package, add_child, children

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PLAIN_STYLES = (
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
)
# Lower ids are those of built-in number formats.
_FIRST_OWN_FORMAT = 164
# The elements that may come before `calcPr`, and after `sheets`.
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
# A cell whose formula has no value saved with it. A formula that gives the empty text has `t="str"`.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# One that has a value: its start but for the value's type, and its formula.
_CALCULATED = re.compile(rb'(<c [^>]*?)(?: t="\w+")?((?: (?!t=)\w+="\w*")*><f(?:[^>]*/>|[^>]*>[^<]*</f>))<v>[^<]*</v>')
_BLOCK_BYTES = 2**22


class Workbook:
    def __init__(self, stored: IO[bytes] | None) -> None:
        """Without a file, it is a new one of no sheets."""
        self.package = package = Package(stored)
        if not stored:
            text = f'<workbook xmlns="{_MAIN}"><bookViews><workbookView/></bookViews><sheets/></workbook>'
            package.add("", "xl/workbook.xml", f"{_LINKS}/officeDocument", "sheet.main", text)
        mains = [link for link in package.links("") if link.kind == "officeDocument" and link.part.endswith(".xml")]
        if not mains or not children(package.root(mains[0].part), "sheets"):
            raise LookupError("it is no .xlsx file")
        self._part, self._root = mains[0].part, package.root(mains[0].part)
        # The strict form of the standard has other namespaces.
        self.namespace = self._root.namespaceURI
        self._links = mains[0].element.getAttribute("Type").rpartition("/")[0]
        self._sheets = children(self._root, "sheets")[0]
        parts = {link.id: link.part for link in package.links(self._part)}
        # The part of each sheet, by its name.
        self.sheets: dict[str, str] = {
            sheet.getAttribute("name"): parts[sheet.getAttributeNS(self._links, "id")]
            for sheet in children(self._sheets, "sheet")
        }

    @property
    def counts_from_1904(self) -> bool:
        return any(each.getAttribute("date1904") in ("1", "true") for each in children(self._root, "workbookPr"))

    def uncalculated_cells(self, sheet: str) -> Iterator[tuple[str, int]]:
        """The letters and row of each cell with a formula and no value, as libraries write them."""
        with self.package.open(self.sheets[sheet]) as stream:
            rest = b""
            while block := stream.read(_BLOCK_BYTES):
                cells, end, rest = (rest + block).rpartition(b"</c>")
                for match in _UNCALCULATED.finditer(cells + end) if b"><f" in cells else ():
                    yield match[1].decode(), int(match[2])

    def _new_part(self, pattern: str) -> str:
        names = (posixpath.join(posixpath.dirname(self._part), pattern.format(number)) for number in count(1))
        return next(name for name in names if not self.package.has(name))

    def _styles(self) -> Any:
        if not (part := self.package.linked(self._part, "styles")):
            part = "xl/styles.xml"
            text = f'<styleSheet xmlns="{self.namespace}">{_PLAIN_STYLES}</styleSheet>'
            self.package.add(self._part, part, f"{self._links}/styles", "styles", text)
        return self.package.root(part)

    def style(self, number_format: str | None = None, *, is_bold: bool = False) -> int:
        """The index of a cell style. It is added unless the workbook has it, so that reruns add none."""
        styles, format_id, font_id = self._styles(), 0, 0
        if number_format:
            formats = next(iter(children(styles, "numFmts")), None) or add_child(styles, "numFmts", styles.firstChild)
            ids = {
                each.getAttribute("formatCode"): int(each.getAttribute("numFmtId"))
                for each in children(formats, "numFmt")
            }
            in_use = (int(each.getAttribute("numFmtId")) + 1 for each in styles.getElementsByTagNameNS("*", "numFmt"))
            format_id = ids.get(number_format, max([_FIRST_OWN_FORMAT, *in_use]))
            if number_format not in ids:
                _index_of(add_child(formats, "numFmt", numFmtId=format_id, formatCode=number_format))
        if is_bold:
            fonts = children(styles, "fonts")[0]
            font = fonts.appendChild(children(fonts, "font")[0].cloneNode(True))
            if not children(font, "b"):
                add_child(font, "b", font.firstChild)
            font_id = _index_of(font)
        plain = {"fillId": 0, "borderId": 0, "applyNumberFormat": 1, "applyFont": 1}
        return _index_of(add_child(children(styles, "cellXfs")[0], "xf", numFmtId=format_id, fontId=font_id, **plain))

    def put_sheet(self, name: str, file: str) -> None:
        """Replaces the sheet of just this name where it stands, or adds it last. `file` holds its XML."""
        if name not in self.sheets:
            part = self.sheets[name] = self._new_part("worksheets/sheet{}.xml")
            link = self.package.add(self._part, part, f"{self._links}/worksheet", "worksheet")
            ids = (int(sheet.getAttribute("sheetId")) for sheet in children(self._sheets, "sheet"))
            sheet = add_child(self._sheets, "sheet", name=name, sheetId=max(ids, default=0) + 1)
            sheet.setAttribute("xmlns:r", self._links)
            sheet.setAttribute("r:id", link)
        self.package.files[self.sheets[name]] = file

    def save(self, path: str) -> None:
        self._blank_unused_texts()
        self._forget_stale_values()
        self._ask_for_calculation()
        self.package.save(path)

    def _blank_unused_texts(self) -> None:
        """Sheets share their texts by number, so those of a replaced sheet would stay in the file."""
        package = self.package
        if not (part := package.linked(self._part, "sharedStrings")):
            return
        used: set[int] = set()
        for sheet in (sheet for sheet in self.sheets.values() if sheet not in package.files):
            with package.open(sheet) as stream:
                for _, element in iterparse(stream):
                    if element.tag.endswith("}c") and element.get("t") == "s":
                        used.add(int(element.findtext("{*}v") or -1))
                    if element.tag.endswith("}row"):
                        element.clear()
        for index, text in enumerate(children(package.root(part), "si")):
            if index not in used:
                del text.childNodes[:]
                add_child(text, "t")

    def _forget_stale_values(self) -> None:
        """If any formula refers to a new sheet, all lose their saved values, since LibreOffice would trust those."""
        package, stored = self.package, {}
        for part in (part for part in self.sheets.values() if part not in package.files):
            with package.open(part) as stream:
                stored[part] = stream.read()
        formulas = [formula for xml in stored.values() for formula in re.findall(rb">([^<]*![^<]*)</f>", xml)]
        formulas += [names.toxml().encode() for names in children(self._root, "definedNames")]
        text = html.unescape(b" ".join(formulas).decode(errors="replace")).replace("'", "").casefold()
        new = (name.replace("'", "").casefold() for name, part in self.sheets.items() if part in package.files)
        if any(f"{name}!" in text for name in new):
            package.edited |= {part: _CALCULATED.sub(rb"\1\2", xml) for part, xml in stored.items()}

    def _ask_for_calculation(self) -> None:
        """Formulas in other sheets may depend on the new rows. Their order of calculation names cells that are gone."""
        for link in self.package.links(self._part):
            if link.kind == "calcChain":
                link.element.parentNode.removeChild(link.element)
        if not children(self._root, "calcPr"):
            last = [node for node in self._root.childNodes if node.localName in _BEFORE_CALCULATION][-1]
            add_child(self._root, "calcPr", last.nextSibling)
        children(self._root, "calcPr")[0].setAttribute("fullCalcOnLoad", "1")


def _index_of(added: Any) -> int:
    """The position in its list of an element that was just added, or of an equal one, which then takes its place."""
    parent = added.parentNode
    spelled = [each.toxml() for each in children(parent, added.localName)]
    if spelled[-1] in spelled[:-1]:
        parent.removeChild(added)
    parent.setAttribute("count", str(len(children(parent, added.localName))))
    return spelled.index(spelled[-1])
