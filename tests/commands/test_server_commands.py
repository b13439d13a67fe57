import json
import socket
import stat
import subprocess
from importlib.metadata import version

import httpx
import pytest

from orchestrata.actions.imports import add_repository
from orchestrata.models import Identity, Repository
from tests.clones import Clone
from tests.processes import COMMAND, Server, environment, orchestrata

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("transactional_db", "home")]


@pytest.fixture
def source(tmp_path):
    source = Clone.init(tmp_path / "my source")
    source.commit({"a.txt": "committed\n"})
    return source


def succeeds(*arguments, **extra):
    done = orchestrata(*arguments, "--json", **extra)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def fails(*arguments, **extra):
    done = orchestrata(*arguments, **extra)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


def test_a_source_with_unsaved_edits_is_never_touched(world):
    (world.source.path / "README.md").write_text("staged")
    world.source.git("add", "README.md")
    (world.source.path / "README.md").write_text("unsaved")

    def snapshot():
        return {file: file.read_bytes() for file in world.source.path.rglob("*") if file.is_file()}

    before = snapshot()
    succeeds("repo", "add", "again", world.source.path)
    world.land({"README.md": "# Landed\n"})

    assert snapshot() == before


def test_repo_add_takes_the_sources_trunk_or_a_named_one(source):
    source.git("branch", "release/2")

    assert succeeds("repo", "add", "a", ".", cwd=source.path)["trunk"] == "mainline"
    assert succeeds("repo", "add", "b", source.path, "--trunk", "release/2")["trunk"] == "release/2"


def test_a_bad_source_is_one_line_and_leaves_nothing(source, tmp_path, home):
    empty = Clone.init(tmp_path / "empty")

    assert "as a git repository" in fails("repo", "add", "a", tmp_path)
    assert "has no commits" in fails("repo", "add", "a", empty.path)
    assert "Name one of mainline" in fails("repo", "add", "a", source.path, "--trunk", "main")
    assert "not a usable name" in fails("repo", "add", "../a", source.path)
    assert not Repository.objects.exists()
    assert list((home.path / "repositories").iterdir()) == []


def test_repo_set_takes_json_and_says_what_is_wrong(source):
    add_repository(None, "a", str(source.path))

    assert succeeds("repo", "set", "a", "human_paths", '["./db/"]')["human_paths"] == ["db/"]
    assert "must be JSON" in fails("repo", "set", "a", "human_paths", "db/")
    assert "whole number" in fails("repo", "set", "a", "lease_seconds", "-5")
    assert "is not a setting" in fails("repo", "set", "a", "colour", "1")
    assert "no repository 'b'" in fails("repo", "set", "b", "lease_seconds", "5")


def test_repo_set_counts_matches_and_questions_a_slip(source):
    source.commit({"deploy/prod.yml": ""})
    repository = add_repository(None, "a", str(source.path))
    command = ("repo", "set", "a", "human_paths")

    assert "Did you mean deploy/?" in fails(*command, '["depoly/"]')
    printed = orchestrata(*command, '["deploy/, *.sql"]').stdout
    assert "deploy/ matches 1 file.\n*.sql matches no file yet." in printed
    succeeds(*command, '["deploys/"]', "--as-typed")
    succeeds(*command, '["deploys/", "a.txt"]')

    repository.reload()
    assert repository.human_paths == ["deploys/", "a.txt"]


def test_an_agent_gets_a_token_and_a_human_a_link():
    agent = succeeds("identity", "add", "bot", "--kind", "agent", "--role", "reviewer")
    human = succeeds("identity", "add", "dev", "--kind", "human")

    assert (agent["token"][:4], agent["login_url"], human["token"]) == ("orc_", None, None)
    assert human["login_url"].startswith("http://127.0.0.1:8000/sign-in/")
    assert [each.roles for each in Identity.objects.all()] == [["reviewer"], ["author", "reviewer"]]


def test_an_identity_is_renamed_and_its_old_name_stays_taken():
    succeeds("identity", "add", "dve", "--kind", "human")

    assert succeeds("identity", "rename", "dve", "dev") == {"name": "dev"}

    assert "knows another identity" in fails("identity", "add", "dve", "--kind", "agent")


def test_bad_identities_are_one_line_each():
    succeeds("identity", "add", "dev", "--kind", "human")

    assert "already an identity" in fails("identity", "add", "DEV", "--kind", "agent")
    assert "Only a human" in fails("identity", "add", "a", "--kind", "agent", "--role", "operator")
    assert "is a human" in fails("identity", "add", "a", "--kind", "agent", "--principal", "dev")
    assert "no identity 'ghost'" in fails("identity", "login", "ghost")
    assert Identity.objects.count() == 1


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_busy_port_is_one_line_and_creates_no_operator(command):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "already in use" in fails(command, "--port", busy.getsockname()[1])
    assert not Identity.objects.exists()


def test_an_unusable_database_url_is_one_line():
    assert "DATABASE_URL" in fails("repo", "list", DATABASE_URL="nonsense")


def test_the_first_start_invites_an_operator_and_sigterm_stops_it_cleanly():
    with Server() as server:
        with httpx.Client(follow_redirects=True) as browser:
            asked = browser.get(server.announcement["login_url"])
            inbox = browser.post(asked.url, headers={"X-CSRFToken": asked.cookies["csrftoken"]})
        assert (inbox.status_code, "admin" in inbox.text) == (200, True)
        assert httpx.get(server.announcement["login_url"]).status_code == 403
        assert server.stop() == 0
    with Server() as server:
        assert server.announcement["login_url"] is None


def test_a_new_home_is_private_and_migrated_once_by_racing_commands(tmp_path):
    home = tmp_path / "new" / "home"
    env = environment(ORCHESTRATA_HOME=str(home), DATABASE_URL="")
    commands = ([*COMMAND, "identity", "add", name, "--kind=agent"] for name in "abc")

    racers = [subprocess.Popen(each, env=env, stdout=subprocess.DEVNULL) for each in commands]

    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [home, *home.rglob("*")]} == {0}


@pytest.mark.parametrize(
    ("name", "value"), [("LOG_LEVEL", "verbose"), ("CHECK_SLOTS", "two"), ("URL", "gate.example")]
)
def test_a_bad_variable_is_named_in_one_line(name, value):
    assert f"ORCHESTRATA_{name}" in fails("repo", "list", **{f"ORCHESTRATA_{name}": value})


def test_a_path_on_disk_is_not_taken_for_one_to_guard(source):
    succeeds("repo", "add", "app", source.path)

    assert "root" in fails("repo", "set", "app", "human_paths", f'["{source.path}/config"]')


def test_an_unused_home_is_not_backed_up(tmp_path):
    assert "ORCHESTRATA_HOME" in fails("backup", tmp_path / "gate.zip")
    assert not (tmp_path / "gate.zip").exists()


def test_the_version_is_printed():
    assert orchestrata("--version").stdout.strip() == version("orchestrata")
