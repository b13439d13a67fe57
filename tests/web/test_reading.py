"""The branch page starts a returning reviewer on what is new to them."""

from tests.web.test_wording import text
from tests.world import lines

APP = "src/app.py"


def opened(browser, branch, **query):
    page = browser.get(f"/r/app/branches/{branch.id}", query)
    files = page.context["diff"].files
    found = [line for file in files for hunk in file.hunks for line in hunk.lines]
    return page.context["reading"].tab, [
        (line.kind, line.new) for line in found if line.kind != "context"
    ]


def test_a_reviewer_returns_to_what_the_author_changed_and_a_newcomer_gets_it_all(
    world, browser, signed_in
):
    branch = world.builder.offer({APP: lines(l2="x")})
    opened(browser, branch)
    world.builder.push(branch, {APP: lines(l2="x", l19="y")})

    assert opened(browser, branch) == ("since", [("removed", None), ("added", 19)])
    assert opened(signed_in(world.lead), branch)[0] == "whole"


def test_a_glance_does_not_move_the_start_past_the_last_review(world, browser):
    branch = world.builder.offer({APP: lines(l2="x")})
    world.reviewer.request_changes(branch)
    world.builder.report(branch, {APP: lines(l2="x", l10="y")})
    opened(browser, branch)
    world.builder.push(branch, {APP: lines(l2="x", l10="y", l19="z")})

    assert [new for _, new in opened(browser, branch)[1] if new] == [10, 19]


def test_the_second_look_shows_only_where_the_changes_meet(world, browser):
    branch = world.builder.offer({APP: lines(l3="mine"), "new": "1\n"})
    opened(browser, branch)
    world.land({APP: lines(l5="near", l19="far"), "other": "o\n"})
    assert opened(browser, branch)[0] == "whole"

    world.refused(world.reviewer.promote, branch)

    assert opened(browser, branch) == ("meet", [("own", 3), ("removed", None), ("added", 5)])


def test_the_second_look_says_what_trunk_did_first(world, browser):
    branch = world.builder.offer({"a": "1\n", "b": "2\n"})
    world.land({"b": "2\n"})
    world.refused(world.reviewer.promote, branch)

    assert "It no longer changes b" in text(browser.get(f"/r/app/branches/{branch.id}"))


def test_new_code_is_never_labelled_as_only_a_rebase(world, browser):
    revised, rebased = (world.builder.offer({APP: lines(**{n: "x"})}) for n in ("l2", "l6"))
    world.land({APP: lines(l19="y")})
    world.builder.push(revised, {APP: lines(l2="x again")})
    world.show(rebased)

    inbox = text(browser.get("/r/app/"))

    assert f"#{revised.id} · Revised by its author ·" in inbox
    assert f"#{rebased.id} · Re-based ·" in inbox
    assert "nothing new from its author" not in text(browser.get(f"/r/app/branches/{revised.id}"))


def test_a_viewed_mark_lasts_until_that_files_change_differs(world, browser, signed_in):
    branch = world.builder.offer({APP: lines(l15="x"), "b": "1\n"})
    page = f"/r/app/branches/{branch.id}"
    for path in (APP, "b"):
        browser.post(f"{page}/revisions/1/viewed", {"path": path, "viewed": "on"})
    world.land({APP: "new\n" + lines()})
    world.builder.push(branch, {"b": "2\n"})

    def marks(client):
        files = client.get(page, {"view": "whole"}).context["diff"].files
        return [(file.marks.is_viewed, file.marks.was_viewed) for file in files]

    assert marks(browser) == [(False, True), (True, False)]
    assert marks(signed_in(world.lead)) == [(False, False)] * 2
    browser.post(f"{page}/revisions/2/viewed", {"path": APP})
    assert marks(browser)[1] == (False, False)


def test_every_thread_is_on_the_page_once_in_any_view(world, browser):
    branch = world.builder.offer({APP: lines(l2="x"), "uv.lock": "1\n", "big": "a\n" * 700})
    spots = [(APP, 2), (APP, 18), ("src/util.py", 4), ("big", 650), ("uv.lock", 1), ("", None)]
    threads = [world.reviewer.comment(branch, path=path, line=line) for path, line in spots]
    threads.append(world.reviewer.comment(branch, path=APP, line=2, side="old"))
    world.builder.push(branch, {"c": "1\n"})

    for query in ({"view": "whole"}, {"view": "since"}, {"view": "whole", "layout": "split"}):
        page = browser.get(f"/r/app/branches/{branch.id}", query).text
        assert [page.count(f'id="thread-{each.id}"') for each in threads] == [1] * len(threads)


def test_a_question_is_counted_once_and_a_bulk_refusal_names_every_flag(world, browser):
    working, flagged = world.builder.start(), world.builder.offer({"a": ""}, flags=["One", "Two"])
    for branch in (working, flagged):
        world.builder.comment(branch, f"About {branch.id}?")

    page = browser.post("/r/app/", {"selected": f"{flagged.id}:1"}, follow=True)

    assert page.context["waiting"] == 2
    assert all(part in text(page) for part in (f"About {working.id}?", "Flagged: One Flagged: Two"))
