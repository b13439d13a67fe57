import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrata.rules import paths, scope_index
from orchestrata.rules.errors import Invalid
from orchestrata.rules.path_matches import Files
from orchestrata.rules.paths import clean_patterns, matching, overlapping
from orchestrata.rules.subjects import Subject


def clean(*patterns):
    return clean_patterns("paths", patterns)


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("src", "src/a/b.py", True),
        ("src/", "src/a.py", True),
        ("./src", "src/a.py", True),
        ("/src", "src/a.py", True),
        (" src\\a.py\r", "src/a.py", True),
        (".", "anything/at/all", True),
        ("src", "src2/a.py", False),
        ("src", "lib/src/a.py", False),
        ("*.sql", "db/deep/1.sql", True),
        ("/*.sql", "db/1.sql", False),
        ("src/*.py", "src/a/b.py", False),
        ("src/**/*.py", "src/a/b.py", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("#*", "#draft", True),
        ("cafe\u0301", "caf\u00e9/menu", True),
        ("secrets/*", "secrets/line\nbreak", True),
        ("*.sql", "line\nbreak/1.sql", True),
        ("db/**/*.sql", "db/line\nbreak/1.sql", True),
    ],
)
def test_what_a_pattern_covers(pattern, path, covered):
    assert bool(matching(clean(pattern), [path])) == covered


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("src", "src/a.py", True),
        ("src", "src2", False),
        ("src/a*", "src/ab*", True),
        ("src/a*", "src/b*", False),
        ("src/*.py", "src/*.md", True),
        ("src/*.py", "src", True),
        ("src/*.py", "src/a.py", True),
        ("src/*.py", "src/notes.md", False),
        ("src/**/*.py", "src/web", True),
        ("src/**/*.py", "src/conf.d/", True),
        ("src/*.py", "docs", False),
        ("*.md", "docs", True),
    ],
)
def test_overlap_is_the_same_both_ways(one, other, overlap):
    assert bool(overlapping(clean(one), clean(other))) == overlap
    assert bool(overlapping(clean(other), clean(one))) == overlap


@pytest.mark.parametrize("pattern", ["", "a/../b", "!src", "a\nb", "*a*a*a*a*a*a*a*b"])
def test_an_unusable_pattern_is_refused(pattern):
    with pytest.raises(Invalid):
        clean(pattern)


PATTERNS = st.lists(st.sampled_from(["a", "b", "*", "a*", "**"]), min_size=1, max_size=3).map(
    "/".join
)
PATHS = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3).map("/".join)


@given(PATTERNS, PATTERNS, PATHS)
def test_patterns_that_cover_one_file_overlap(one, other, path):
    if matching(clean(one), [path]) and matching(clean(other), [path]):
        assert overlapping(clean(one), clean(other))


_PARTS = st.lists(
    st.sampled_from(["a", "ab", "a.py", "*", "**", "a*", "*.py", "[ab]", "é"]),
    min_size=1,
    max_size=3,
)
_PATHS = st.lists(st.sampled_from(["a", "ab", "a.py", "b", "é"]), min_size=1, max_size=4).map(
    "/".join
)


@settings(max_examples=500)
@given(_PARTS.map("/".join), _PARTS.map("/".join), _PATHS)
def test_the_coarse_index_never_misses_what_the_exact_rules_find(declared, other, path):
    (declared,), (other,) = (paths.clean_patterns("paths", [each]) for each in (declared, other))
    index = scope_index.Index([(1, scope_index.of([declared], []))])

    if paths.matching([declared], [path]):
        assert index.meeting(scope_index.of_subjects([Subject.file(path)])) == {1}
    if paths.overlapping([other], [declared]):
        assert index.meeting([scope_index.of([other], [])]) == {1}


BOTH = ["deploy/", "*.sql"]
TYPED = {
    "deploy/, *.sql": BOTH,
    "deploy/,*.sql,": BOTH,
    "deploy/; *.sql": BOTH,
    "deploy/ *.sql": BOTH,
    '["deploy/", "*.sql"]': BOTH,
    "[ 'deploy/','*.sql' ]  # both": BOTH,
    "[deploy/, *.sql]": BOTH,
    '"deploy/" "*.sql"': BOTH,
    '"deploy/"': ["deploy/"],
    '["./deploy/"]': ["deploy/"],
    "“deploy/”": ["deploy/"],
    "- `deploy/`": ["deploy/"],
    "deploy/ # prod, mostly": ["deploy/"],
    "deploy #prod": ["deploy"],
    "# nothing": [],
    "[]": [],
    "*.{yml,sql}": ["*.yml", "*.sql"],
    '"*.{yml, sql}", db': ["*.yml", "*.sql", "db"],
    "{a,b/{c,d}}/x": ["a/x", "b/c/x", "b/d/x"],
    '"Reports, 2024/"': ['"Reports, 2024/"'],
}
NAMES = ["my docs/a b.md", "[...id]", "[id]/[slug]", "{{name}}/x", "C# notes/", "bug #1.md", "it's"]


@pytest.mark.parametrize(("typed", "meant"), [*TYPED.items(), *((name, [name]) for name in NAMES)])
def test_a_line_means_what_it_seems_to(typed, meant):
    assert clean(typed) == meant == clean(*meant)


def test_a_list_may_be_pasted_over_several_lines():
    assert clean("[", '"deploy/",', '"*.sql"', "]") == clean('["deploy/",', '"*.sql"]') == BOTH


def test_braces_cannot_multiply_without_end():
    with pytest.raises(Invalid, match="alternatives"):
        clean("{a,b}" * 40)


@pytest.mark.parametrize(
    "stored", ["deploy/, *.sql", "*.{yml,sql}", '"deploy/"', '["deploy/"]', "deploy/ # prod"]
)
def test_a_line_that_the_first_release_stored_whole_covers_what_it_seems_to(stored):
    assert matching([stored], ["deploy/prod.yml", "README.md"]) == ["deploy/prod.yml"]
    assert overlapping([stored], ["deploy/prod.yml"])
    assert overlapping(["deploy/prod.yml"], [stored])


def test_a_name_with_a_comma_stays_covered():
    name = "Reports, 2024/tax.pdf"
    existing = clean_patterns("paths", ["Reports, 2024/"], Files([name]).has)

    assert matching(existing, [name]) == [name]
    assert matching(clean('"Reports, 2024/"'), [name, "Reports", "2024/a"]) == [name]


TRUNK = Files(
    ["deploy/prod.yml", "deploy/a.yml", "deploy.md", "src/db/1.sql", "Makefile", "app/v1.py"]
)


@pytest.mark.parametrize(
    ("pattern", "files", "suggestion"),
    [
        ("deploy/", 2, None),
        ("*.sql", 1, None),
        ("Makefile", 1, None),
        ("Deploy/", 0, "deploy/"),
        ("depoly/", 0, "deploy/"),
        ("deploys/*.yml", 0, "deploy/*.yml"),
        ("scr/DB/new.sql", 0, "src/db/new.sql"),
        ("*.SQL", 0, "*.sql"),
        ("*.yaml", 0, "*.yml"),
        ("*.{sql}", 0, "*.sql"),
        ("[deploy]", 0, "deploy"),
        ("db/", 0, "**/db/"),
        ("Makefile deploy", 0, "Makefile, deploy"),
        ("secrets/", 0, None),
        ("api/", 0, None),
        ("app/v2.py", 0, None),
        ("deploy/b.yml", 0, None),
    ],
)
def test_only_a_narrow_miss_gets_a_suggestion(pattern, files, suggestion):
    match = TRUNK.match(pattern)

    assert (match.files, match.suggestion) == (files, suggestion)
