"""What only Delta has: constraints, features, statistics in JSON, and a table that is a folder."""

import base64
import json
import shutil
import string
from pathlib import Path

import pyarrow
import pytest

from foldc.model.errors import JobError

OLD = [(1, 1, "a"), (2, 1, "b"), (3, 2, "c")]
ROWS = pyarrow.table(list(zip(*OLD, strict=True)), names=["id", "day", "name"])


def entry(delta, version):
    return Path(delta.root, f"t/_delta_log/{version:020}.json")


def actions(delta, version, kind):
    return [
        action[kind] for action in map(json.loads, entry(delta, version).read_text().splitlines()) if kind in action
    ]


def commit(delta, *actions):
    entry(delta, delta.version() + 1).write_text("".join(json.dumps(action) + "\n" for action in actions))


def features(*names, readers=()):
    versions = {"minReaderVersion": 3, "readerFeatures": list(readers)} if readers else {"minReaderVersion": 1}
    return {"protocol": {**versions, "minWriterVersion": 7, "writerFeatures": [*names, *readers]}}


def noted(delta, column, **notes):
    """The table's metadata, with notes on a column."""
    (metadata,) = actions(delta, 0, "metaData")
    schema = json.loads(metadata["schemaString"])
    next(field for field in schema["fields"] if field["name"] == column)["metadata"] = notes
    return {"metaData": {**metadata, "schemaString": json.dumps(schema)}}


def test_a_folder_with_other_data_is_left_alone(delta):
    (folder := Path(delta.root, "t/day=1")).mkdir(parents=True)
    (folder / "part-0.parquet").write_text("theirs")
    with pytest.raises(JobError, match="holds other data, such as part-0"):
        delta.write(OLD, 'replace = "all"')
    assert delta.files() == {folder / "part-0.parquet"}


def test_the_files_of_a_run_that_was_killed_before_its_commit_are_no_other_data(delta):
    delta.write(OLD, clause="bin by day")
    shutil.rmtree(entry(delta, 0).parent)
    delta.write(OLD[:1])
    assert delta.rows() == OLD[:1]


@pytest.mark.parametrize("clause", ["", "merge on id"])
def test_a_check_constraint(delta, clause):
    delta.create(ROWS, ["day"])
    delta.tables.load("t").alter.add_constraint({"early": "day < 5"})
    options, files = ["append = true"] * (not clause), delta.files()
    with pytest.raises(JobError, match=r"(?s)break its constraints.*early"):
        delta.write([(4, 5, "d")], *options, clause=clause)
    assert delta.files() == files
    delta.write([(4, 4, "d")], *options, clause=clause)
    assert len(delta.rows()) == 4


@pytest.mark.parametrize(
    ("column", "notes", "message"),
    [
        ("name", {"__CHAR_VARCHAR_TYPE_STRING": "varchar(2)"}, "over 2 characters"),
        ("day", {"delta.generationExpression": "id - 1"}, "break its constraints"),
        ("day", {"delta.invariants": '{"expression": {"expression": "day < 5"}}'}, "break its constraints"),
    ],
)
def test_the_rules_in_a_columns_notes(delta, column, notes, message):
    delta.create(ROWS[:0])
    commit(delta, features("generatedColumns", "invariants"), noted(delta, column, **notes))
    with pytest.raises(JobError, match=message):
        delta.write([(4, 5, "abc")], "append = true")
    delta.write([(4, 3, "äö")], "append = true")
    assert delta.rows() == [(4, 3, "äö")]


@pytest.mark.parametrize("feature", ["rowTracking", "inCommitTimestamp", "icebergCompatV2", "somethingNew"])
def test_a_feature_is_refused_by_name(delta, feature):
    delta.create(ROWS)
    commit(delta, features(feature, "domainMetadata"))
    with pytest.raises(JobError, match=f"it uses {feature}, which foldc cannot write"):
        delta.write(OLD, "append = true")


@pytest.mark.parametrize("name", ["delta.appendOnly", "delta.enableChangeDataFeed"])
def test_a_property_that_rules_out_a_merge(delta, name):
    delta.create(ROWS, properties={name: "true"})
    with pytest.raises(JobError, match=name):
        delta.write(OLD, clause="merge on id")
    delta.write([(4, None)], "append = true", "add_columns = true", columns="id: int, at: timestamp")
    assert len(delta.rows()) == 4
    assert name[-4:] in "".join(delta.tables.load("t").protocol().writer_features)


