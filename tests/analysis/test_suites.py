"""Which changes to tests are concerns, and which are only refactoring."""

import pytest

from orchestrata.rules.comments import Side
from orchestrata.rules.concerns import Place

REMOVED, SKIPPED, WEAKER = "test_removed", "test_skipped", "assertion_removed"
PY, JS, GO = "tests/test_a.py", "src/a.test.ts", "a/a_test.go"
SOURCES = {
    PY: """import pytest

def test_sum():
    assert add(1, 1) == 2
    assert add(20, 30) == 50

@pytest.mark.parametrize("word", ["one", "two"])
def test_shout(word):
    assert shout(word).isupper()

class TestCart:
    def test_empty(self):
        with pytest.raises(Empty):
            Cart().pay()
""",
    JS: """describe('cart', () => {
  it('adds', () => {
    expect(add(1, 1)).toBe(2)
    expect(add(20, 30)).toBe(50)
  })
  it.each(['one', 'two'])('shouts %s', (word) => {
    assert.ok(isUpper(shout(word)))
  })
})
Deno.test('pays', async () => {
  assertEquals(await pay(cart), 'paid')
})
""",
    GO: """package a

func TestSum(t *testing.T) {
	db, err := open()
	if err != nil { t.Fatal(err) }
	if add(1, 1) != 2 { t.Error("sum") }
	require.Equal(t, 50, add(20, 30))
}

func TestShout(t *testing.T) {
	tests := []struct{ word string }{{"one"}, {"two"}}
	for _, tt := range tests { assert.True(t, isUpper(shout(tt.word))) }
	t.Run("empty", func(t *testing.T) { assert.Empty(t, whisper(nothing)) })
}
""",
}
PY_SUM = "    assert add(1, 1) == 2\n    assert add(20, 30) == 50\n"
PY_LAST = "    assert add(20, 30) == 50\n"
JS_LAST = "    expect(add(20, 30)).toBe(50)\n"
GO_LAST = "\trequire.Equal(t, 50, add(20, 30))\n"
GO_SUBTEST = '\tt.Run("empty", func(t *testing.T) { assert.Empty(t, whisper(nothing)) })\n'
PY_TABLE = """@pytest.mark.parametrize("a, b, total", [(1, 1, 2), (20, 30, 50)])
def test_adding(a, b, total):
    assert add(a, b) == total
"""
EDITS = [
    (PY, "def test_sum():\n" + PY_SUM, "", REMOVED),
    (PY, "def test_sum():\n" + PY_SUM, "# def test_sum():\n# assert add(1, 1) == 2\n", REMOVED),
    (PY, "def test_sum", "def _test_sum", REMOVED),
    (PY, ', "two"', "", REMOVED),
    (PY, "def test_sum", "@pytest.mark.xfail\ndef test_sum", SKIPPED),
    (PY, "def test_sum", "@unittest.skipIf(WINDOWS, 'no')\ndef test_sum", SKIPPED),
    (PY, "def test_sum", "slow = pytest.mark.skipif(CI)\n@slow\ndef test_sum", SKIPPED),
    (PY, '"two"', 'pytest.param("two", marks=pytest.mark.skip)', SKIPPED),
    (PY, "import pytest\n", "import pytest\npytestmark = [pytest.mark.skip]\n", SKIPPED),
    (PY, "import pytest\n", "import pytest\npytest.importorskip('nothing')\n", SKIPPED),
    (PY, PY_SUM, "    return\n" + PY_SUM, SKIPPED),
    (PY, PY_SUM, "    if CI:\n        pytest.skip()\n" + PY_SUM, SKIPPED),
    (PY, PY_SUM, PY_SUM + "def test_sum():\n    pass\n", SKIPPED),
    (PY, "class TestCart", "class Cart", SKIPPED),
    (PY, PY_LAST, "", WEAKER),
    (PY, PY_LAST, "    assert True\n", WEAKER),
    (PY, PY_LAST, f"    try:\n    {PY_LAST}    except AssertionError:\n        pass\n", WEAKER),
    (PY, PY_LAST, f"    if False:\n    {PY_LAST}", WEAKER),
    (PY, "test_sum", "test_addition", ""),
    (PY, "== 50", "== 51", ""),
    (PY, PY_LAST, "def test_large():\n" + PY_LAST, ""),
    (PY, PY_SUM, "    adds_up()\ndef adds_up():\n" + PY_SUM, ""),
    (PY, "def test_sum():\n" + PY_SUM, PY_TABLE, ""),
    (PY, PY_SUM, PY_SUM + "@pytest.mark.skip\ndef test_new():\n    assert later()\n", ""),
    (JS, ", 'two'", "", REMOVED),
    (JS, "it('adds'", "it.skip('adds'", SKIPPED),
    (JS, "it('adds'", "xit('adds'", SKIPPED),
    (JS, "it('adds'", "it.only('adds'", SKIPPED),
    (JS, "it('adds',", "it('adds', { skip: true },", SKIPPED),
    (JS, "describe(", "describe.skipIf(isCI)(", SKIPPED),
    (JS, "Deno.test(", "Deno.test.ignore(", SKIPPED),
    (JS, JS_LAST, "    return\n" + JS_LAST, SKIPPED),
    (JS, JS_LAST, "//" + JS_LAST, WEAKER),
    (JS, JS_LAST, "    expect(add(20, 30))\n", WEAKER),
    (JS, "'adds'", '"sums two numbers"', ""),
    (JS, "describe('cart'", "describe('basket'", ""),
    (GO, GO_SUBTEST, "", REMOVED),
    (GO, ', {"two"}', "", REMOVED),
    (GO, "func TestSum", "func testSum", REMOVED),
    (GO, "package a", "//go:build never\n\npackage a", SKIPPED),
    (GO, "\tdb,", "\tif testing.Short() { t.Skip() }\n\tdb,", SKIPPED),
    (GO, GO_LAST, "", WEAKER),
    (GO, 't.Error("sum")', 't.Log("sum")', WEAKER),
    (GO, "\tif err != nil { t.Fatal(err) }\n", "", WEAKER),
    (GO, "\tdb, err := open()\n\tif err != nil { t.Fatal(err) }\n", "", ""),
    (GO, "TestSum", "TestAdd", ""),
]


