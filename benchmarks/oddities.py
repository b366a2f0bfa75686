"""`python -m benchmarks.oddities`: what the usual flaws of real files cost, against the same rows without them."""

import json
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import compiled, print_heading, print_row, race, timed

ROWS, SMALL_FILES, RUNS = 1_500_000, 20_000, 5
HEADER = "id,shop,day,note,amount\n"
PIPELINE = """read {format}("{path}", rejects = "out/rejects.txt"{options}) {{
  id: int, shop: text, day: date, note: text, amount: decimal(8, 2)
}} -> reduce by shop {{ n = count(), last = max(day), total = sum(amount) }} -> write csv("out/shops.csv")
"""
DIRECT = """import duckdb, sys
duckdb.execute(f"COPY (SELECT shop, count(), max(day), sum(amount::DECIMAL(8, 2)) FROM '{sys.argv[1]}/many/*.csv' "
               f"GROUP BY shop) TO '{sys.argv[1]}/out/shops.csv'")"""


def fields(row: int) -> list[str]:
    day = f"2026-{1 + row % 12:02}-{1 + row % 28:02}"
    return [str(row), f"shop {row * 7 % 900}", day, f"order {row * 31 % 99991} by post", f"{row % 5000}.{row % 100:02}"]


def csv_line(row: int, place: int = 0, odd: str | None = None) -> str:
    return ",".join(odd if odd and number == place else text for number, text in enumerate(fields(row))) + "\n"


def every(step: int, place: int, odd: str) -> Callable[[int], str]:
    return lambda row: csv_line(row, place, odd if row % step == step // 2 else None)


def json_line(row: int) -> str:
    return json.dumps(dict(zip(HEADER.strip().split(","), fields(row), strict=True))) + "\n"


# For each: the format, further options, and the text of a row. The first of each format is its clean file.
ODDITIES: dict[str, tuple[str, str, Callable[[int], str]]] = {
    "clean CSV": ("csv", "", csv_line),
    "one `1 March 2026`": ("csv", "", every(ROWS, 2, "1 March 2026")),
    "five bad rows": ("csv", "", every(ROWS // 5, 4, "free")),
    'one `5" pipe`': ("csv", "", every(ROWS, 3, '5" pipe')),
    "one good row that only the exact reader takes": ("csv", "", every(ROWS, 0, "0" * 30)),
    "1% bad rows": ("csv", "", every(100, 4, "free")),
    "a quoted line break in every row": ("csv", "", every(1, 3, '"order 1234\nby post"')),
    "an escape in every row": ("csv", r', escape = "\\", comment = "#"', every(1, 3, "order 123\\, by post")),
    "clean JSON Lines": ("jsonl", "", json_line),
    "one bad JSON line": ("jsonl", "", lambda row: json_line(row) if row != ROWS // 2 else "{oops\n"),
}


def job(folder: Path, format: str, path: str, options: str = "") -> list[str]:
    (folder / "odd.fold").write_text(PIPELINE.format(format=format, path=path, options=options))
    return compiled(folder / "odd.fold", folder / f"{path}_job.py")


def main(folder: Path) -> None:
    commands: dict[tuple[str, str], list[str]] = {}
    for number, (title, (format, options, line)) in enumerate(ODDITIES.items()):
        (folder / f"rows{number}").write_text(HEADER * (format == "csv") + "".join(map(line, range(ROWS))))
        commands[format, title] = command = job(folder, format, f"rows{number}", options)
        with_zig = ["env", f"CC={shlex.quote(sys.executable)} -m ziglang cc", f"XDG_CACHE_HOME={folder}", *command]
        commands.setdefault(("csv", "a scanner that Zig built"), with_zig)
    rounds = [[timed(command).cpu_seconds for command in commands.values()] for _ in range(RUNS)]
    print_heading("1.5 million rows with", "CPU", "over the clean file's")
    clean: dict[str, float] = {}
    for (format, title), seconds in zip(commands, map(min, *rounds), strict=True):
        print_row(title, f"{seconds:.2f} s", f"{seconds / clean.setdefault(format, seconds):.2f}x")
    (folder / "many").mkdir()
    for number in range(SMALL_FILES):
        (folder / f"many/{number}.csv").write_text(
            HEADER + "".join(map(csv_line, range(20 * number, 20 * number + 20)))
        )
    commands = {"foldc": job(folder, "csv", "many"), "DuckDB": [sys.executable, "-c", DIRECT, str(folder)]}
    print_heading(f"{SMALL_FILES:,} files of 20 rows", "time")
    for name, timing in race(commands, folder / "out", 2).items():
        print_row(name, f"{timing.seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as scratch:
        main(Path(scratch))
