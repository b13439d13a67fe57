"""`make mutations` is too slow to run often, so these keep its list from going stale."""

import ast
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from tests import mutations

ROOT = Path(__file__).parent.parent


def test_every_rule_and_its_scenarios_exist():
    for name in mutations.RULES:
        rule = getattr(*mutations.target(name))
        assert callable(rule) or isinstance(rule, property), name
        assert all((ROOT / file).is_file() for file in mutations.scenarios(name)), name


def test_no_module_imports_a_rule_by_name():
    """Such a module would keep the real rule while the mutation replaced it elsewhere."""
    imported = {
        f"{node.module}.{each.name}".removeprefix("orchestrata.")
        for file in ROOT.glob("orchestrata/**/*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom)
        for each in node.names
    }

    assert not imported & mutations.RULES.keys()


@pytest.mark.parametrize(
    ("control", "mutated", "status"), [(0, 1, 0), (0, 0, 1), (0, 3, 1), (1, 1, 2)]
)
def test_a_failure_counts_only_if_the_control_run_passes(monkeypatch, control, mutated, status):
    def play(_files, disabled=""):
        return CompletedProcess([], mutated if disabled else control, "", "")

    monkeypatch.setattr(mutations, "play", play)

    assert mutations.main(["rules.gate._flags"]) == status
