import pytest
from playwright.sync_api import expect

from tests.world import CONFIG_ON, FLAG_ON, config, eventually


@pytest.mark.parametrize(
    ("work", "need"),
    [({"state": {"feature.flag": True}}, FLAG_ON), ({"files": config("true")}, CONFIG_ON)],
    ids=["shared state", "unlanded file"],
)
def test_a_dangling_dependency_is_pinned_and_its_rollback_cascades(world, visit, page, work, need):
    flag = world.builder.offer(**work)
    checkout = world.tester.offer({"checkout.py": ""}, requires=[need])

    visit(f"branches/{checkout.id}")
    page.get_by_role("button", name="Promote revision 1").click()
    expect(page.get_by_role("alert")).to_contain_text(f"which only #{flag.id} provides")
    page.get_by_role("button", name=f"Pin and wait for #{flag.id}").click()
    page.get_by_role("link", name="Open the newest").click()
    page.get_by_role("button", name="Promote revision 2").click()
    expect(page.get_by_text(f"Approved #{checkout.id}.")).to_be_visible()
    visit(f"branches/{flag.id}")
    page.get_by_role("button", name="Promote revision 1").click()
    expect(page.get_by_text(f"Promoted #{flag.id} to")).to_be_visible()
    eventually(lambda: world.show(checkout).state == "promoted")

    visit("trunk")
    page.get_by_role("link", name=f"Roll back #{flag.id}").click()
    expect(page.get_by_role("link", name=f"#{checkout.id}, promoted")).to_be_visible()
    page.get_by_label("Reason").fill("The migration failed.")
    page.get_by_role("button", name=f"Roll back #{flag.id} alone").click()
    expect(page.get_by_role("alert")).to_contain_text(f"would strand #{checkout.id}")
    assert len(world.events("rollback.refused")) == 1

    page.get_by_role("button", name="Roll back both").click()
    expect(page.get_by_text(f"Rolled back #{checkout.id} and #{flag.id}.")).to_be_visible()
    assert "checkout.py" not in world.files


def test_a_rolled_back_branch_is_reopened_and_says_why_it_needs_a_human(world, visit, page):
    gone = world.reviewer.rollback(world.land({"a.txt": "a"}, {"key": 1}, by=world.builder))

    visit(f"branches/{gone.id}")
    page.get_by_label("Assignee").select_option("tester")
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_text("With tester")).to_be_visible()
    (again,) = world.reviewer.get("/branches", state="working")["items"]
    visit(f"branches/{gone.id}")
    expect(page.get_by_text(f"Its work goes on as task {again.task}")).to_be_visible()

    world.tester.propose(again)
    visit(f"branches/{again.id}")
    expect(page.get_by_text(f"it brings back work of #{gone.id}").first).to_be_visible()
    page.get_by_role("button", name="Promote revision 1").click()
    expect(page.get_by_text(f"Promoted #{again.id} to")).to_be_visible()
    assert (world.read("a.txt"), world.state("key").value) == ("a", 1)


def test_the_graph_keeps_its_place_and_survives_a_wrong_number(world, visit, page):
    for step in range(4):
        needs = [{"state": f"step{step - 1}", "exists": True}] if step else []
        world.land(state={f"step{step}": True}, requires=needs)
    page.set_viewport_size({"width": 1000, "height": 700})
    visit("provenance")
    graph = page.locator(".graph")
    graph.evaluate("box => box.scrollTo(120, 0)")

    world.land({"last": ""}, requires=[{"state": "step3", "exists": True}])
    expect(graph.locator("svg .node")).to_have_count(5)
    assert graph.evaluate("box => box.scrollLeft") == 120

    for typed, said in (("9999", "has no branch #9999"), ("soon", "Type the number")):
        page.get_by_label("Branch to draw around").fill(typed)
        page.get_by_role("button", name="Draw around it").click()
        expect(page.locator(".errorlist")).to_contain_text(said)
        expect(page.get_by_label("Branch to draw around")).to_have_value(typed)
        expect(graph).to_be_visible()
