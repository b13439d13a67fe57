import csv
import io
import json
import re
from html import unescape

import pytest
from django.db import connection, reset_queries
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from orchestrata.actions import identities
from orchestrata.actions.promotions import promote
from orchestrata.actions.proposals import propose
from orchestrata.actions.state import write
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import held
from orchestrata.actions.tasks import dispatch
from orchestrata.models import EventKind
from orchestrata.rules.identities import Kind
from orchestrata.rules.tasks import Order, Work
from tests.world import FLAG_ON, lines

PAGES = ["", "tasks", "trunk", "events", "state", "provenance"]
LISTS = [
    *(f"/r/app/{page}" for page in PAGES),
    *(f"/api/v1/repos/app/{each}" for each in ("tasks", "branches", "events", "groups")),
    "/settings/identities",
]


def add_rows(world, numbers):
    """For each number: one proposal, one promotion and one identity. Every tenth adds a group."""
    repository = world.repository
    for number in numbers:
        agent = identities.add_identity(None, f"agent{number}", Kind.AGENT).identity
        for key in (f"waiting/{number}", f"landed/{number}"):
            branch = dispatch(repository, agent, Order(Work(key))).latest_branch_id
            write(repository, branch, agent, key, "1")
            propose(
                repository, branch, agent, requires=[FLAG_ON], flags=["Hm"] * ("waiting" in key)
            )
        promote(repository, branch, world.lead.identity, 1)
        if number % 10 == 0:
            world.builder.report(world.lead.fan_out("a")[1], state={"k": number})
            world.lead.fan_out("a")


def test_each_list_makes_as_many_queries_for_a_hundred_rows_as_for_one(world, browser):
    def queries():
        counts = {}
        for path in LISTS * 2:
            reset_queries()
            with CaptureQueriesContext(connection) as made:
                response = browser.get(
                    path, headers={"Authorization": f"Bearer {world.lead.token}"}
                )
            assert response.status_code == 200
            counts[path] = sum(query["sql"].startswith("SELECT") for query in made)
        return counts

    world.land(state={"feature.flag": True})
    world.reviewer.request_changes(world.builder.offer())
    world.refused(world.builder.promote, world.builder.offer())
    add_rows(world, range(1))
    for_one = queries()
    add_rows(world, range(1, 100))
    world.reviewer.request_changes(world.builder.offer())

    assert {path: count for path, count in queries().items() if count > for_one[path]} == {}


def test_a_groups_page_makes_as_many_queries_for_six_members_as_for_two(world, browser):
    def queries(*names):
        group, *members = world.lead.fan_out(*names)
        for member in members:
            world.builder.report(member, state={f"key/{member.id}": 1})
        browser.get(path := f"/r/app/groups/{group.id}")
        reset_queries()
        with CaptureQueriesContext(connection) as made:
            assert browser.get(path).status_code == 200
        return len(made)

    assert queries(*"ab") == queries(*"cdefgh")


def test_the_most_unblocking_proposal_comes_first(world, browser):
    older, provider = (
        world.builder.offer({"a": ""}),
        world.builder.offer(state={"feature.flag": True}),
    )
    world.tester.offer({"b": ""}, requires=[FLAG_ON])

    rows = browser.get("/r/app/").context["inbox"].needs_you.rows

    assert [(row.branch, row.unblocks) for row in rows] == [(provider.id, 1), (older.id, 0)]


def test_an_idle_poll_is_answered_with_no_content(world, browser):
    headers = {"Latest-Event": str(world.events()[-1].id)}
    assert browser.get("/r/app/", headers=headers).status_code == 204

    world.builder.dispatch()

    assert browser.get("/r/app/", headers=headers).status_code == 200


