from playwright.sync_api import expect

from tests.world import lines


def at(page, branch):
    """Waits until the branch's page is up, with its scripts."""
    page.wait_for_url(f"**/branches/{branch.id}?revision=*")


def test_the_inbox_is_cleared_by_keyboard(world, visit, page):
    plain = world.builder.offer({"a": ""})
    wrong = world.builder.offer({"b": ""})
    flagged = world.builder.offer({"c": ""}, flags=["Untested"])
    visit()

    page.keyboard.type("jjk")
    page.keyboard.press("Enter")
    at(page, plain)
    page.keyboard.press("p")
    at(page, wrong)
    page.keyboard.type("cPlease add a test.")
    page.keyboard.press("Control+Enter")
    at(page, flagged)
    page.keyboard.type("aI ran them.")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    states = [world.show(branch).state for branch in (plain, wrong, flagged)]
    assert states == ["promoted", "working", "promoted"]
    assert world.show(wrong).notices[-1].detail == "Please add a test."
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Promote and open the next")


def test_a_line_comment_survives_a_reload_and_reaches_the_agent(world, visit, page):
    branch = world.builder.offer({"src/app.py": lines(l3="typo")})
    visit(f"branches/{branch.id}")

    page.locator('[data-new="3"]').click()
    page.keyboard.type("Spell this out.")
    page.get_by_role("link", name="Split").click()
    expect(page.locator(".patch").get_by_label("src/app.py, line 3")).to_have_value(
        "Spell this out."
    )
    page.get_by_role("button", name="Send all and request changes").click()

    expect(page.get_by_text(f"Sent #{branch.id} back")).to_be_visible()
    notice = world.builder.show(branch).notices[-1]
    assert (notice.kind, notice.paths, notice.line, notice.quote) == (
        "comment",
        ["src/app.py"],
        3,
        "typo",
    )
    assert notice.detail == "src/app.py:3: Spell this out."


def test_a_push_while_the_reviewer_reads_is_announced_and_never_promoted(world, visit, page):
    branch = world.builder.offer({"a": "reviewed\n"})
    visit(f"branches/{branch.id}")
    page.get_by_label("Comment or reason").fill("My draft")

    world.builder.push(branch, {"a": "slipped in\n"})

    expect(page.get_by_text("Revision 2 has arrived")).to_be_visible()
    expect(page.get_by_text("slipped in")).to_have_count(0)
    page.get_by_role("button", name="Promote revision 1").click()
    expect(page.get_by_role("alert")).to_contain_text("An author has replaced revision 1")
    expect(page.get_by_text("slipped in")).to_have_count(0)
    page.get_by_role("link", name="Open the newest").click()
    expect(page.get_by_text("slipped in")).to_be_visible()
    expect(page.get_by_label("Comment or reason")).to_have_value("My draft")
    assert "a" not in world.files


def test_bulk_promotion_goes_on_past_a_refusal(world, visit, page):
    first = world.builder.offer({"src/app.py": lines(l1="first")})
    stale = world.builder.offer({"src/app.py": lines(l20="second")})
    third = world.builder.offer({"b": ""})
    visit()

    page.keyboard.type("jxjxjxp")

    expect(page.get_by_text(f"Promoted #{first.id} and #{third.id}.")).to_be_visible()
    expect(page.get_by_text(f"#{stale.id} was refused.")).to_contain_text("is stale")
    assert [event.branch for event in world.events("promotion.refused")] == [stale.id]


def test_new_work_appears_but_never_moves_the_row_under_the_cursor(world, visit, page):
    first = world.builder.offer({"a": ""}, requirement="First")
    visit()
    page.get_by_role("link", name="First").hover()

    world.builder.abandon(first)
    world.builder.offer({"b": ""}, requirement="Second")
    world.builder.offer({"c": ""}, requirement="Third")

    expect(page).to_have_title("(2) Inbox · Orchestrata")
    expect(page.get_by_text("There is new activity.")).to_be_visible()
    expect(page.get_by_role("link", name="First")).to_be_visible()
    page.mouse.move(0, 0)
    expect(page.get_by_role("link", name="Third")).to_be_visible()


def test_a_folded_file_opens_on_demand(world, visit, page):
    branch = world.builder.offer({"long.txt": "a line\n" * 700 + "the end\n"})
    visit(f"branches/{branch.id}")

    page.get_by_role("link", name="Show", exact=True).click()

    expect(page.get_by_text("the end")).to_be_visible()
