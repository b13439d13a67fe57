"""What commit 6715327 is made to store. `make.py` runs this file inside that commit's tree.

The imports name that commit's modules, so renames in the current code do not apply here.
"""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.db import connection
from orchestrata.rules.identity import Kind, Role

import orchestrata
from orchestrata.actions import backup, identities, repositories
from orchestrata.actions.steps import intents
from orchestrata.git import upstream
from orchestrata.models import (
    Branch,
    CheckRun,
    Credential,
    Event,
    EventKind,
    Identity,
    Intent,
    Repository,
    Task,
)
from orchestrata.rules.checks import Check
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.states import BranchState, TaskState
from tests.clones import Clone, GitFailed
from tests.processes import environment
from tests.world import FLAG_ON, Player, World, lines

FIXTURES = Path(os.environ["FIXTURES"])
# Events hold a repository's source. Git maps this address to a scratch folder.
SOURCES = "file:///sources/"
FAR_OFF = datetime(2999, 1, 1, tzinfo=UTC)


class Actor(Player):
    """A player who works on whichever repository the story has reached."""

    def request(self, method, path, **options):
        url = f"{self.world.url}/api/v1/repos/{self.world.name}{path}"
        return self.http.request(method, url, **options)

    @property
    def remote(self):
        return super().remote.replace("/app.git", f"/{self.world.name}.git")


class Story(World):
    def __init__(self, folder, url):
        self.folder, self.url, self.in_process = folder, url, True
        self.counter, self.ids = iter(range(1, 1000)), {}
        self.source = Clone.init(folder / "source")
        self.source.commit({"README.md": "# App\n", "src/app.py": lines()})
        self.builder, self.tester = self.join("builder"), self.join("tester")
        self.ci = self.join("ci", Kind.AGENT, Role.CHECKER)
        self.reviewer = self.join("reviewer", Kind.HUMAN)

    def join(self, name, kind=Kind.AGENT, *roles):
        identity = identities.add_identity(None, name, kind, roles=roles).identity
        token = f"orc_fixture_{name}"
        identity.credentials.all().delete()
        identity.credentials.create(kind="token", digest=Credential.digest_of(token))
        return Actor(self, identities.Issued(identity, token))

    def host(self, name, *, upstream=False):
        self.source.git("clone", "--bare", ".", str(self.folder / f"{name}.git"))
        added = repositories.add_repository(None, name, f"{SOURCES}{name}.git", upstream=upstream)
        self.name, self.hosted = name, Clone(added.git.path)

    @property
    def repository(self):
        return Repository.objects.get(name=self.name)

    def note(self, **rows):
        self.ids |= {name: row.id for name, row in rows.items()}

    def pass_checks(self):
        for run in self.ci.get("/checks")["items"]:
            self.ci.post(f"/checks/{run.id}", passed=True, log="Fine")


class Crash(Exception):
    pass


def crash(*_, **__):
    raise Crash


@contextmanager
def crashing_before_the_bookkeeping(kind):
    # A player asserts on the server's error page. The story checks later that the intent is open.
    with pytest.MonkeyPatch.context() as patch, suppress(Crash, AssertionError, GitFailed):
        patch.setitem(intents._FINISH, kind, crash)
        yield


def work_in_every_state(story):
    builder, tester, reviewer = story.builder, story.tester, story.reviewer
    story.host("app")
    provider = story.land({"flag.txt": "on\n"}, {"feature.flag": True, "big": 2**70})
    promoted = story.land({"promoted.txt": "é\n"}, {"k": 1}, requirement="Café ☕ “quoted”")
    rolled_back = story.land({"wrong.txt": "wrong\n"})
    reviewer.rollback(rolled_back)
    abandoned = builder.start({"abandoned.txt": ""})
    builder.abandon(abandoned)
    cancelled = reviewer.dispatch()
    reviewer.post(f"/tasks/{cancelled.id}/cancel", reason="Not needed.")
    _, done, failed = reviewer.fan_out("done", "failed", policy="partial_coverage", quorum=1)
    builder.report(done, {"done/x": ""})
    builder.call(failed, "fail", error="Out of ideas")
    sent_back = builder.offer({"sent_back.txt": "A line that a human did not want at all\n"})
    reviewer.request_changes(sent_back)
    working = builder.start({"working.txt": "begun\n"})
    proposed = builder.offer({"proposed.txt": "waiting\n"}, {"n": 2})
    story.refused(builder.promote, proposed)
    blocked = tester.offer({"blocked.txt": ""}, requires=[{"state": "absent", "equals": 1}])
    approved = tester.pin(tester.offer({"approved.txt": ""}, flags=["Drops a table"]), on=proposed)
    flag = [each.accept for each in approved.blockers if each.accept]
    assert reviewer.promote(approved, accept=flag, reason="It is empty.").state == "approved"
    landing = builder.offer({"landing.txt": ""}, requires=[FLAG_ON])
    story.note(
        provider=provider,
        promoted=promoted,
        rolled_back=rolled_back,
        sent_back=sent_back,
        working=working,
        proposed=proposed,
        blocked=blocked,
        approved=approved,
        landing=landing,
    )
    story.settle()
    with crashing_before_the_bookkeeping("promotion"):
        reviewer.promote(landing)


def checks_passed_and_awaited(story):
    story.host("checked")
    story.configure(checks=[{"name": "ci", "timeout": 600}])
    passed = story.builder.offer({"passed.txt": ""})
    story.pass_checks()
    story.settle()
    story.note(passed=passed)
    story.host("queued")
    leaving = story.land({"leaving.txt": ""})
    story.configure(checks=[{"name": "ci"}])
    story.reviewer.rollback(leaving)
    story.note(leaving=leaving)


