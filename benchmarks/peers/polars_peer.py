"""The workloads by hand in Polars: `python polars_peer.py WORKLOAD direct|tuned DATA OUT`. They trust their input."""

import sys
from pathlib import Path

import polars as pl

REQUEST = r'^\S+ \S+ \S+ \[[^\]]+\] "\S+ (?P<url>\S+) [^"]*" (?P<status>\d+) (?P<size>\d+) "[^"]*" "(?P<agent>[^"]*)"'
PORT = ["device", "port"]
TUNED = ("telecom", "weblog")


def headless(file: Path, *names: str, **options: object) -> pl.LazyFrame:
    return pl.scan_csv(file, has_header=False, new_columns=names, **options)


def ems_and_services(data: Path) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    ems = headless(data / "ems.csv", *PORT, "type", "time", "firmware", "bytes")
    return ems, headless(data / "services.csv", "service", *PORT)


def text_lines(file: Path) -> pl.LazyFrame:
    return headless(file, "line", separator="\x01", quote_char=None)


def clicks(data: Path) -> pl.LazyFrame:
    return pl.scan_csv(data / "clicks.csv", schema_overrides={"time": pl.Datetime})


def telecom(data: Path, out: Path, tuned: bool) -> None:
    rows, services = ems_and_services(data)
    rows = rows.filter(pl.col.type.is_in(["PTP", "ETH", "SYS"]))
    if tuned:
        rows = rows.group_by(*PORT, "type").agg(pl.col.bytes.sum()).join(services, on=PORT)
    else:
        rows = rows.join(services, on=PORT).group_by("service", *PORT, "type").agg(pl.col.bytes.sum())
    rows.select("service", *PORT, "type", "bytes").sink_csv(pl.PartitionBy(out / "totals", key="type"), mkdir=True)


def unfoldable(data: Path, out: Path, tuned: bool) -> None:
    rows, services = ems_and_services(data)
    rows.join(services, on=PORT).group_by("service", "bytes").len().filter(pl.col.len > 1).sink_csv(out / "repeats.csv")


def weblog(data: Path, out: Path, tuned: bool) -> None:
    sys.path.insert(0, str(Path(__file__).parent.parent / "workloads/weblog"))
    from agents import browser

    rows = text_lines(data / "access.log")
    if tuned:
        rows = rows.filter(pl.col.line.str.contains("/api/", literal=True))
    rows = rows.select(pl.col.line.str.extract_groups(REQUEST).struct.unnest())
    rows = rows.filter(pl.col.url.str.starts_with("/api/")).with_columns(pl.col("status", "size").cast(int), hits=1)
    if tuned:
        rows = rows.group_by("agent", "status").agg(pl.col("hits", "size").sum())
    rows = rows.with_columns(family=pl.col.agent.map_elements(browser, pl.String)).filter(pl.col.family != "bot")
    rows.group_by("family", "status").agg(pl.col("hits", "size").sum()).sink_csv(out / "traffic.csv")


def words(data: Path, out: Path, tuned: bool) -> None:
    rows = text_lines(data / "text.txt").select(word=pl.col.line.str.to_lowercase().str.split(" ").explode())
    tally = rows.filter(pl.col.word.str.len_chars() > 3).group_by("word").len()
    tally.sort(["len", "word"], descending=[True, False]).limit(100).sink_csv(out / "top.csv")


def sessions(data: Path, out: Path, tuned: bool) -> None:
    rows = clicks(data).filter(pl.col.user.str.ends_with("0")).sort("user", "time", "id")
    # Numbers need only differ within a user, so one running count over all rows will do.
    rows = rows.with_columns(session=(pl.col.time.diff() > pl.duration(minutes=30)).fill_null(True).cum_sum())
    rows = rows.group_by("user", "session").agg(pl.col.millis.sum(), n=pl.len())
    rows.group_by("user").agg(pl.len(), pl.col.n.max(), pl.col.millis.sum()).sink_csv(out / "users.csv")


def reports(data: Path, out: Path, tuned: bool) -> None:
    slow = clicks(data).filter(pl.col.millis > 500)
    summaries = {
        "pages": slow.group_by("page").agg(pl.len(), pl.col.millis.max()),
        "countries": slow.group_by("country").agg(pl.len(), pl.col.millis.sum()),
        "hours": slow.group_by("country", pl.col.time.dt.hour()).len(),
    }
    pl.collect_all([rows.sink_csv(out / f"{name}.csv", lazy=True) for name, rows in summaries.items()])


def archive(data: Path, out: Path, tuned: bool) -> None:
    rows = pl.scan_csv(data / "clicks.csv.gz")
    rows.group_by("country", "page").agg(pl.len(), pl.col.millis.sum()).sink_csv(out / "pages.csv")


def events(data: Path, out: Path, tuned: bool) -> None:
    nested = {"repo": pl.Struct({"language": pl.String}), "payload": pl.Struct({"size": pl.Int64})}
    rows = pl.scan_ndjson(data / "events/*.gz", schema={"type": pl.String, "time": pl.Datetime, **nested})
    rows = rows.filter(pl.col.type == "push").unnest(*nested)
    rows.group_by(pl.col.time.dt.date(), "language").agg(pl.len(), pl.col("size").sum()).sink_csv(out / "pushes.csv")


def reviews(data: Path, out: Path, tuned: bool) -> None:
    rows = pl.scan_csv(data / "reviews.csv", schema_overrides={"stars": pl.Int64}, ignore_errors=True)
    totals = pl.len(), pl.col.stars.sum(), pl.col.body.str.contains("refund", literal=True).sum()
    rows.drop_nulls("stars").group_by("product").agg(*totals).sink_csv(out / "products.csv")


if __name__ == "__main__":
    workload, style, data, out = sys.argv[1:]
    globals()[workload](Path(data), Path(out), style == "tuned")
