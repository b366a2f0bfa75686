"""Seeded inputs with every option of a read, in which a few bytes are then damaged."""

import gzip
import json
from typing import NamedTuple

from foldc.model.json_paths import path_parts
from foldc.model.specs import Input
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type, list_type, record_type
from foldc.runtime.io.storage.files import file_at
from tests.reading.awkward import GOOD_FIELDS, ODD_FIELDS, QUOTED_TEXT, joined
from tests.specs import input_of, with_options

WIDE = decimal_type(30, 4)
FIELDS = {
    **GOOD_FIELDS,
    TEXT: [
        *GOOD_FIELDS[TEXT],
        "",
        "twelve bytes",
        "thirteen bytes",
        "eight by",
        "a b  c " * 30,
        "\\",
        "x\\",
        ":",
        "Total",
    ],
    INT: [*GOOD_FIELDS[INT], "4.0", "1,200", "-72340172838076674"],
    WIDE: ["12345678901234567890123.5", "-1.25", "1.5E+2"],
}
NAMES = ["id", "Id", "c0", "it's", "file name", "é", "straße", "a0"]
DAMAGE = [
    b'"',
    b'""',
    b"\\",
    b",",
    b"\n",
    b"\r",
    b"\r\n",
    b"\xff",
    b"\xc3",
    b"\0",
    b" ",
    b"{",
    b"]",
    b"#",
    b"",
    b":",
    b"e",
]


class Case(NamedTuple):
    spec: Input
    files: list


def random_type(rng, depth=0):
    if depth > 2 or rng.random() < 0.8:
        return rng.choice([TEXT, TEXT, INT, *FIELDS])
    if rng.random() < 0.5:
        return list_type(random_type(rng, depth + 1))
    return record_type(*((name, random_type(rng, depth + 1)) for name in rng.sample(NAMES, rng.randint(1, 3))))


def scalar_text(rng, type, oddness):
    if rng.random() < oddness:
        return rng.choice(ODD_FIELDS)
    text = rng.choice(FIELDS[type])
    return "1200" if text == "1,200" and rng.random() > 10 * oddness else text


def json_text(rng, type, oddness, space=" "):
    if rng.random() < oddness:
        return rng.choice(["[1]", "{}", "NaN", "-Infinity", "01", "1.", '"\\ud800"', '"\\x"', "1e2", "1.000", "nul"])
    if rng.random() < 0.1:
        return "null"
    if type.kind == "list":
        return "[" + f",{space}".join(json_text(rng, type.item, oddness) for _ in range(rng.randint(0, 3))) + "]"
    if type.kind == "record":
        members = [(name, json_text(rng, of, oddness)) for name, of in type.fields if rng.random() < 0.9]
        members += [(rng.choice(["x", "ü"]), rng.choice(['[[1, 2], {"a": []}, "]\\""]', "-2.5e+3", "{}", '"\\ud800"']))]
        if rng.random() < 3 * oddness:
            name = rng.choice(type.fields)[0]
            members.append((rng.choice([name, name.upper(), name.title()]), "null"))
        rng.shuffle(members)
        pairs = (f"{json.dumps(name, ensure_ascii=rng.random() < 0.2)}:{space}{value}" for name, value in members)
        return "{" + f",{space}".join(pairs) + "}"
    bare = {INT: "-7", FLOAT: "1.10e-7", BOOL: "true", TEXT: "12.50", TIMESTAMP: "null", DATE: "null"}
    if rng.random() < 0.3:
        return bare.get(type, "1.10")
    text = rng.choice(QUOTED_TEXT) if type == TEXT and rng.random() < 0.2 else scalar_text(rng, type, oddness)
    return json.dumps(text, ensure_ascii=rng.random() < 0.5)


def csv_lines(rng, spec, rows, oddness):
    separator, quote, escape = spec.format.separator, spec.format.quote, spec.format.escape
    gap = separator + " " * (spec.format.header and rng.random() < 0.1)
    ending, quoting = gap * (rng.random() < 0.1), rng.choice([0, 0, 0.1, 1])
    columns = [column or ("_", TEXT) for column in spec.file_columns]
    if spec.format.header:
        columns = [column for column in columns if column[0] not in dict(spec.defaults) or rng.random() < 0.5]
        columns += [(f"extra {number}", TEXT) for number in range(rng.choice([not columns, 1, 2]))]
        rng.shuffle(columns)

    def field(type):
        if rng.random() < 0.1:
            return rng.choice(["", "", *spec.format.null])
        text = scalar_text(rng, type, oddness) if type in FIELDS else json_text(rng, type, oddness, rng.choice(" \n"))
        if type == TEXT and rng.random() < quoting / 3:
            text = rng.choice(QUOTED_TEXT)
        specials = {*separator, quote, escape, "\n", "\r"}
        if escape and rng.random() < 0.6:
            text = "".join(escape + letter if letter in specials else letter for letter in text)
            return quote + text + quote if rng.random() < quoting else text
        if quote and (rng.random() < quoting or not specials.isdisjoint(text)):
            return quote + text.replace(escape or "\x02", (escape or "") * 2).replace(quote, quote * 2) + quote
        return "".join("_" if letter in specials else letter for letter in text)

    lines = rng.sample(["Report", "", 'a 5" pipe'], rng.choice([0, 0, 2])) if spec.format.header else []
    header = [gap.join(name for name, _ in columns) + ending] * spec.format.header
    lines += header
    for _ in range(rows):
        is_short = columns[-1][0] in dict(spec.defaults) and rng.random() < 0.3
        lines.append(gap.join(field(type) for _, type in columns[: len(columns) - is_short]) + ending)
        lines += header * (rng.random() < 0.01)
        if rng.random() < 0.05:
            lines.append(
                rng.choice(
                    ["", gap * (len(columns) - 1), (spec.format.comment or "") + ',"x' * bool(spec.format.comment)]
                )
            )
    return lines


