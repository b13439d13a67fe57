"""Reading the names of failing tests from JUnit XML, which an agent's code may have written."""

from collections.abc import Iterable, Iterator

from defusedxml.ElementTree import ParseError, fromstring
from junitparser import TestCase

from orchestrata.analysis.secrets import masked


def failing_tests(reports: Iterable[bytes]) -> list[str]:
    """Returns each failing test once, in order. A report that cannot be read names none."""
    return list(dict.fromkeys(name for report in reports for name in _failing(report)))


def _failing(report: bytes) -> Iterator[str]:
    try:
        root = fromstring(report, forbid_dtd=True)
    except (ParseError, ValueError, LookupError):
        return
    # Not suite by suite, since Node's runner writes cases outside any suite.
    for element in root.iter("testcase") if root.tag in ("testsuites", "testsuite") else ():
        case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
        if case.is_failure or case.is_error:
            name, group = case.name or "a test with no name", case.classname or ""
            yield masked(name if name.startswith(group) else f"{group}::{name}")
