from playwright.sync_api import expect


def expect_nothing_green(page, verdict):
    expect(page.locator("#verdict")).to_have_text(verdict)
    expect(page.locator("#live .good")).to_have_count(0)


def test_a_group_that_failed_or_was_cancelled_says_which(world, visit, page):
    failed, a, b = world.lead.fan_out("a", "b")
    world.builder.report(a, {"a/x": ""})
    world.builder.call(b, "fail", error="No access")
    cancelled, _ = world.lead.fan_out("c")
    world.lead.post(f"/tasks/{cancelled.task}/cancel", reason="Not needed")

    visit(f"groups/{failed.id}")
    expect_nothing_green(page, "The group failed")
    visit(f"groups/{cancelled.id}")
    expect_nothing_green(page, "The group was cancelled")
    expect(page.locator("#main")).not_to_contain_text("failed", ignore_case=True)


def test_a_group_follows_its_merge_node(world, visit, page):
    group, *members = world.lead.fan_out("a", "b", reducers={"n": "add"})
    for member in members:
        world.builder.report(member, state={"n": 2})
    merge = world.reviewer.request_changes(world.group(group).merge)
    world.builder.claim()
    world.builder.write(merge, "n", value=7)

    visit(f"groups/{group.id}")
    expect(page.locator("#verdict")).to_have_text("Its merge node was sent back")
    expect(page.locator("td").last).to_have_text(
        "7Changed on the merge node. It was reconciled as 4."
    )

    world.builder.abandon(merge)
    page.reload()
    expect_nothing_green(page, "Its merge node ended without landing")


def test_an_error_marks_its_row_even_after_a_blank_one(visit, page):
    visit("groups/new")
    row = page.get_by_role("group", name="Member 2")
    page.get_by_label("Requirement").fill("Look")
    row.get_by_label("Name").fill("b")
    row.get_by_label("Paths").fill("../outside")

    for label in ("Assignee", "Paths"):
        page.get_by_role("button", name="Dispatch the group").click()
        expect(page.get_by_role("alert")).to_contain_text(f"Member 2, {label.lower()}:")
        expect(row.get_by_label(label)).to_have_attribute("aria-invalid", "true")
        expect(row.locator(".errorlist")).to_have_count(1)
        row.get_by_label("Assignee").select_option("builder")
