"""Results as JUnit XML, which CI servers display."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from foldc.model.wording import visible
from foldc.tools.datatest.running import CaseResult


def junit_report(results: Sequence[CaseResult], target: str) -> bytes:
    errors = sum(result.is_broken for result in results)
    totals = {
        "tests": str(len(results)),
        "failures": str(sum(bool(result.problems) for result in results) - errors),
        "errors": str(errors),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name="foldc")
    for result in results:
        name = visible(result.folder.as_posix())
        case = SubElement(suite, "testcase", classname=f"foldc.{target}", name=name, time=f"{result.seconds:.3f}")
        # XML cannot hold control characters.
        if lines := list(map(visible, result.problems)):
            SubElement(case, "error" if result.is_broken else "failure", message=lines[0]).text = "\n".join(lines)
    indent(root)
    report: bytes = tostring(root, "utf-8", xml_declaration=True)
    return report + b"\n"
