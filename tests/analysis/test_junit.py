import pytest

from orchestrata.analysis.junit import failing_tests
from orchestrata.cli.junit_files import failures_only
from orchestrata.rules.checks import led_by_tests

REPORT = b"""<testsuites><testcase name="loose"><failure/></testcase><testsuite>
<testcase classname="a" name="fine"/><testcase classname="a" name="left"><skipped/></testcase>
<testcase classname="a" name="broke"><error/></testcase></testsuite></testsuites>"""


def test_failures_and_errors_are_named_once():
    assert failing_tests([REPORT, REPORT]) == ["loose", "a::broke"]
    assert failing_tests([failures_only(REPORT).encode()]) == ["loose", "a::broke"]


@pytest.mark.parametrize(
    "report",
    [
        b"",
        REPORT[:-5],
        b'<!DOCTYPE a [<!ENTITY b "c">]>' + REPORT,
        b'<?xml version="1.0" encoding="unheard-of"?>' + REPORT,
    ],
)
def test_a_bad_report_names_none(report):
    assert failing_tests([report]) == []


def test_the_names_are_capped():
    cause = led_by_tests("it exited", [f"{n}\n{'x' * 999}" for n in range(50)])

    assert cause.endswith("and 46 more did not pass, and it exited")
    assert (len(cause) < 600, "\n" in cause) == (True, False)
