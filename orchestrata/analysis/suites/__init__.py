"""Reads test files into cases, and finds what a change does to them."""

from orchestrata.analysis.suites.changes import gains_tests, weakened

__all__ = ["gains_tests", "weakened"]