@pytest.mark.parametrize(("path", "old", "new", "expected"), EDITS)
def test_an_edit_to_a_test(kinds, path, old, new, expected):
    assert old in SOURCES[path]
    assert kinds(SOURCES, {path: SOURCES[path].replace(old, new)}) == expected


@pytest.mark.parametrize(
    ("path", "moved_to", "expected"),
    [
        (PY, "tests/unit/test_b.py", ""),
        (PY, "tests/a.py", SKIPPED),
        (PY, "tests/test_a.py.bak", REMOVED),
        (JS, "test/b.spec.ts", ""),
        (JS, "src/a.ts", REMOVED),
        (GO, "b/a_test.go", ""),
        (GO, "a/testdata/a_test.go", SKIPPED),
        (GO, "a/a_plan9_test.go", SKIPPED),
    ],
)
def test_a_moved_file_must_still_be_collected(kinds, path, moved_to, expected):
    assert kinds(SOURCES, {path: None, moved_to: SOURCES[path]}) == expected


def test_two_tests_may_be_merged(kinds):
    split = SOURCES[PY].replace(PY_LAST, "def test_large():\n" + PY_LAST)
    assert not kinds({PY: split}, {PY: SOURCES[PY]})


def test_a_new_test_does_not_make_up_for_another(kinds):
    other = "def test_colour():\n    assert paint(wall).colour == 'red'\n"
    assert kinds(SOURCES, {PY: SOURCES[PY].replace("def test_sum():\n" + PY_SUM, other)}) == REMOVED


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        str.rstrip,
    ],
)
@pytest.mark.parametrize(("path", "last"), [(PY, PY_LAST), (JS, JS_LAST), (GO, GO_LAST)])
def test_how_a_file_is_saved_changes_nothing(read, saved, path, last):
    weaker = SOURCES[path].replace(last, "")
    assert not read(SOURCES, {path: saved(SOURCES[path])})
    assert read({path: saved(SOURCES[path])}, {path: saved(weaker)}) == read(
        SOURCES, {path: weaker}
    )


def test_many_removed_tests_make_one_short_sentence(read):
    tests = "".join(f"def test_{n}():\n    assert f({n})\n" for n in range(85))
    [concern] = read({PY: tests}, {PY: None})
    assert concern.detail == (
        "Removes 85 tests from tests/test_a.py: test_0 (line 1), test_1 (line 3) and 83 more."
    )
    assert concern.places[0] == Place(PY, 1, Side.OLD)


@pytest.mark.parametrize("padding", ["# padding\n" * 60_000, "\0\n"], ids=["large", "damaged"])
def test_an_unreadable_file_may_only_grow(kinds, padding):
    before = SOURCES[PY] + padding
    assert kinds({PY: before}, {PY: before.replace(PY_LAST, "")}) == REMOVED
    assert kinds({PY: before}, {PY: "@pytest.mark.skip\n" + before}) == SKIPPED
    assert not kinds({PY: before}, {PY: before + "x = 1\n"})


def test_other_languages_are_judged_by_their_lines(kinds):
    path, java = (
        "src/test/CartTest.java",
        "@Test\nvoid adds() {\n  assertEquals(2, add(1, 1));\n}\n",
    )
    assert kinds({path: java}, {path: None}) == REMOVED
    assert kinds({path: java}, {path: "@Disabled\n" + java}) == SKIPPED
    assert kinds({path: java}, {path: "@Test\nvoid adds() {\n}\n"}) == WEAKER
    assert not kinds({path: java}, {path: None, "src/test/BasketTest.java": java})
