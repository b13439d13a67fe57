import subprocess

import pytest

from tests.clones import ENVIRONMENT
from tests.processes import COMMAND


@pytest.fixture
def environment_of(world):
    def of(player):
        server = {"ORCHESTRATA_URL": world.url, "ORCHESTRATA_REPO": "app"}
        return {**ENVIRONMENT, **server, "ORCHESTRATA_TOKEN": player.token}

    return of


@pytest.fixture
def run(environment_of, tmp_path):
    """Runs a client command as a player, in the clone if there is one. Gives what it printed."""

    def run(player, *arguments, status=0, **variables):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=environment_of(player) | variables,
            cwd=tmp_path / "app" if (tmp_path / "app").exists() else tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert player.token not in done.stdout + done.stderr
        return done.stdout if "--json" in arguments else done.stdout + done.stderr

    return run
