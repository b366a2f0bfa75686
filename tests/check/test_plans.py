import pytest

from foldc.check import MissingSetting, check_file
from foldc.model.errors import UsageError
from foldc.model.specs import Parameter
from foldc.model.types import DATE, FLOAT, INT, TEXT
from foldc.plan.expressions import Literal, Param, Ref
from foldc.plan.nodes import LoopStart, Map, Reduce, Table, Window
from foldc.plan.steps import Aggregate, Compute, Filter


def nodes(checked, kind):
    return [node for node in checked.plan.nodes if isinstance(node, kind)]


def columns(checked):
    return ", ".join(f"{name}: {type}" for name, type in checked.plan.sinks[-1].spec.columns)


@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        ("map { set x = 0.5, a = k, y = a }", "k: text, a: text, price: decimal(10, 2), x: float, y: text"),
        ("map { rename b = a, a = k; drop price }", "a: text, b: int"),
        ("map { select a, k; rename A = a; lookup t on k }", "A: int, k: text, v: float"),
        ("map { select a; lookup t on a = v; explode x = [k] }", "a: int, k: text, x: text"),
        ("reduce by z = a > 1, k { n = count(), half = n / 2 }", "z: bool, k: text, n: int, half: float"),
        ("map { rename v = a; select v, k } -> union t", "v: float, k: text"),
        ("map { drop price } -> repeat 2 { reduce by a { k = max(k) } }", "k: text, a: int"),
        ("map { drop k, a, price } -> reduce { n = count() }", "n: int"),
    ],
)
def test_output_columns(check, phases, expected):
    assert columns(check(f"r -> {phases} -> print")) == expected


def test_rename_and_plain_keys_keep_a_columns_identity(check):
    checked = check("r -> map { rename key = k; set a = a } -> reduce by key, again = key, a {} -> print")
    k, a, _ = checked.plan.sources[0].columns
    key, again, new_a = checked.plan.sinks[0].columns
    assert (key == k, again == k, new_a == a) == (True, False, False)


def test_aggregates_become_steps(check):
    (reduce,) = nodes(check("r -> reduce { a = sum(a), mean = a / count(), same = a } -> print"), Reduce)
    total, count = reduce.aggregates
    assert (total.column, total.argument.column.name, count.function) == (reduce.columns[0], "a", "count")
    assert total.argument.column != total.column
    assert [step.column.name for step in reduce.results] == ["mean", "same"]


def test_window_functions_come_before_the_steps_that_use_them(check):
    text = "r -> window by k order by a { set x = running_sum(a - previous(a)), y = x + 1; filter rank() < 3 } -> print"
    (window,) = nodes(check(text), Window)
    assert [type(step) for step in window.steps] == [Aggregate, Aggregate, Compute, Aggregate, Filter]
    assert [column.name for column in window.ties] == ["price"]


def test_uses_of_one_dataset_share_a_table(check):
    text = "r -> map { lookup t on k; drop v; lookup t on k; filter exists t on k } -> print"
    assert [len(table.columns) for table in nodes(check(text), Table)] == [1, 0]


def test_names_are_unique_and_readable(check):
    checked = check(
        "map tidy {}\n"
        "r -> tidy -> tidy -> map t {} -> repeat 2 { barrier } -> join t on k else drop -> write csv('x/R.csv')\n"
        "read lines('in/r.txt.gz') -> write csv('y/r') bin by line"
    )
    assert [node.origin.phase for node in checked.plan.nodes] == [
        *("r", "read t", "tidy", "tidy#2", "t", "repeat@3", "barrier@3", "repeat@3", "join@3", "write R"),
        *("r_file", "bin by line", "write r_2"),
    ]


def test_an_input_has_its_datasets_name_only_if_it_is_that_dataset(check):
    checked = check("counts = read lines('2026 log.txt') -> reduce { n = count() }\ncounts -> print\nr -> print")
    assert [source.spec.name for source in checked.plan.sources] == ["r", "n2026_log"]


def test_unused_datasets_are_only_in_everything(check):
    checked = check("spare = t -> map big { filter v > 1 } -> barrier\nr -> print")
    assert [node.origin.phase for node in checked.plan.nodes] == ["r", "print"]
    phases = {name: checked.everything.by_id[node].origin.phase for name, node in checked.named.items()}
    assert phases == {"r": "r", "t": "t", "big": "big", "barrier@2": "barrier@2", "spare": "barrier@2"}


def test_each_use_of_a_stage_has_its_own_arguments(check):
    text = """
        param p: float
        map s(n: float = 1) { set x = n }
        chain c(n: float, inner: stage = s) { inner(n) }
        r -> s -> s(n = 2) -> c(p) -> print
    """
    values = [node.steps[0].value for node in nodes(check(text), Map)]
    assert values == [Literal(1.0, FLOAT), Literal(2.0, FLOAT), Param("p", FLOAT)]


def test_an_unused_stage_may_name_a_column_like_a_key_of_its_lookup(check):
    checked = check("map spare { lookup t on name = k; select name, k }\nr -> print")
    assert columns(checked) == "k: text, a: int, price: decimal(10, 2)"


def test_a_stage_may_take_a_list_and_a_pattern(check):
    text = """
        map s(keep: list<text>, pattern: text) { filter k in keep; parse k with pattern }
        r -> s(["a", "b"], r'(x)(?P<rest>.*)') -> print
    """
    keep, parse = nodes(check(text), Map)[0].steps
    assert isinstance(keep.condition.arguments[0], Ref)
    assert [(column.name, number) for column, number in parse.groups] == [("rest", 2)]


def test_params(check):
    text = 'param out: path = "o"\nparam day: date = "1 Mar 2026"\nparam n: int = -2 * 3\nparam x: text\n'
    plan = check(text + "r -> write csv(out)", x="anything").plan
    assert plan.parameters == (
        Parameter("out", TEXT, True, "o"),
        Parameter("day", DATE, False, "2026-03-01"),
        Parameter("n", INT, False, "-6"),
        Parameter("x", TEXT),
    )
    assert (plan.compiled_in, plan.sinks[0].spec.path) == ((), "{out}")


SHAPED = """
    param m: stage
    param n: int
    map one { set x = 1 }
    map two { set y = "" }
    chain loop(times: int) { repeat times + 1 { map {} } }
    r -> m -> loop(n) -> print
"""


def test_stage_params_and_those_in_a_computed_count_are_compiled_in(check):
    checked = check(SHAPED, m="two", n="02")
    assert columns(checked).endswith("y: text")
    assert [start.rounds.value for start in nodes(checked, LoopStart)] == [3]
    assert checked.plan.compiled_in == (("m", "two"), ("n", "2"))
    assert checked.plan.parameters == (Parameter("n", INT, False, "2"),)


@pytest.mark.parametrize(
    ("settings", "kind", "message"),
    [
        ({"n": "1"}, MissingSetting, "add --set m="),
        ({"m": "one"}, MissingSetting, "add --set n="),
        ({"m": "onw", "n": "1"}, UsageError, "did you mean `one`"),
        ({"m": "one", "n": "x"}, UsageError, "is not an int"),
        ({"m": "one", "n": "1", "nn": "1"}, UsageError, "no such param"),
    ],
)
def test_wrong_settings(check, settings, kind, message):
    with pytest.raises(kind, match=message):
        check(SHAPED, **settings)


def test_a_missing_file_is_misuse(tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        check_file(tmp_path / "none.fold")
