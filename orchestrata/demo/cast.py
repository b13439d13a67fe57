"""The scripted identities. Each has a token and a clone, as a real agent would."""

import base64
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrata.client import Client
from orchestrata.demo import sample

Branch = dict[str, Any]
# Maps each path to the file's whole new content, or to a piece of text and its replacement.
Edits = Mapping[str, str | tuple[str, str]]


def git(folder: Path, *arguments: str, **config: str) -> None:
    settings = {"user.name": "demo", "user.email": "demo@orchestrata.invalid", **config}
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    env["GIT_CONFIG_COUNT"] = str(len(settings))
    for index, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    subprocess.run(["git", *arguments], cwd=folder, env=env, check=True, capture_output=True)


class Player:
    def __init__(self, name: str, url: str, token: str, clone: Path) -> None:
        self.name = name
        self.api = Client(url, token, sample.NAME)
        self._clone = clone
        self._remote = f"{url}/git/{sample.NAME}.git"
        self._header = f"Authorization: Basic {base64.b64encode(f':{token}'.encode()).decode()}"
        clone.mkdir()
        self._git("init")

    def dispatch(self, requirement: str, paths: Sequence[str] = (), **more: Any) -> Branch:
        branch: Branch = self.api.post("/tasks", requirement=requirement, paths=paths, **more)[
            "branch"
        ]
        return branch

    def push(self, branch: Branch, edits: Edits) -> None:
        """Commits the edits on top of today's trunk, and pushes the commit to the branch."""
        self._git("fetch", self._remote, "refs/heads/main")
        self._git("checkout", "--detach", "FETCH_HEAD")
        for path, edit in edits.items():
            file = self._clone / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(edit if isinstance(edit, str) else file.read_text().replace(*edit, 1))
        self._git("add", "--all")
        self._git("commit", "--message", f"Work on branch {branch['id']}")
        self._git("push", "--force", self._remote, f"HEAD:{branch['ref']}")

    def call(self, branch: Branch, verb: str, **body: Any) -> Branch:
        reply: Branch = self.api.post(f"/branches/{branch['id']}/{verb}", **body)
        return reply

    def offer(
        self,
        requirement: str,
        edits: Edits,
        state: Mapping[str, Any] | None = None,
        **proposal: Any,
    ) -> Branch:
        """Dispatches a task, pushes the edits, writes the state, and proposes the branch."""
        branch = self.dispatch(requirement, list(edits))
        self.push(branch, edits)
        for key, value in (state or {}).items():
            self.call(branch, "writes", key=key, value=value)
        return self.call(branch, "propose", **proposal)

    def promote(self, branch: Branch) -> Branch:
        return self.call(branch, "promote", revision=branch["revision"])

    def _git(self, *arguments: str) -> None:
        git(self._clone, *arguments, **{"http.extraHeader": self._header})


@dataclass(frozen=True)
class Cast:
    builder: Player
    fixer: Player
    scribe: Player
    maintainer: Player
