import json
import os
import subprocess
import sys
from threading import Event as Flag

import pytest
from django.db import DatabaseError, connection, transaction

from orchestrata.actions import housekeeping
from orchestrata.actions.verify import verify
from orchestrata.client import Client
from orchestrata.models import Event
from tests import triggers
from tests.clones import Clone
from tests.processes import Server, orchestrata
from tests.world import FLAG_ON, TRUNK, World, at_once

pytestmark = pytest.mark.slow


def elsewhere(tmp_path, name="restored"):
    return {"ORCHESTRATA_HOME": str(tmp_path / name), "DATABASE_URL": ""}


def behind_the_triggers(statement):
    with connection.cursor() as cursor:
        for each in triggers.lifted_for([statement]):
            cursor.execute(each)


@pytest.mark.parametrize(
    "change", [lambda e: e.update(summary=""), lambda e: e._raw_delete("default")]
)
def test_the_database_refuses_to_change_an_event(world, change):
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        change(Event.objects.all())


def rechained(world):
    """A careful forger changes an event and then every link after it."""
    behind_the_triggers("UPDATE orchestrata_event SET summary = 'x' WHERE kind = 'branch.proposed'")
    link = ""
    for event in world.repository.events.all():
        link = event.linked_to(link)
        behind_the_triggers(f"UPDATE orchestrata_event SET link = '{link}' WHERE id = {event.pk}")


TAMPERINGS = {
    "was changed": lambda _: behind_the_triggers(
        "UPDATE orchestrata_event SET actor_id = NULL WHERE kind = 'branch.approved'"
    ),
    "was removed": lambda _: behind_the_triggers(
        "DELETE FROM orchestrata_event WHERE kind = 'branch.pushed'"
    ),
    "not in the history": lambda _: behind_the_triggers(
        "DELETE FROM orchestrata_event WHERE kind = 'branch.promoted'"
    ),
    "has been rewritten": rechained,
    "its last move left it": lambda w: w.hosted.git(
        "update-ref", f"refs/heads/{TRUNK}", f"{TRUNK}~"
    ),
    "no move accounts for": lambda w: w.repository.moves.all().delete(),
    "promoter than is on record": lambda w: w.repository.moves.update(actor=w.lead.identity),
    "not the one reviewed": lambda w: w.repository.writes.filter(kind="state").update(encoded="2"),
    "is missing or has moved": lambda w: w.hosted.git(
        "update-ref", "-d", w.repository.branches.get().revision.ref
    ),
    "git finds damage": lambda w: (w.hosted.path / "objects" / w.tip[:2] / w.tip[2:]).unlink(),
}


@pytest.mark.parametrize("fault", TAMPERINGS)
def test_verify_names_each_kind_of_tampering(live_server, transactional_db, home, tmp_path, fault):
    world = World(tmp_path, live_server.url, in_process=True)
    world.land({"a": ""}, {"k": 1})
    assert verify() == []

    TAMPERINGS[fault](world)

    done = orchestrata("verify")
    assert (done.returncode, fault in done.stdout) == (1, True), done.stdout + done.stderr


def test_a_backup_made_while_work_lands_restores_whole(served_world, tmp_path):
    world, file, finished = served_world, tmp_path / "backup.zip", Flag()
    world.land({"a": ""}, {"feature.flag": True})
    waiting = world.builder.offer({"b": ""}, {"big": 2**70}, requires=[FLAG_ON])

    def back_up():
        done = orchestrata("backup", file)
        finished.set()
        return done

    def keep_landing():
        for number in range(200):
            world.land({f"f{number}": ""})
            if finished.is_set():
                return

    assert at_once(back_up, keep_landing)[0].returncode == 0
    assert file.stat().st_mode & 0o077 == 0
    assert "empty home" in orchestrata("restore", file).stderr
    assert orchestrata("restore", file, **elsewhere(tmp_path)).returncode == 0

    assert orchestrata("verify", **elsewhere(tmp_path)).returncode == 0
    with Server(**elsewhere(tmp_path)) as restored:
        client = Client(restored.url, world.reviewer.token, "app")
        assert client.promote(waiting.id, 1)["state"] == "promoted"
        assert client.state("big")["value"] == 2**70


