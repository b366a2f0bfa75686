"""Cutting the branches for unused features out of runtime source, with its comments and layout intact."""

import ast

from foldc.runtime.specs import Pipeline


def unused_features(pipeline: Pipeline) -> frozenset[str]:
    """Names in `foldc.runtime.features`."""
    formats = {spec.format for spec in pipeline.inputs}
    used = {
        "USES_PYTHON": bool(pipeline.functions),
        "READS_CSV": "csv" in formats,
        "READS_JSONL": "jsonl" in formats,
        "READS_PARQUET": "parquet" in formats,
        "READS_LINES": "lines" in formats,
        "USES_SCANNER": bool(formats & {"csv", "lines"}),
        "WRITES_BINS": any(output.bins for output in pipeline.outputs),
        "PRINTS": any(output.format == "print" for output in pipeline.outputs),
        "IS_EMBEDDED": False,
    }
    return frozenset(name for name, is_used in used.items() if not is_used)


def without_branches(source: str, off: frozenset[str]) -> str:
    while any(flag in source for flag in off) and (shorter := _without_one(source, off)) is not None:
        source = shorter
    return source


def _without_one(source: str, off: frozenset[str]) -> str | None:
    lines = source.split("\n")
    for parent in ast.walk(ast.parse(source)):
        for _, block in ast.iter_fields(parent):
            for node in block if isinstance(block, list) else ():
                if isinstance(node, ast.match_case) and _needs(node.guard, off):
                    first, last = node.pattern.lineno, node.body[-1].end_lineno
                    lines[first - 1 : last] = [] if len(block) > 1 else _idle_case(lines[first - 1])
                    return "\n".join(lines)
                if isinstance(node, ast.If) and _needs(node.test, off):
                    lines[node.lineno - 1 : node.end_lineno] = _other_branches(node, lines, alone=len(block) == 1)
                    return "\n".join(lines)
    return None


def _needs(test: ast.expr | None, off: frozenset[str]) -> bool:
    first = test.values[0] if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else test
    return isinstance(first, ast.Name) and first.id in off


def _idle_case(line: str) -> list[str]:
    return [line[: len(line) - len(line.lstrip())] + "case _: pass"]


def _other_branches(node: ast.If, lines: list[str], *, alone: bool) -> list[str]:
    rest = lines[node.body[-1].end_lineno : node.end_lineno]
    if lines[node.lineno - 1].lstrip().startswith("elif"):
        return rest
    if not rest:
        return [" " * node.col_offset + "pass"] if alone else []
    opening = next(place for place, line in enumerate(rest) if line.lstrip().startswith(("elif", "else")))
    if rest[opening].lstrip().startswith("elif"):
        return [rest[opening].replace("elif", "if", 1), *rest[opening + 1 :]]
    return [line.removeprefix("    ") for line in rest[opening + 1 :]]
