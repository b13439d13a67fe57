"""Reading a diff and talking about it, by keyboard."""

from playwright.sync_api import expect

from tests.world import lines

APP = "src/app.py"


def test_a_line_is_commented_on_and_the_answer_arrives_in_place(world, visit, page):
    branch = world.builder.offer({APP: lines(l3="first", l17="second")})
    visit(f"branches/{branch.id}")

    page.keyboard.type("nn")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("Why *this*?")
    page.keyboard.press("Escape")
    page.keyboard.press("m")

    thread = page.locator('tr:has([data-new="17"]) + tr .thread')
    expect(thread.locator("em")).to_have_text("this")
    assert world.show(branch).state == "proposed"
    world.builder.reply(world.builder.threads(branch)[0], "On purpose.")
    expect(thread).to_contain_text("On purpose.")

    page.keyboard.type("tThanks.")
    page.keyboard.press("Control+Enter")
    expect(thread.locator(".comments")).to_contain_text("Thanks.")
    expect(thread.get_by_role("textbox")).to_have_value("")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(thread).to_contain_text("Resolved by reviewer")


def test_a_question_is_answered_from_the_inbox(world, visit, page):
    branch = world.builder.start()
    world.builder.comment(branch, "Tabs or spaces?")
    visit()
    expect(page).to_have_title("(1) Inbox · Orchestrata")

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reply in thread")).to_be_focused()
    page.keyboard.type("Spaces.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".comments")).to_contain_text("Spaces.")
    page.keyboard.press("i")

    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert world.show(branch).notices[-1].detail == "Spaces."


def test_a_concern_is_on_the_first_screen_and_left_out_of_select_all(world, visit, page):
    world.land({"tests/test_a.py": "def test_a():\n    assert 1\n"})
    plain = world.builder.offer({"a": ""})
    risky = world.builder.offer({"tests/test_a.py": None}, summary="Fine.\n\n" * 200)
    visit()
    expect(page.locator(".row").last).to_contain_text("Test removed")

    page.get_by_label("Select all").check()
    expect(page.get_by_text("1 left out")).to_be_visible()
    page.keyboard.press("p")
    expect(page.get_by_text(f"Promoted #{plain.id}.")).to_be_visible()

    visit(f"branches/{risky.id}")
    expect(page.locator(".concern")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("This may land")).to_have_count(0)
    page.get_by_role("link", name="Show in the diff").click()
    expect(page.locator('tr:has([data-old="1"]) + tr')).to_have_text("Test removed")


def test_context_unfolds_and_a_viewed_file_folds(world, visit, page):
    long = "".join(f"row {n}\n" for n in range(1, 101))
    world.land({"a": long})
    branch = world.builder.offer({"a": long.replace("row 60\n", "x\n"), "yarn.lock": "locked\n"})
    visit(f"branches/{branch.id}")
    expect(page.get_by_text("Folded as a lock file")).to_be_visible()
    page.locator('[data-new="60"]').click()
    page.keyboard.type("A draft")

    page.get_by_role("link", name="↑ 20 more").click()
    expect(page.locator('[data-new="37"]')).to_be_visible()
    page.get_by_role("link", name="Show 37 lines").click()
    expect(page.locator('[data-new="100"]')).to_be_visible()
    expect(page.locator(".patch [data-new]")).to_have_count(64)
    expect(page.locator(".patch").get_by_label("a, line 60")).to_have_value("A draft")

    with page.expect_response("**/viewed"):
        page.keyboard.press("v")
    page.reload()
    expect(page.get_by_label("Viewed").first).to_be_checked()
    expect(page.locator('[data-new="60"]')).to_be_hidden()


def test_drafts_and_ticks_outlast_a_poll_and_a_send_back_but_not_a_sign_out(world, visit, page):
    branch = world.builder.offer({APP: lines(l3="x")}, flags=["Risky"])
    visit(f"branches/{branch.id}")
    page.get_by_label("I accept this").check()
    page.locator('[data-new="3"]').click()
    page.keyboard.type("Mine")
    page.keyboard.press("Escape")
    world.lead.comment(branch, "Looking too")
    page.get_by_role("button", name="Show it").click()
    expect(page.locator(".comments")).to_contain_text("Looking too")
    expect(page.get_by_label("I accept this")).to_be_checked()

    world.lead.request_changes(branch)
    page.reload()
    expect(page.get_by_label("line 3")).to_have_value("Mine")

    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in*")
    assert "Mine" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_harmless_rebase_does_not_interrupt_the_reviewer(world, visit, page):
    ci = world.require_check()
    branch, other = (world.builder.offer({APP: lines(**{n: "x"})}) for n in ("l3", "l17"))
    visit(f"branches/{branch.id}")
    ci.post(f"/checks/{other.checks[0].id}", passed=True)
    world.lead.promote(other)

    expect(page.get_by_text("your decision holds for that too")).to_be_visible()
    page.get_by_role("button", name="Promote revision 1").click()

    expect(page.get_by_text(f"Approved #{branch.id}. It has not landed yet")).to_be_visible()