def test_column_mapping(delta):
    rows = ROWS.append_column("at", pyarrow.array([{"x": 1}, None, {"x": 3}]))
    delta.create(rows, ["day"], {"delta.columnMapping.mode": "name"})
    columns = "id: int, day: int, name: text, at: { x: int }, more: list<{ y: int }>"
    change = {"id": 2, "day": 2, "name": "B", "at": {"x": 2}, "more": [{"y": 5}]}
    delta.write([change], "add_columns = true", clause="merge on id", columns=columns)
    assert {row["id"]: (row["day"], row["at"], row["more"]) for row in delta.tables.rows("t")} == {
        1: (1, {"x": 1}, None),
        2: (2, {"x": 2}, [{"y": 5}]),
        3: (2, {"x": 3}, None),
    }


def test_a_merge_does_not_bring_deleted_rows_back(delta):
    from pyroaring import BitMap64

    delta.create(ROWS)
    (add,) = actions(delta, 0, "add")
    content = (1681511377).to_bytes(4, "little") + BitMap64([0]).serialize()
    alphabets = (
        f"{string.digits}{string.ascii_uppercase}{string.ascii_lowercase}!#$%&()*+-;<=>?@^_`{{|}}~",
        f"{string.digits}{string.ascii_letters}.-:+=^!/*?&<>()[]{{}}@%$#",
    )
    z85 = base64.b85encode(content, pad=True).decode().translate(str.maketrans(*alphabets))
    vector = {"storageType": "i", "pathOrInlineDv": z85, "sizeInBytes": len(content), "cardinality": 1}
    removal = {"path": add["path"], "dataChange": True}
    commit(
        delta, features(readers=["deletionVectors"]), {"remove": removal}, {"add": {**add, "deletionVector": vector}}
    )
    assert delta.rows() == OLD[1:]
    delta.write([(3, 2, "C")], clause="merge on id")
    assert delta.rows() == [OLD[1], (3, 2, "C")]


def test_the_empty_text_is_no_partition_value(delta):
    with pytest.raises(JobError, match="empty text in its partition column `name`"):
        delta.write([(1, 1, "a"), (2, 1, "")], clause="bin by name")
    assert not Path(delta.root).exists()


def test_statistics_hold_only_sure_bounds(delta):
    columns = {"n": "int", "x": "float", "d": "decimal(5, 2)", "wide": "decimal(30, 2)", "at": "timestamp"}
    columns |= {"t": "text", "long": "text", "day": "date"}
    rows = [
        (1, 0.5, "1.10", "1.10", "2026-01-02 03:04:05.678901", "a", "a", "2026-01-02"),
        (2, 1.5, "2.20", "2.20", None, "é", "z" * 5000, "2026-01-03"),
    ]
    declared = ", ".join(f"{name}: {type}" for name, type in columns.items())
    delta.write([dict(zip(columns, row, strict=True)) for row in rows], columns=declared)
    statistics, at = json.loads(actions(delta, 0, "add")[0]["stats"]), "2026-01-02T03:04:05.678"
    assert statistics["minValues"] == {"n": 1, "x": 0.5, "d": 1.1, "at": at, "t": "a", "day": "2026-01-02"}
    assert statistics["maxValues"] == {"n": 2, "d": 2.2, "at": at, "t": "é", "day": "2026-01-03"}
    assert (statistics["numRecords"], statistics["nullCount"]["at"]) == (2, 1)


def test_checkpoints_follow_the_tables_interval(delta):
    delta.create(ROWS, properties={"delta.checkpointInterval": "3"})
    for _ in range(3):
        delta.write(OLD, 'replace = "all"')
    assert entry(delta, 3).with_suffix(".checkpoint.parquet").exists()
    assert delta.rows() == OLD


def test_an_engines_file_is_not_written_twice(delta):
    import pyarrow.parquet

    delta.write(OLD)
    (file,) = Path(delta.root).rglob("*.parquet")
    assert pyarrow.parquet.read_metadata(file).created_by.startswith("DuckDB")


def test_the_bins_of_odd_floats_are_replaced(delta):
    rows = [(1, "NaN"), (2, "Infinity"), (3, 0.1), (4, 1e300)]
    for _ in range(2):
        delta.write(rows, 'replace = "bins"', clause="bin by x", columns="id: int, x: float")
    assert [(id, repr(x)) for id, x in delta.rows()] == [(1, "nan"), (2, "inf"), (3, "0.1"), (4, "1e+300")]