def open_intents(story):
    story.host("undoing")
    undone = story.land({"undone.txt": ""})
    with crashing_before_the_bookkeeping("rollback"):
        story.reviewer.rollback(undone)

    story.host("pushing")
    pushed = story.builder.start()
    with crashing_before_the_bookkeeping("push"):
        story.builder.push(pushed, {"pushed.txt": ""})

    story.host("following", upstream=True)
    story.upstream = Clone(story.folder / "following.git")
    story.push_upstream({"outside.txt": ""})
    with crashing_before_the_bookkeeping("outside"):
        story.poll()

    # Making a backup finishes every intent but one that awaits its upstream.
    story.host("sending", upstream=True)
    story.land(state={"feature.flag": True})
    sent = story.builder.offer({"sent.txt": ""}, requires=[FLAG_ON])
    with pytest.MonkeyPatch.context() as patch, suppress(AssertionError):
        patch.setattr(upstream, "push", crash)
        story.reviewer.promote(sent)
    story.note(undone=undone, pushed=pushed, sent=sent)


def stored_forms(story):
    """Inputs, each with what this commit stores or computes for it."""
    events = [
        {"at": "2026-01-02T03:04:05+00:00", "kind": "identity.added", "summary": "Added."},
        {
            "at": "2026-01-02T03:04:05.000678+00:00",
            "kind": "promotion.refused",
            "code": "stale",
            "actor": "Builder",
            "task_id": 3,
            "branch_id": 4,
            "summary": 'Café ☕ "no"\n',
            "data": {"z": [1, 2.5, None], "a": {"é": True, "b": 2**70}},
        },
    ]
    checks = [
        {"name": "ci"},
        {
            "name": "tésts",
            "run": "pytest\n",
            "timeout": 5,
            "memory_mb": 64,
            "binds": ["/b", "/a"],
            "network": True,
        },
    ]
    refusals = [
        Refusal(Code.HALTED, "Detail.", "Hint."),
        Refusal(Code.FLAGGED, "Détail.", "Hint.", (1, 2), (3,), ("a", "b"), "flagged:0", True),
    ]

    def link(given):
        actor = Identity(pk=7, name=given["actor"]) if "actor" in given else None
        event = Event(**given | {"at": datetime.fromisoformat(given["at"]), "actor": actor})
        return event.linked_to("previous")

    return {
        "branches": story.ids,
        "codes": list(Code),
        "event_kinds": list(EventKind),
        "events": [{"given": each, "link": link(each)} for each in events],
        "checks": [
            {"given": each, "stored": asdict(Check(**each)), "digest": Check(**each).digest}
            for each in checks
        ],
        "refusals": [each.as_json() for each in refusals],
        "accept_token": accept_token(Code.UNDOES_PROMOTION, 4, 2, ("é.py", "b")),
        "intents": list(Intent.objects.values("kind", "steps")),
    }


def dump_database(folder):
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(folder / "orchestrata.sqlite3")) as copy:
            connection.connection.backup(copy)
        return folder / "orchestrata.sqlite3"
    options = ["--inserts", "--no-owner", "--no-privileges", environment()["DATABASE_URL"]]
    dump = subprocess.check_output(["pg_dump", *options], text=True).splitlines(keepends=True)
    # Lines that begin with a backslash are for psql, and older servers lack some of the settings.
    kept = (line for line in dump if not line.startswith(("\\", "SET transaction_timeout")))
    (folder / "database.sql").write_text("".join(kept))
    return folder / "database.sql"


def require_anonymous(content, story):
    for path in (story.folder, Path.cwd(), sys.prefix, FIXTURES):
        assert os.fsencode(path) not in content


def pack(name, members, story):
    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    def write(archive):
        for inside, path in members.items():
            archive.add(path, inside, filter=anonymous)

    with tarfile.open(fileobj=(plain := io.BytesIO()), mode="w") as archive:
        write(archive)
    require_anonymous(plain.getvalue(), story)
    with tarfile.open(FIXTURES / name, "w:xz") as archive:
        write(archive)


def test_story(live_server, transactional_db, home, tmp_path, monkeypatch):
    assert Path(orchestrata.__file__).is_relative_to(Path.cwd())
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".gitconfig").write_text(
        f'[url "{tmp_path}/"]\ninsteadOf = {SOURCES}\n[init]\ntemplateDir =\n'
    )
    home.replace_secret_key("This key is part of a test fixture, and protects nothing.")
    story = Story(tmp_path, live_server.url)

    work_in_every_state(story)
    checks_passed_and_awaited(story)
    open_intents(story)

    # The fixtures must mean the same on whatever day they are opened.
    Branch.objects.update(lease_expires_at=FAR_OFF)
    CheckRun.objects.update(deadline=FAR_OFF)
    Repository.objects.update(upstream_read_at=None)
    assert set(Branch.objects.values_list("state", flat=True)) == set(BranchState)
    assert set(Task.objects.values_list("state", flat=True)) == set(TaskState)
    assert set(Intent.objects.values_list("kind", flat=True)) == set(Intent.Kind)

    database = dump_database(tmp_path)
    members = {
        database.name: database,
        **{name: home.path / name for name in ("repositories", "secret-key")},
    }
    pack(f"home-{connection.vendor}.tar.xz", members, story)
    if connection.vendor == "sqlite":
        forms = json.dumps(stored_forms(story), indent=2, ensure_ascii=False)
        (FIXTURES / "forms.json").write_text(f"{forms}\n")
        backup.back_up(FIXTURES / "backup.zip")
        with ZipFile(FIXTURES / "backup.zip") as archive:
            require_anonymous(b"".join(map(archive.read, archive.namelist())), story)
