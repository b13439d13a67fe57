import pytest

from tests.analysis.test_junit import REPORT


@pytest.fixture
def world(served_world):
    return served_world


def test_an_operator_tries_a_command(world, run, sandbox):
    operator = world.human("op", "operator")

    said = run(operator, "check", "try", "--run", "echo One; sleep 2; echo Two; exit 3", status=1)

    assert said.splitlines()[:2] == ["One", "Two"]
    assert "failed: it exited with status 3" in said


def test_an_outside_checker_sends_junit(world, run, tmp_path):
    world.configure(checks=[{"name": "ci"}])
    (file := tmp_path / "junit.xml").write_bytes(REPORT)
    checker, waiting = world.agent("ci", "checker"), world.repository.check_runs.get()

    said = run(checker, "check", "report", waiting.pk, "--failed", "--junit", file)

    assert "(loose and a::broke did not pass, and ci reported a failure)" in said
