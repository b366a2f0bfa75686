"""The workloads by hand in Polars: `python polars_peer.py WORKLOAD direct|tuned DATA OUT`. They trust their input."""

import sys
from pathlib import Path

import polars as pl

REQUEST = r'^\S+ \S+ \S+ \[[^\]]+\] "\S+ (?P<url>\S+) [^"]*" (?P<status>\d+) (?P<size>\d+) "[^"]*" "(?P<agent>[^"]*)"'
PORT = ["device", "port"]
TUNED = ("telecom", "weblog", "depots")


def headless(file: Path, *names: str, **options: object) -> pl.LazyFrame:
    return pl.scan_csv(file, has_header=False, new_columns=names, **options)


def ems_and_services(data: Path) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    ems = headless(data / "ems.csv", *PORT, "type", "time", "firmware", "bytes")
    return ems, headless(data / "services.csv", "service", *PORT)


def text_lines(file: Path) -> pl.LazyFrame:
    return headless(file, "line", separator="\x01", quote_char=None)


def clicks(data: Path) -> pl.LazyFrame:
    return pl.scan_csv(data / "clicks.csv", schema_overrides={"time": pl.Datetime})


def customers(data: Path) -> pl.LazyFrame:
    return pl.scan_csv(data / "customers.csv", schema_overrides={"joined": pl.Date})


def sales(data: Path) -> pl.LazyFrame:
    return pl.scan_csv(data / "sales.csv", schema_overrides={"day": pl.Date, "price": pl.Decimal(9, 2)})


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


def sensors(data: Path, out: Path, tuned: bool) -> None:
    rows = pl.scan_csv(data / "readings.csv", schema_overrides={"time": pl.Datetime}).filter(pl.col.humidity < 85.5)
    days = rows.group_by("sensor", pl.col.time.dt.date())
    days.agg(pl.len(), pl.col.celsius.min(), warmest=pl.col.celsius.max()).sink_csv(out / "days.csv")


def visitors(data: Path, out: Path, tuned: bool) -> None:
    hours = clicks(data).group_by("country", pl.col.time.dt.hour())
    hours.agg(pl.col("user", "page").n_unique()).sink_csv(out / "hours.csv")


def latency(data: Path, out: Path, tuned: bool) -> None:
    hours = clicks(data).group_by("country", pl.col.time.dt.hour())
    found = hours.agg(usual=pl.col.millis.median(), slow=pl.col.millis.quantile(0.9, "linear"))
    found.with_columns((pl.col("usual", "slow") * 10).round().cast(int)).sink_csv(out / "hours.csv")


def slowest(data: Path, out: Path, tuned: bool) -> None:
    kept = ["id", "user", "millis"]
    pages = clicks(data).group_by("page").agg(pl.col(kept).top_k_by(["millis", "id"], 3, reverse=[False, True]))
    pages.explode(kept).select("id", "user", "page", "millis").sink_csv(out / "slowest.csv")


def routes(data: Path, out: Path, tuned: bool) -> None:
    pattern = r':(?P<hour>\d\d):\d\d:\d\d [^"]*"(?P<method>[A-Z]+) /(?P<area>\w+)\S* \S+ \d+ (?P<size>\d+)'
    rows = text_lines(data / "access.log").select(pl.col.line.str.extract_groups(pattern).struct.unnest())
    groups = rows.drop_nulls("hour").group_by("hour", "method", "area")
    groups.agg(pl.len(), pl.col("size").cast(int).max()).sink_csv(out / "routes.csv")


def mailing(data: Path, out: Path, tuned: bool) -> None:
    name = pl.col("name").str.strip_chars()
    customers(data).filter(pl.col.mail.str.contains("@", literal=True)).select(
        "customer",
        name,
        pl.col.mail.str.strip_chars().str.to_lowercase(),
        pl.col.phone.str.slice(6).str.replace_all("-", "", literal=True),
        pl.col.joined.dt.year(),
        greeting="Dear " + name.str.head(1).str.to_uppercase() + ".",
        area=pl.col.phone.str.slice(1, 3),
    ).sink_csv(out / "mailing.csv", maintain_order=False)


def ledger(data: Path, out: Path, tuned: bool) -> None:
    rows = sales(data).select("id", "product", "day", "price")
    rows.sort("day", "product", "id", descending=[True, False, False]).sink_csv(out / "ledger.csv")


def revenue(data: Path, out: Path, tuned: bool) -> None:
    rows = sales(data).join(customers(data), on="customer")
    groups = rows.group_by("region", pl.col.joined.dt.year(), pl.col.day.dt.quarter())
    groups.agg(pl.len(), (pl.col.units * pl.col.price).sum()).sink_csv(out / "revenue.csv")


