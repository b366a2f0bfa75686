"""Puts Spark's failures into foldc's words."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from foldc.model.errors import JobError
from foldc.runtime.driver.overflows import EngineOverflow

ADDING_A_CONNECTOR = "give it, in the version of Spark's Hadoop, to spark-submit --packages or spark.jars.packages"
_WORKER_FAILURE = "foldc failed on a worker: "
# Spark's rules that work out expressions of constants.
CONSTANT_RULES = tuple(
    f"org.apache.spark.sql.catalyst.optimizer.{rule}" for rule in ("ConstantFolding", "ReorderAssociativeOperator")
)
_LOST_JVM = "Spark's driver has died, perhaps for lack of memory; SPARK_DRIVER_MEMORY or --driver-memory gives it more"
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*"}
_SPARK_ADVICE = re.compile(r"\.? *(?:Use [`']?try_|If necessary set |SQLSTATE: ).*")


def worker_failure(error: JobError) -> RuntimeError:
    """What a worker raises in place of a JobError, so that its message survives Spark's tracebacks."""
    return RuntimeError(_WORKER_FAILURE + json.dumps(str(error)))


def without_hang_ups(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Standard error, less the traceback that PySpark's daemon prints for each task that Spark has cut short."""
    held: list[bytes] = []
    # Those of several workers may be interleaved.
    begun = 0
    for line in lines:
        held.append(line)
        if line.startswith(b"Traceback (most recent call last)"):
            begun += 1
        elif begun and line.startswith((b"BrokenPipeError", b"ConnectionResetError")):
            if not (begun := begun - 1):
                held.clear()
        elif not (begun and re.match(rb'  File ".*pyspark/daemon\.py"|    ', line)):
            yield from held
            held, begun = [], 0
    yield from held


def _java_exception(error: BaseException) -> Any:
    return getattr(error, "java_exception", None) or getattr(error, "_origin", None)


def is_from_constant(error: BaseException) -> bool:
    """Whether Spark failed while planning, on an expression of constants that perhaps no row would reach."""
    cause = _java_exception(error)
    frames = cause.getStackTrace()[:40] if cause and not cause.getCause() else ()
    return any(frame.getClassName().startswith(CONSTANT_RULES) for frame in frames)


def java_messages(error: BaseException) -> list[str]:
    """The message of each Java exception behind the error, outermost first. Empty if it is not from Java."""
    cause = _java_exception(error)
    messages: list[str] = []
    while cause is not None and len(messages) < 20:
        messages.append(cause.getMessage() or cause.toString())
        cause = cause.getCause()
    return messages


def is_unreadable(error: BaseException) -> bool:
    """Whether Spark's own reader has failed on a file."""
    marks = r"\[(FAILED_READ_FILE|PATH_NOT_FOUND|PARQUET_|CANNOT_READ_FILE)|Encountered error while reading file"
    return any(re.match(marks, message) for message in java_messages(error))


def is_from_spark(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in ("pyspark", "py4j")


def _is_lost_jvm(error: BaseException) -> bool:
    return isinstance(error, ConnectionRefusedError) or type(error).__name__ == "Py4JNetworkError"


def spark_failure(error: BaseException, title: str) -> JobError | None:
    """Generated SQL raises `foldc: MESSAGE`; anything else is Spark's own, and is cut to the line of its cause."""
    if _is_lost_jvm(error):
        return JobError(_LOST_JVM)
    if not is_from_spark(error):
        return None
    try:
        messages = java_messages(error) or [str(error)]
    except Exception as later:
        if _is_lost_jvm(later):
            return JobError(_LOST_JVM)
        raise
    for message in messages:
        if ours := re.match(r"(?:\[USER_RAISED_EXCEPTION\] )?foldc: (.*?)(?: SQLSTATE: P0001.*)?\Z", message, re.S):
            return JobError(ours[1])
        if ours := re.search(f'^RuntimeError: {_WORKER_FAILURE}(".*")$', message, re.MULTILINE):
            return JobError(json.loads(ours[1]))
        if overflow := re.match(
            r"\[((?:BINARY_)?ARITHMETIC_OVERFLOW|CAST_OVERFLOW|NUMERIC_VALUE_OUT_OF_RANGE)", message
        ):
            hint = re.search("try_(add|subtract|multiply)", message)
            is_decimal = overflow[1].startswith("NUMERIC") or "sum of decimals" in message
            value = re.search(r"\] +(?:The (?:value )?)?(-?[\d.]+)\w* (?:of the type|rounded|cannot be)", message)
            return EngineOverflow(is_decimal, _OPERATORS[hint[1]] if hint else "", value=value[1] if value else "")
        if lacking := re.search(r"^ModuleNotFoundError: No module named '(\w+)", message, re.MULTILINE):
            return JobError(f"the workers' Python lacks {lacking[1]}; install it there, or set PYSPARK_PYTHON")
    lines = messages[-1].strip().splitlines() or [type(error).__name__]
    line = lines[-1] if "Traceback (most recent call last)" in messages[-1] else lines[0]
    line = _SPARK_ADVICE.sub("", re.sub(r"^\[[A-Z_.0-9]+\] ", "", line))
    return JobError(f"job {title}: {line}" if title else line)
