"""Nothing that a reader needs is cut off."""

from playwright.sync_api import expect

from tests.world import FLAG_ON


def test_a_phone_shows_both_ends_of_a_pin(world, visit, page):
    provider = world.land(state={"feature.flag": True})
    dependent = world.land({"a": ""}, requires=[FLAG_ON])
    page.set_viewport_size({"width": 390, "height": 1400})

    for path in (f"branches/{provider.id}/rollback", "provenance"):
        visit(path)
        for branch in (provider, dependent):
            node = page.get_by_role("figure").get_by_role("link", name=f"#{branch.id}")
            expect(node).to_be_in_viewport(ratio=1)


def test_a_box_of_paths_grows_with_what_is_typed(world, visit, page):
    visit("tasks/new")
    box = page.get_by_label("Paths")

    box.fill("\n".join(f"folder{number}/" for number in range(7)))

    assert box.evaluate("box => box.scrollHeight <= box.clientHeight")