def test_a_damaged_backup_leaves_the_home_empty_and_other_files_are_not_overwritten(
    world, tmp_path
):
    file, notes = tmp_path / "backup.zip", tmp_path / "notes"
    notes.write_text("Mine")
    assert orchestrata("backup", notes).returncode == 1
    orchestrata("backup", file)
    whole = file.read_bytes()
    at = whole.index(b"tables/orchestrata_event.jsonl") + 80
    file.write_bytes(whole[:at] + b"damage" + whole[at + 6 :])

    assert "not a whole" in orchestrata("restore", file, **elsewhere(tmp_path)).stderr

    file.write_bytes(whole)
    assert orchestrata("restore", file, **elsewhere(tmp_path)).returncode == 0
    assert notes.read_text() == "Mine"


def test_a_shallow_import_restores_whole(world, tmp_path):
    world.source.commit({"newer": ""})
    world.source.git("clone", "--depth=1", world.source.path.as_uri(), str(tmp_path / "shallow"))
    assert orchestrata("repo", "add", "short", tmp_path / "shallow").returncode == 0

    orchestrata("backup", tmp_path / "backup.zip")
    orchestrata("restore", tmp_path / "backup.zip", **elsewhere(tmp_path))

    done = orchestrata("verify", **elsewhere(tmp_path))
    assert done.returncode == 0, done.stdout
    assert Clone(tmp_path / "restored/repositories/short.git").git("log", "--format=%s") == "Work"


def test_a_backup_of_a_rewound_trunk_keeps_the_commits_that_it_lost(
    live_server, transactional_db, home, tmp_path
):
    world = World(tmp_path, live_server.url, in_process=True)
    landed = world.land({"a": ""})
    world.hosted.git("update-ref", f"refs/heads/{TRUNK}", f"{TRUNK}~")

    orchestrata("backup", tmp_path / "backup.zip")
    orchestrata("restore", tmp_path / "backup.zip", **elsewhere(tmp_path))

    assert "a" in Clone(tmp_path / "restored/repositories/app.git").files(landed.commit)


def test_a_backup_names_and_skips_commits_that_an_operator_has_purged(
    live_server, transactional_db, home, tmp_path
):
    world = World(tmp_path, live_server.url, in_process=True)
    purged = world.land({"a": ""}).commit
    assert "Skipped" not in orchestrata("backup", tmp_path / "backup.zip").stdout
    world.hosted.git("update-ref", f"refs/heads/{TRUNK}", f"{TRUNK}~")
    world.hosted.git("reflog", "expire", "--expire=now", "--all")
    world.hosted.git("gc", "--prune=now")

    done = orchestrata("backup", tmp_path / "backup.zip")
    reply = json.loads(orchestrata("backup", tmp_path / "backup.zip", "--json").stdout)

    assert (done.returncode, reply["skipped"]) == (0, {"app": [purged]})
    assert f"Skipped commit {purged} of app" in done.stdout


def test_housekeeping_drops_no_revision(world):
    branch = world.builder.offer({"a": "first"})
    world.builder.push(branch, {"a": "second"}, on=TRUNK)
    world.builder.abandon(branch)

    housekeeping.tidy(world.repository)

    assert not list(world.hosted.path.glob("objects/??/*"))
    assert world.hosted.git("show", f"refs/orchestrata/revisions/{branch.id}/1:a") == "first"
    assert world.land({"b": ""}).state == "promoted"


def test_the_deployment_checks_are_clean_behind_tls(home):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    variables = {
        "ORCHESTRATA_URL": "https://gate.example",
        "DJANGO_SETTINGS_MODULE": "orchestrata.settings",
    }

    assert "no issues (0 silenced)" in subprocess.check_output(
        command, env=os.environ | variables, text=True
    )
