"""Shrinking a JUnit XML file to what the server reads, as a large suite's would not fit a call."""

from xml.etree.ElementTree import Element, SubElement, tostring

from orchestrata.cli.output import note

MAX_TESTS = 2000


def failures_only(report: bytes) -> str:
    # Imported here, so that no other command pays for loading the parsers.
    from orchestrata.analysis.junit import failing_tests

    if not (names := failing_tests([report])):
        note("The JUnit file names no failing test, or is not JUnit XML.")
    suite = Element("testsuite")
    for name in names[:MAX_TESTS]:
        SubElement(SubElement(suite, "testcase", name=name[:200]), "failure")
    return tostring(suite, encoding="unicode")
