import pytest

from orchestrata.rules.check_definitions import Check, CheckChanged, CheckFault, clean_check, edited
from orchestrata.rules.check_suggestions import Project, suggest
from orchestrata.rules.checks import live_end, unseen_lines

GROUPS = "[project]\n[dependency-groups]\ndev = []\ntests = []"


def scripts(test):
    return {"package.json": f'{{"scripts": {{"test": "{test}"}}}}'}


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"pyproject.toml": GROUPS}, "pip install -e . --group tests"),
        ({"pyproject.toml": GROUPS, "uv.lock": ""}, "--no-default-groups --group tests"),
        ({"pyproject.toml": "[project.optional-dependencies]\ntest = []"}, "-e '.[test]'"),
        ({"pyproject.toml": "[tool.poetry]\nname = 'a'"}, "poetry install"),
        ({"pyproject.toml": "not [ TOML"}, '--junitxml="$JUNIT"'),
        ({"requirements.txt": "", "requirements-dev.txt": ""}, "-r requirements-dev.txt"),
        ({"requirements.txt": "django", "manage.py": ""}, "manage.py test"),
        ({"package.json": "[]"}, "npm install"),
        (scripts("jest") | {"package-lock.json": ""}, "npm ci"),
        (scripts("lint && vitest") | {"pnpm-lock.yaml": ""}, "pnpm test --reporter=default"),
        (scripts("mocha") | {"yarn.lock": ""}, "yarn install --frozen-lockfile"),
        (scripts("node --test") | {"yarn.lock": "__metadata:"}, "--test-reporter=junit"),
        ({"go.mod": ""}, "--junitfile"),
    ],
)
def test_a_suggestion_follows_the_files_and_is_valid(files, wanted):
    (found,) = suggest(Project(files, lambda path: files.get(path, "")))

    assert wanted in f"{found.check.setup}\n{found.check.run}"
    assert Check(**clean_check("check", found.check.as_json())).digest == found.check.digest


@pytest.mark.parametrize(
    ("given", "part"),
    [
        ({"setup": "make"}, "run"),
        ({"run": "x", "setup": 1}, "setup"),
        ({"run": "x", "setup_files": ["a"]}, "setup"),
        ({"run": "x", "setup": "x", "setup_files": ["../a"]}, "setup_files"),
        ({"retries": 9}, "retries"),
    ],
)
def test_a_fault_names_its_field(given, part):
    with pytest.raises(CheckFault) as caught:
        clean_check("checks", {"name": "t", **given})

    assert caught.value.part == part


def test_an_edit_keeps_what_others_saved():
    saved, new = [{"name": "a"}, {"name": "b"}], {"name": "a", "retries": 2}

    assert edited(saved, new, replacing="a", seen=Check("a").digest) == [new, {"name": "b"}]
    for stale, change in ((saved, new), (saved, None), (saved[1:], new)):
        with pytest.raises(CheckChanged):
            edited(stale, change, replacing="a", seen="older")


def test_a_live_log_holds_back_an_unfinished_word_and_repeats_no_line():
    lines = [str(n) for n in range(99)]

    assert live_end("token ghp_abc") == "token "
    assert unseen_lines(lines[:50], lines[10:]) == lines[50:]