def columnar(data: Path, out: Path, tuned: bool) -> None:
    rows = sales(data).with_columns(month=pl.col.day.dt.year() * 100 + pl.col.day.dt.month())
    bins = pl.PartitionBy(out / "sales", key="month", include_key=False)
    rows.sink_parquet(bins, mkdir=True, compression="snappy", maintain_order=False)


def terms(data: Path, out: Path, tuned: bool) -> None:
    rows = pl.scan_csv(data / "reviews.csv", infer_schema=False)
    rows = rows.select("product", term=pl.col.body.str.to_lowercase().str.extract_all("[a-z]{4,}")).explode("term")
    pairs = rows.drop_nulls("term").group_by("term", "product").agg(uses=pl.len())
    pairs.group_by("term").agg(pl.len(), pl.col.uses.sum(), most=pl.col.uses.max()).sink_csv(out / "terms.csv")


def depots(data: Path, out: Path, tuned: bool) -> None:
    def ranked(depot: pl.Expr | int, x: pl.Expr | int, y: pl.Expr | int) -> pl.Expr:
        return ((pl.col.east - x).abs() + (pl.col.north - y).abs()) * 100 + depot

    places = customers(data).select("customer", "east", "north").collect().lazy()
    few = places.filter(pl.col.customer < 25).select(depot="customer", x="east", y="north")
    if tuned:
        nearest = places.select(rank=pl.min_horizontal(ranked(*row) for row in few.collect().iter_rows()))
    else:
        pairs = places.join(few, how="cross")
        nearest = pairs.group_by("customer").agg(rank=ranked(pl.col.depot, pl.col.x, pl.col.y).min())
    totals = nearest.group_by(depot=pl.col("rank") % 100).agg(pl.len(), (pl.col("rank") // 100).sum())
    totals.sink_csv(out / "depots.csv")


def funnel(data: Path, out: Path, tuned: bool) -> None:
    size = pl.col.page.str.len_chars()
    rows = clicks(data).with_columns(front=pl.when(size <= 8).then("time"), deep=pl.when(size > 9).then("time"))
    firsts = rows.group_by("country", "user").agg(pl.col("front", "deep").min())
    totals = pl.len(), pl.col.front.count(), (pl.col.deep > pl.col.front).sum()
    firsts.group_by("country").agg(*totals).sink_csv(out / "funnel.csv")


def cohorts(data: Path, out: Path, tuned: bool) -> None:
    months = sales(data).select("customer", month=pl.col.day.dt.truncate("1mo"))
    rows = months.with_columns(cohort=pl.col.month.min().over("customer"))
    rows.group_by("cohort", "month").agg(pl.col.customer.n_unique()).sink_csv(out / "cohorts.csv")


def leaders(data: Path, out: Path, tuned: bool) -> None:
    rows = sales(data).join(pl.scan_csv(data / "products.csv"), on="product")
    earned = rows.group_by("aisle", pl.col.day.dt.year(), "product").agg(earned=(pl.col.units * pl.col.price).sum())
    ranked = earned.with_columns(place=pl.col.earned.rank("min", descending=True).over("aisle", "day"))
    ranked.filter(pl.col.place <= 5).sink_csv(out / "leaders.csv")


def lapsed(data: Path, out: Path, tuned: bool) -> None:
    recent = sales(data).filter(pl.col.day >= pl.date(2026, 1, 1))
    rows = customers(data).filter(pl.col.joined < pl.date(2025, 1, 1)).join(recent, on="customer", how="anti")
    rows.select("customer", "mail", "region", "joined").sink_csv(out / "lapsed.csv", maintain_order=False)


def teams(data: Path, out: Path, tuned: bool) -> None:
    sender, payload = pl.Struct({"name": pl.String, "teams": pl.List(pl.String)}), pl.Struct({"size": pl.Int64})
    schema = {"id": pl.String, "type": pl.String, "sender": sender, "payload": payload}
    rows = pl.scan_ndjson(data / "events/*.gz", schema=schema).filter(pl.col.type != "watch")
    flat = rows.drop("type").unnest("sender", "payload").explode("teams").drop_nulls("teams")
    flat.sink_parquet(out / "teams.parquet", compression="snappy", maintain_order=False)


def milestones(data: Path, out: Path, tuned: bool) -> None:
    rows = sales(data).select("id", "customer", "day", "price").sort("customer", "day", "id")
    rows = rows.with_columns(spent=pl.col.price.cum_sum().over("customer"))
    rows.filter(pl.col.spent >= 500, pl.col.spent - pl.col.price < 500).sink_csv(out / "milestones.csv")


if __name__ == "__main__":
    workload, style, data, out = sys.argv[1:]
    globals()[workload](Path(data), Path(out), style == "tuned")