def json_documents(rng, objects, path, space, oddness):
    def others():
        return rng.sample(
            ['"a\\\\"', '"]}\\"["', "-1.5e3", "null", '{"data": [[], {}]}', f'"{"é" * 70}"'], rng.randint(0, 2)
        )

    documents = []
    while objects or not documents:
        count = rng.choice([0, 1, 1, 3, len(objects)])
        some, objects = objects[:count], objects[count:]
        text = f"[{space}{f'{space},{space}'.join(some)}{space}]"
        if len(some) <= bool(rng.random() < 0.7) and (some or path):
            text = "".join(some) or "null"
        for step in reversed(path):
            if isinstance(step, int):
                text = f"[{','.join([*['{}'] * step, text, *others()])}]"
            else:
                members = [f"{json.dumps(step, ensure_ascii=rng.random() < 0.5)}{space}:{space}{text}"]
                members += [f'"k\\n{index}":{other}' for index, other in enumerate(others())]
                members += members[:1] * (rng.random() < oddness)
                text = f"{{{f',{space}'.join(rng.sample(members, len(members)))}{space}}}"
        documents.append(text + rng.choice(["", "", "\n", "\r\n", "\r", " ,\n", "\x1e", "\ufeff"]))
    text = space + "".join(documents)
    if rng.random() < 10 * oddness:
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *'",:[]{}\\1x\0']) + text[at + rng.choice([0, 1, len(text)]) :]
    return text


def file_bytes(rng, spec, rows, oddness):
    endings = rng.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r", "\r\n"]])
    row = record_type(*filter(None, spec.file_columns))
    if spec.format.name == "csv":
        return joined(rng, csv_lines(rng, spec, rows, oddness), endings)
    if spec.format.name == "lines":
        return joined(rng, [rng.choice(FIELDS[TEXT]) for _ in range(rows)], endings)
    space = rng.choice(["", " ", "\n " if spec.format.name == "json" else "\t"])
    objects = [text for _ in range(rows) if (text := json_text(rng, row, oddness, space)) != "null" or oddness]
    if spec.format.name == "json":
        return json_documents(rng, objects, path_parts(spec.format.at), space, oddness).encode()
    return joined(rng, [*objects, *[" "] * (rng.random() < 0.2)], endings)


def random_spec(rng):
    format = rng.choice(["csv"] * 5 + ["jsonl", "jsonl", "json", "json", "lines"])
    names = rng.sample(NAMES[format == "csv" :], rng.randint(1, 5))
    columns = [("line", TEXT)] if format == "lines" else [(name, random_type(rng)) for name in names]

    def sometimes(*choices, otherwise=None):
        return rng.choice(choices) if rng.random() < 0.2 else otherwise

    spec = input_of(
        "data", format, "", tuple(columns), source=sometimes("origin"), encoding=sometimes("utf-16", otherwise="utf-8")
    )
    if format == "lines" and rng.random() < 0.5:
        spec = with_options(spec, columns=(*columns, ("n", INT)), line_number="n")
    if format == "json":
        spec = with_options(spec, at=rng.choice(["", "", "data", "données.items", "[1]", "a[0].b"]))
    if format != "lines":
        name, type = columns[-1]
        default = {TEXT: "some default text", INT: "-5", BOOL: "true", FLOAT: "0.5", WIDE: "-2.5"}.get(type)
        defaults = sometimes(((name, default),), otherwise=()) if len(columns) > 1 else ()
        spec = with_options(spec, null=sometimes(("NA", "-999"), ("\\N",), otherwise=()), defaults=defaults)
    if format == "csv":
        spec = with_options(
            spec,
            header=rng.random() < 0.7,
            skip=sometimes(2, otherwise=0),
            preamble=rng.random() < 0.8,
            blank_rows=sometimes("null", otherwise="skip"),
            separator=rng.choice([",", ",", ";", "\t", "::", "§"]),
            quote=sometimes("", "~", otherwise='"'),
            escape=sometimes("\\"),
            comment=sometimes("#", "//"),
            thousands=sometimes(",", " "),
            footer=sometimes(0, 1, 3),
        )
    elif format != "lines" and columns[0][1] == TEXT and rng.random() < 0.3:
        spec = with_options(spec, json_columns=(columns[0][0],))
    if rng.random() < 0.15:
        spec = with_options(spec, columns=(*spec.columns, ("day", DATE)), from_folder=("day",))
    return (
        with_options(spec, rejects="bad.csv", max_rejects=sometimes(None, otherwise=1.0))
        if rng.random() < 0.7
        else spec
    )


def random_case(rng, folder):
    spec, files = random_spec(rng), []
    oddness = rng.choice([0, 0, 0.002, 0.02])
    for number in range(rng.choice([1, 1, 1, 3])):
        data = bytearray(file_bytes(rng, spec, rng.choice([0, 1, 5, 30, 30, 200, 200, 1200]), oddness))
        for _ in range(rng.choice([0, 1, 8]) if oddness else 0):
            place = rng.randint(len(data) // 8, len(data))
            data[place : place + rng.randint(0, 1)] = rng.choice(DAMAGE)
        if spec.format.encoding != "utf-8":
            data = data.decode(errors="replace").encode(spec.format.encoding)
        is_packed = rng.random() < 0.1
        path = folder / f"day=2026-03-0{number + 1}" / f"part{'.gz' * is_packed}"
        path.parent.mkdir(parents=True)
        path.write_bytes(gzip.compress(data) if is_packed else data)
        files.append(file_at(str(path)))
    return Case(spec, files)
