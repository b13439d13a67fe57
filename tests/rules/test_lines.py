from hypothesis import given
from hypothesis import strategies as st

from orchestrata.git import diffs, edits
from orchestrata.queries.windows import Gap, Window, arrange
from orchestrata.rules import lines, threads, words
from orchestrata.rules.lines import Span

FILES = st.lists(st.sampled_from([b"%d\n" % n for n in range(6)]), max_size=30)
SPANS = st.lists(st.builds(Span, st.integers(-3, 35), st.integers(-3, 35)), max_size=3)


@given(FILES, FILES)
def test_a_line_that_is_called_the_same_is_the_same(before, after):
    hunks = edits.hunks(before, after)

    for index, line in enumerate(before):
        found = threads.follow(hunks, index)
        assert not found.is_same or after[found.index] == line
        if not lines.removing(hunks, index):
            assert lines.shifted(lines.inverted(hunks), found.index) == index


@given(FILES, FILES, SPANS, SPANS)
def test_hunks_and_gaps_cover_a_file_once_and_show_what_was_asked_for(before, after, old, new):
    old, new = ([each for each in side if each.start < each.end] for side in (old, new))
    hunks = diffs.hunks(b"".join(before), b"".join(after), context=1)
    covered, hidden = [], set()

    for block in arrange(hunks, len(after), Window(tuple(old), tuple(new))):
        if isinstance(block, Gap):
            covered += range(*block.lines)
            hidden.update(range(*block.lines))
        else:
            covered += range(block.new_start, block.new_start + block.new_length)
            if block.signs[0] == " ":
                assert before[block.old_start - 1] == after[block.new_start - 1]

    assert covered == list(range(1, len(after) + 1))
    assert not hidden.intersection(number for span in new for number in range(*span))


def marked(old, new):
    sides = zip((old, new), words.differences(old, new), strict=True)
    return [[text[start:end] for start, end in spans] for text, spans in sides]


def test_each_changed_word_is_marked_unless_most_of_the_line_is_new():
    assert marked("f(a, keep, b)", "f(x, keep, yy)") == [["a", "b"], ["x", "yy"]]
    assert marked("return the old one", "return the very new one") == [["old"], ["very new"]]
    assert marked("import os", "while True:") == [[], []]


def test_a_rewritten_line_is_found_among_added_ones():
    added = ["# Tax is due.", "total = price * count + tax", "print()"]

    assert words.partners(["total = price * count"], added) == {0: 1}
