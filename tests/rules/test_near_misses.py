import pytest

from orchestrata.actions import repositories
from orchestrata.models.repositories import changelogs
from orchestrata.rules.path_matches import Files, Questioned

TRUNK = Files(
    [
        *("CHANGES.md", "README.md", ".gitignore", "docs/index.rst", "tests/__init__.py"),
        *("src/click/core.py", "src/click/__init__.py", "src/click/shell/bash.py"),
        *("examples/a/app/main.py", "examples/b/app/main.py"),
    ]
)


@pytest.mark.parametrize(
    ("pattern", "suggestion"),
    [
        ("click/core.py", "src/click/core.py"),
        ("/click/core.py", "src/click/core.py"),
        ("click/shell/", "src/click/shell/"),
        ("click/*.py", "src/click/*.py"),
        ("click/**", "src/click/**"),
        ("app/main.py", "**/app/main.py"),
        ("myrepo/src/click/core.py", "src/click/core.py"),
        ("lib/click/core.py", "src/click/core.py"),
        ("src/core.py", "src/click/core.py"),
        ("src/shell/", "src/click/shell/"),
        ("clikc/core.py", "src/click/core.py"),
        ("click/croe.py", "src/click/core.py"),
        ("click/core.rs", "src/click/core.py"),
        ("CHANGES.rst", "CHANGES.md"),
        ("changes.txt", "CHANGES.md"),
        ("CHANGES", "CHANGES.md"),
        ("dosc/index.md", "docs/index.rst"),
        ("src/click/core", "src/click/core.py"),
        ("src/click/new.py", None),
        ("src/click/shell/__init__.py", None),
        ("docs/README.md", None),
        ("plugin/README.md", None),
        ("CHANGES/", None),
        (".env", None),
        ("*.sql", None),
        ("new/**/*.py", None),
        ("new/folder/*.py", None),
    ],
)
def test_a_wrong_folder_or_extension_gets_a_suggestion(pattern, suggestion):
    match = TRUNK.match(pattern)

    assert (match.files, match.suggestion) == (0, suggestion)


def test_the_default_union_paths_can_be_put_back_without_a_question(world):
    world.land({"CHANGES.md": "", "news/1.txt": ""})
    with pytest.raises(Questioned, match=r"Did you mean CHANGES\.md"):
        world.configure(union_paths=["CHANGES.rst"])
    repositories.configure(world.repository, None, {"union_paths": []})

    world.configure(union_paths=changelogs())

    assert world.repository.union_paths == changelogs()
