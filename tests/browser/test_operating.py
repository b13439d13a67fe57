import csv
import re

from playwright.sync_api import expect

from orchestrata.client import Client
from tests.clones import Clone
from tests.world import TRUNK


def test_a_solo_developer_goes_from_an_empty_home_to_a_promotion(server, page, tmp_path):
    source = Clone.init(tmp_path / "source")
    source.commit({"README.md": "Hello\n"})
    page.goto(server.announcement["login_url"])
    page.get_by_label("Repository name").fill("mine")
    page.get_by_label("Path or git URL").fill(str(source.path))
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Add an agent").click()
    page.get_by_label("Name").fill("helper")
    page.get_by_role("button", name="Add identity").click()
    given = dict(re.findall(r"ORCHESTRATA_(\w+)=(\S+)", page.locator("#issued pre").inner_text()))

    agent = Client(given["URL"], given["TOKEN"], given["REPO"])
    branch = agent.post("/tasks", requirement="Say more")["branch"]
    source.commit({"README.md": "Hello, world\n"})
    remote = given["URL"].replace("://", f"://x:{given['TOKEN']}@") + "/git/mine.git"
    source.git("push", remote, f"HEAD:{branch['ref']}")
    agent.post(f"/branches/{branch['id']}/propose")

    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_text("Single-identity mode")).to_be_visible()
    page.get_by_role("link", name="Say more").click()
    page.get_by_role("button", name="Promote revision 1").click()
    expect(page.get_by_role("heading", name=f"Landed on {TRUNK}")).to_be_visible()


def test_an_operator_filters_and_exports_refusals(world, visit, page):
    branch = world.builder.offer({"a": ""}, requirement="Add a")
    world.refused(world.builder.promote, branch)
    duplicate = world.refused(world.tester.dispatch, "add a")
    visit()

    page.get_by_role("link", name="Events").click()
    expect(page.get_by_role("heading", name="2 refusals")).to_be_visible()
    page.get_by_role("link", name="Duplicate", exact=True).click()
    expect(page.locator(".event")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()

    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["id"], row["actor"]) for row in csv.DictReader(file)]
    assert rows == [(str(duplicate.event), "tester")]


def test_an_operator_adopts_only_the_commits_that_were_shown(world, server, page):
    def move_trunk_by_hand(subject):
        commit = world.source.commit({subject: ""}, subject)
        world.source.git("push", str(world.hosted.path), TRUNK)
        return commit

    page.goto(server.announcement["login_url"])
    tip, first = world.tip, move_trunk_by_hand("A hotfix")
    page.get_by_role("link", name="Resume").click()
    expect(page.get_by_text("A hotfix")).to_be_visible()
    second = move_trunk_by_hand("Another change")

    page.get_by_role("button", name=f"Resume at {first:.10}").click()
    expect(page.get_by_text("Another change")).to_be_visible()
    assert world.repository.tip == tip
    page.get_by_role("button", name=f"Resume at {second:.10}").click()
    expect(page.get_by_text("app was resumed")).to_be_visible()

    # The first release recorded the operator as the actor of these moves.
    world.repository.moves.filter(commit=first).update(actor=world.lead.identity)
    page.get_by_role("link", name="Trunk").click()
    expect(page.locator(".move")).to_have_count(2)
    expect(page.locator(".move .who")).to_have_count(0)


def test_an_operator_revokes_an_agent(world, server, page):
    page.goto(server.announcement["login_url"])
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="Identities").click()
    page.get_by_text("Manage… builder").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Revoked builder.")).to_be_visible()
    assert world.builder.request("GET", "").status_code == 401
