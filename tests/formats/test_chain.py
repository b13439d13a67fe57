"""What `verify` makes of renamed identities, forged actors and lost triggers."""

import pytest
from django.core.management import call_command
from django.db import connection

from orchestrata.actions.renames import rename_identity
from orchestrata.actions.verify import verify
from orchestrata.models import Identity, Party, append_only
from orchestrata.rules.errors import Forbidden, Invalid
from tests import triggers
from tests.world import World


@pytest.fixture
def landed(live_server, transactional_db, home, tmp_path):
    """A world with one promotion. It skips the invariants, which tampering would break."""
    world = World(tmp_path, live_server.url, in_process=True)
    world.land({"a": ""})
    return world


def execute(statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def test_events_and_commits_verify_under_every_name_that_their_actor_has_had(world):
    for number, name in enumerate(["Ada", "grace", "reviewer", "Reviewer"]):
        world.land({f"f{number}": ""})
        world.tester.name = f"agent-{number}"
        rename_identity(None, world.reviewer.identity, name)
        rename_identity(None, world.tester.identity, f"agent-{number}")

        assert verify() == []
        assert {event.actor for event in world.events("branch.promoted")} == {name}


def test_a_renamed_author_still_cannot_promote_their_own_work(world):
    branch = world.lead.offer({"a": ""})

    rename_identity(None, world.lead.identity, "Ada")

    assert list(Party.objects.values_list("principal", flat=True)) == ["ada"]
    assert world.refused(world.lead.promote, branch).code == "self_merge"


def test_no_name_passes_to_another_identity(world):
    rename_identity(None, world.tester.identity, "prober")
    world.agent("member", principal="team")

    for identity, name in [
        (world.builder, "Tester"),
        (world.builder, "LEAD"),
        (world.lead, "team"),
    ]:
        with pytest.raises(Invalid):
            rename_identity(None, identity.identity, name)
    with pytest.raises(Invalid, match="knows another identity"):
        world.agent("tester")
    with pytest.raises(Forbidden):
        rename_identity(world.builder.identity, world.builder.identity, "boss")


def test_a_forged_actor_is_found_after_a_rename(landed):
    rename_identity(None, landed.reviewer.identity, "ada")
    lead = landed.lead.identity.pk
    forgery = f"UPDATE orchestrata_event SET actor_id = {lead} WHERE kind = 'branch.promoted'"
    execute(triggers.lifted_for([forgery]))
    (fault,) = verify()
    assert "was changed" in fault

    # The forger gives the scapegoat the name that is in the hash.
    Identity.objects.filter(pk=lead).update(name="reviewer", principal="reviewer")
    (fault,) = verify()
    assert "have both had the name reviewer" in fault


def test_a_rename_that_is_not_on_the_record_is_found(landed):
    rename_identity(None, landed.tester.identity, "prober")

    landed.tester.identity.update(name="nobody")
    landed.reviewer.identity.update(name="ada", principal="ada")

    faults = "\n".join(verify())
    assert "was last renamed to prober" in faults
    assert "was changed" in faults
    assert "promoter than is on record" in faults


def test_the_migrations_leave_the_triggers_in_place(transactional_db):
    assert append_only.is_installed(connection)


def test_lost_triggers_are_found_and_emptying_the_database_does_not_hide_them(
    transactional_db, home
):
    assert verify() == []
    execute(append_only.remove(connection))
    try:
        call_command("flush", interactive=False)

        assert verify() == ["the triggers that keep events append-only are missing or disabled."]
    finally:
        execute(append_only.install(connection))
