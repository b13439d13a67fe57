"""Changes to CI, files outside a task's paths, and pointers that lead nowhere."""

import pytest

from orchestrata.facts import concerns
from orchestrata.git.trees import TreeEntry

LINK = TreeEntry("160000", "1" * 40)
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"
LFS_SERVER = {".lfsconfig": "[lfs]\n\turl = https://lfs.example.invalid/a\n"}
TEST = "from a import f\n\ndef test_f():\n    assert f()\n"
# Each file has one `DEPENDENCY` and one `SETTING`.
CONFIGURATIONS = {
    "pyproject.toml": "[project]\ndependencies = ['DEPENDENCY']\n[tool.pytest]\na = 'SETTING'\n",
    "setup.cfg": "[options]\nrequires = DEPENDENCY\n\n[tool:pytest]\naddopts = SETTING\n",
    "package.json": '{"dependencies": {"jest": "DEPENDENCY"},\n\n\n"scripts": {"test": "SETTING"}}',
    "deno.json": '{"imports": {"test": "DEPENDENCY"},\n\n\n"test": {"exclude": ["SETTING"]}}',
    "Makefile": "setup:\n\tpip install DEPENDENCY\ntest:\n\trun SETTING\n",
    "tests/conftest.py": "import DEPENDENCY\n\ndef pytest_ignore_collect():\n    return SETTING\n",
    "vite.config.ts": "import 'DEPENDENCY'\nexport default {\n  test: {\n    exclude: SETTING } }",
}


def gitmodules(url):
    return {".gitmodules": f'[submodule "lib"]\r\n\tpath = lib\r\n\turl = {url}\r\n'}


@pytest.mark.parametrize(
    "path",
    [".github/workflows/a.yml", ".gitlab-ci.yml", "Jenkinsfile", ".ci/run", "web/jest.config.js"],
)
def test_any_change_to_ci_is_a_concern(kinds, path):
    assert kinds({path: "a"}, {path: "b"}) == kinds({path: "a"}, {path: None}) == "ci_changed"


@pytest.mark.parametrize("path", CONFIGURATIONS)
def test_only_the_test_settings_of_a_general_file_count(read, path):
    text = CONFIGURATIONS[path]
    assert not read({path: text}, {path: text.replace("DEPENDENCY", "newer")})
    [concern] = read({path: text}, {path: text.replace("SETTING", "other")})
    assert (concern.kind, concern.places[0].line) in (("ci_changed", 4), ("ci_changed", 5))


def test_settings_that_cannot_be_parsed_are_a_concern(kinds):
    assert kinds({"package.json": "{}"}, {"package.json": "{"}) == "ci_changed"


def test_added_tests_and_changelog_lines_are_in_any_scope(read):
    files = {"tests/test_a.py": TEST, "CHANGELOG.md": "old\n"}
    more = TEST.replace("import f", "import f, g") + "def test_g():\n    assert g()\n"
    added = {"tests/test_a.py": more, "b_test.go": "package b\n", "CHANGELOG.md": "new\nold\n"}
    assert not read(files, added | {".changeset/a.md": "a\n", "docs/a.md": "a\n"}, ["docs/"])
    [concern] = read(files, {"CHANGELOG.md": "new\n", "app.py": ""}, ["docs/"])
    assert concern.detail == "Changes 2 files outside the task's paths: CHANGELOG.md and app.py."
    assert not read(files, {"app.py": ""})


@pytest.mark.parametrize(
    ("files", "changed", "is_broken"),
    [
        ({}, {"lib": LINK}, True),
        *(({}, {"lib": LINK} | gitmodules(url), True) for url in ("", "/a/b", "file:///a", "./a")),
        ({}, {"lib": LINK} | gitmodules("git@example.invalid:a/b.git"), False),
        ({}, {"lib": LINK} | gitmodules("../sibling.git"), False),
        ({"lib": LINK} | gitmodules("../a"), {".gitmodules": None}, True),
        ({"lib": LINK} | gitmodules("../a"), {".gitmodules": None, "lib": None}, False),
        ({"lib": LINK}, {"a.txt": "a"}, False),
        ({}, {"a.bin": POINTER}, True),
        (LFS_SERVER, {"a.bin": POINTER}, False),
        (LFS_SERVER, {"a.bin": POINTER.replace("size 12", "size")}, True),
        (LFS_SERVER, {".lfsconfig": None}, True),
        ({"a.bin": POINTER}, {"a.bin": None, "b.bin": POINTER}, False),
    ],
)
def test_a_pointer_must_lead_somewhere(kinds, files, changed, is_broken):
    assert kinds(files, changed) == "broken_pointer" * is_broken


def test_a_hosted_repository_is_read_between_two_commits(world):
    repository = world.repository
    git, tip = repository.git, repository.tip
    empty = git.scaffold(str(git.objects.TreeBuilder().write()), tip)
    assert "out_of_scope" in [each.kind for each in concerns.of(repository, tip, empty, ["none/"])]
