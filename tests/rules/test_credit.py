import re
import time

import pytest

from orchestrata.rules import closing, messages
from orchestrata.rules.credit import MAX_TRAILERS, LoggedCommit
from orchestrata.rules.errors import Invalid
from orchestrata.rules.people import Person, clean_email

ANN, BOB = Person("Ann", "ann@example.com"), Person("Bob", "bob@example.com")
# What any of GitHub, GitLab and Gitea takes for a closing phrase.
CLOSES = re.compile(
    r"\b(clos(e[sd]?|ing)|fix(e[sd]|ing)?|resolv(e[sd]?|ing)|implement(s|ed|ing)?):?\s+"
    r"(issues? +)?(\S*[#!]\d|https?://|[A-Z]+-\d)",
    re.IGNORECASE,
)
PHRASES = [
    *("Fixes #12", "Close #1, #2 and #3", "Resolved acme/shop#4", "Implements issue #5"),
    *("Fixing GH-6", "Closes !7", "Closes https://git.example.com/a/b/-/issues/8"),
]


def commit(number, message, author=None, **fields):
    fields = {"trees": (f"tree {number - 1}", f"tree {number}")} | fields
    return LoggedCommit(str(number) * 40, message, author, **fields)


def message(*commits, summary="", requirement="Work"):
    return messages.promotion(
        **{"requirement": requirement, "summary": summary, "task": 1, "branch": 2, "unread": 0},
        **{"author": ANN, "authors": [ANN], "commits": commits, "promoter": "", "history": ""},
    )


def credit(*commits, **text):
    return message(*commits, **text).rpartition("\n\n")[2].splitlines()[:-3]


@pytest.mark.parametrize("phrase", PHRASES)
def test_a_closing_phrase_is_kept_as_it_was_written(phrase):
    assert credit(commit(1, f"Work\n\nAt last ({phrase}).")) == [f"Issue: {phrase}"]


@pytest.mark.parametrize("text", ["Fix UTF-8 decoding", "Prefixes #3", "See #4", "Fixes #12abc"])
def test_other_text_closes_nothing(text):
    assert credit(commit(1, f"{text}\n\n{text}")) == []


def test_a_tracker_key_counts_on_a_line_of_its_own():
    assert credit(commit(1, "Work\n\ncloses: SHOP-12")) == ["Issue: Closes SHOP-12"]


@pytest.mark.parametrize("phrase", [*PHRASES, "FIXES: #1", "fix\n#2", "Fix SHOP-3", "fix fix #4"])
def test_a_rollback_closes_nothing(phrase):
    ids = {"task": 1, "branch": 2, "commit": "abc", "by": "ann", "history": "h"}

    assert CLOSES.search(phrase)
    assert not CLOSES.search(messages.rollback(requirement=phrase, reason=phrase, **ids))


def test_a_subject_that_is_cut_short_closes_no_other_issue():
    said = message(requirement=f"{'x' * 90} fixes #12345 today")

    assert list(map(str, closing.in_prose(said))) == ["Fixes #12345"]


@pytest.mark.parametrize(
    "revert",
    [
        commit(3, f"Undo\n\nThis reverts commit {'1' * 40}."),
        commit(3, f'Revert "Fix #1"\n\nThis reverts commit {"9" * 40}.'),
    ],
    ids=["by id", "by subject after a re-base"],
)
def test_a_reverted_commit_gives_no_credit_until_the_revert_is_reverted(revert):
    commits = [commit(1, "Fix #1", BOB), commit(2, "Fix #2"), revert]
    again = commit(4, f'Reapply "Fix #1"\n\nThis reverts commit {"3" * 40}.')

    assert credit(*commits) == ["Issue: Fix #2"]
    assert credit(*commits, again) == ["Issue: Fix #1", "Issue: Fix #2", f"Co-authored-by: {BOB}"]


def test_a_commit_that_the_next_undoes_by_hand_gives_no_credit():
    assert credit(commit(1, "Fix #1", BOB), commit(2, "No", trees=("tree 1", "tree 0"))) == []


@pytest.mark.parametrize("subject", ['Revert "Fix #1"', "fixup! Fix #1", "squash! Fix #1"])
def test_a_quoted_subject_closes_nothing_but_its_author_is_credited(subject):
    assert credit(commit(1, subject, BOB)) == [f"Co-authored-by: {BOB}"]


def test_an_amending_commit_replaces_the_message():
    amend = commit(2, "amend! Fix #1\n\nFix #2")

    assert credit(commit(1, "Fix #1"), amend) == ["Issue: Fix #2"]


def test_merging_is_not_writing():
    assert credit(commit(1, "Merge trunk\n\n* trunk:\n  Fix #1 again", BOB, is_merge=True)) == []


def test_each_is_named_once_and_the_author_is_no_co_author():
    text = f"Work\n\nFixes #1\nco-authored-by: B <BOB@example.com>\nSigned-off-by: {ANN}"
    nobody = Person("root", "root@box.local")

    assert credit(commit(1, text, BOB), commit(2, "closes #1", ANN), commit(3, text, nobody)) == [
        "Issue: Fixes #1",
        f"Co-authored-by: {BOB}",
        f"Signed-off-by: {ANN}",
    ]


def test_a_name_cannot_start_a_line():
    said = message(commit(1, "A\n\nCo-authored-by: B\rOrchestrata-Task: 9\u2028x <b@example.com>"))

    assert [each for each in said.splitlines() if each.startswith("Orchestrata-Task")] == [
        "Orchestrata-Task: 1"
    ]


def test_what_is_left_out_is_counted():
    said = message(summary="\n".join(f"Fixes #{n}" for n in range(MAX_TRAILERS + 2)))

    assert (said.count("Issue: "), "2 more trailers" in said) == (MAX_TRAILERS, True)


@pytest.mark.parametrize("unit", ["fix ", "fix:", " ", "fix #1,", "fix a/", "Co-authored-by: "])
def test_long_repetitive_text_is_read_quickly(unit):
    text, start = "fix " + unit * (100_000 // len(unit)), time.process_time()

    closing.defused(message(summary=text))

    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    "bad", ["ann", "a@b", "a b@c.de", "<a@b.de>", "a@b.de\nX: y", ".@b.de", f"{'a' * 250}@b.de"]
)
def test_a_malformed_address_is_refused(bad):
    with pytest.raises(Invalid):
        clean_email(bad)