def test_a_formula_stays_text_in_the_export(world, browser):
    with_formula = world.builder.offer({"a": ""})
    world.builder.call(with_formula, "fail", error="x;=1+1\n@SUM(A1)")
    with held(world.repository):
        record(EventKind.TASK_DISPATCHED, world.repository, " =HYPERLINK(1)")

    def export(suffix):
        return b"".join(browser.get("/r/app/events", {"export": suffix}).streaming_content).decode(
            "utf-8-sig"
        )

    *_, failed, planted = csv.DictReader(io.StringIO(export("csv"), newline=""))
    assert planted["summary"] == "' =HYPERLINK(1)"
    assert failed["summary"].endswith("x;'=1+1\n'@SUM(A1)")
    assert json.loads(export("jsonl").splitlines()[-1])["summary"] == " =HYPERLINK(1)"


def test_huge_changes_say_what_is_folded(world, browser):
    many = world.builder.offer({f"gen/{n // 100}/{n}.txt": "x\n" for n in range(5000)})
    wide = world.tester.offer({"bundle.js": "a=1;" * 1_250_000})

    page = browser.get(f"/r/app/branches/{many.id}").text
    assert "Showing files 1 to 100 of 5,000" in page
    response = browser.get(f"/r/app/branches/{wide.id}")
    assert "Folded: 1 changed line in 5,000,000 bytes." in response.text
    diff = response.context["diff"]
    opened = browser.get(f"/r/app/diff/{diff.old}/{diff.new}/0").text
    assert "4,998,000 more bytes on this line are folded" in opened
    assert len(page) + len(opened) < 500_000


def test_the_end_of_a_long_line_can_be_read(world, browser):
    branch = world.builder.offer({"run.sh": "true" + " " * 1995 + "é; rm -rf data\n"})

    page = browser.get(f"/r/app/branches/{branch.id}").text
    link = re.search(r'href="([^"]+)"[^>]*>Show long lines', page)

    assert "rm -rf data" not in page
    assert "é; rm -rf data" in browser.get(unescape(link[1])).text


def test_a_line_of_megabytes_stays_cut_and_the_page_says_so(world, browser):
    branch = world.builder.offer({"bundle.txt": "x" * 2_000_000})
    diff = browser.get(f"/r/app/branches/{branch.id}").context["diff"]

    opened = browser.get(f"/r/app/diff/{diff.old}/{diff.new}/0?uncut").text

    assert "1,900,000 more bytes on this line are folded" in opened
    assert "Fetch the branch to read the rest" in opened
    assert "Show long lines" not in opened


@pytest.mark.parametrize("code", ["00AD", "200C", "200D", "202E", "3164", "FE0F", "E0041"])
def test_no_character_in_a_diff_is_invisible(world, browser, code):
    branch = world.builder.offer({"a.txt": f"⚠\ufe0f is{chr(int(code, 16))}_admin\n"})

    page = browser.get(f"/r/app/branches/{branch.id}").text

    assert re.search(rf"⚠\ufe0f is.U\+{code}._admin", page)


def test_a_reviewer_sees_the_authors_changes_apart_from_trunks(world, browser):
    branch = world.builder.offer({"src/app.py": lines(l1="first"), "same": "unchanged\n"})
    world.reviewer.request_changes(branch)
    world.builder.report(branch, {"src/app.py": lines(l1="second")})
    world.land({"src/app.py": lines(l20="trunk"), "elsewhere": ""})
    world.run_jobs()

    def changed(view):
        diff = browser.get(f"/r/app/branches/{branch.id}", {"view": view}).context["diff"]
        found = (line for file in diff.files for hunk in file.hunks for line in hunk.lines)
        return [strip_tags(line.html) for line in found if line.kind != "context"]

    assert changed("since") == ["first", "second"]
    assert changed("underneath") == ["line 20", "trunk"]


def test_only_an_operator_changes_settings(world, signed_in, browser):
    sent = {"human_paths": "deploy\\\r\n\r\n*.sql", "lease_seconds": "60"}
    assert browser.post("/r/app/settings", sent).status_code == 403
    assert (
        browser.post("/settings/identities", {"verb": "token", "identity": "lead"}).status_code
        == 403
    )

    signed_in(world.human("boss", "operator")).post("/r/app/settings", sent)

    assert (world.repository.human_paths, world.repository.lease_seconds) == (
        ["deploy/", "*.sql"],
        60,
    )
