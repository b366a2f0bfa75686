"""The syntax and the checks of reads and writes of tables."""

import pytest

from foldc.model.specs import Merge
from foldc.syntax.format import format_source


def test_a_merge_gives_its_keys_a_flag_and_an_assertion(check):
    plan = check('r -> write delta("d")\n  merge on k,\n  delete when a > 0 and k != ""\n  bin by k').plan
    spec, [assertion] = plan.sinks[0].spec, plan.assertions
    assert spec.merge == Merge(("k",), "_delete", ("a",))
    assert (spec.bins, [name for name, _ in spec.columns]) == (("k",), ["k", "a", "price", "_delete"])
    assert [each.text for each in assertion.spec.assertion.checks] == ["unique k", "k is not null"]


def test_the_new_words_are_still_names(check):
    text = """
        merge = r -> map { rename merge = k, delete = a, when = price }
        merge -> write csv("a") bin by when, merge
        delete = merge -> map { set `_delete` = delete }
        delete -> write delta("d") bin by merge merge on merge, delete delete when when > delete
        merge -> print
    """
    assert check(text).plan.sinks[1].spec.merge == Merge(("merge", "delete"), "_delete_", ("when",))


def test_options_take_params(check):
    text = """
        param v: int
        param env: text
        read iceberg("{env}.orders", snapshot = v, catalog = "{env}_lake") { id: int } -> write postgres("a.b")
    """
    plan = check(text).plan
    assert plan.sources[0].spec.format.templates == {"catalog": "{env}_lake", "snapshot": "{v}"}
    assert (plan.sources[0].spec.name, plan.sinks[0].spec.name) == ("orders", "b")


def test_a_library_rebases_paths_and_not_names(check):
    library = 'a = read delta("d") { id: int }\nb = read postgres("s.t") { id: int }'
    plan = check('import a, b from "lib/l.fold"\na -> union b -> print', {"lib/l.fold": library}).plan
    assert [source.spec.path for source in plan.sources] == ["lib/d", "s.t"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('r -> write csv("a") merge on k', "`merge on` needs a table"),
        ('r -> write csv("a", append = true)', "`csv` has no option `append`"),
        ('r -> write delta("a", append = true) merge on k', "`append` and `merge on` both say"),
        ('r -> write delta("a", append = true, replace = "all")', "`replace` and `append` both say"),
        ('r -> write delta("a", replace = "bins")', "needs `bin by`"),
        ('r -> write delta("a", version = 1)', "has no option `version`"),
        ('r -> write delta("a") merge on key', "no column `key`"),
        ('r -> write delta("a") merge on k, k', "`k` is listed twice"),
        ('r -> write delta("a") merge on k delete when a', "`delete when`"),
        ('r -> write delta("a") merge on k order by a', "in no order"),
        ('r -> map { set l = [a] } -> write delta("a") merge on l', "cannot be the key of a merge"),
        ('r -> write sqlite("a.db")', "needs the name of a table"),
        ('r -> write xlsx("a.xlsx", append = true)', "`xlsx` has no `append`"),
        ('r -> write xlsx("a.xlsx", sheet = "{month}")', "no param `month`"),
        ('r -> write xlsx("a.xlsx", sheet = 1)', "`sheet` must be a string"),
        ("r -> write postgres()", "`postgres` needs a name first"),
        ('param v: text\nread delta("a", version = v) { a: int } -> print', "or a param of type int"),
        ('read delta("a", missing = "skip") { a: int } -> print', 'must be "fail" or "empty"'),
        ('read delta("a") { a: int from folder } -> print', "no column of a table is `from folder`"),
    ],
)
def test_mistakes(errors, text, message):
    [error] = errors(text)
    assert message in error


def test_a_long_merge_is_laid_out_by_its_clauses():
    text = f'r\n  -> write delta("{"a" * 90}")\n    bin by day\n    merge on id, day delete when op == "d"\n'
    assert format_source(" ".join(text.split()), "p.fold") == text
