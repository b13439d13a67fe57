"""An agent's git clone: starting a branch in it, finding that branch again, and pushing it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from orchestrata.client.api import LIVE, Client
from orchestrata.client.errors import local_error
from orchestrata.client.replies import Branch

# Git asks this for the password, so the token is in no URL, argument, file or log.
_HELPER = (
    '!f() { test "$1" = get && printf "username=agent\\npassword=%s\\n" "$ORCHESTRATA_TOKEN"; }; f'
)
_BRANCH_REF = re.compile(r"refs/heads/orchestrata/([0-9]+)")
_REFUSAL = re.compile(r"Refused: \[(\w+)\] (.*)")


@dataclass(frozen=True)
class Clone:
    client: Client
    folder: Path = Path()

    def create(self, destination: Path) -> None:
        # The empty value turns off the user's other helpers, which would store the token.
        helpers = ("-c", f"{self._helper_key}=", "-c", f"{self._helper_key}={_HELPER}")
        self._git("clone", "--quiet", *helpers, "--", self.client.git_url, str(destination))

    def require_exists(self) -> None:
        if self._read("rev-parse", "--is-inside-work-tree") != "true":
            hint = "Run `orchestrata clone`, and work in the folder that it makes."
            raise local_error("no_clone", f"{self.folder.resolve()} is not in a git clone.", hint)

    def check_out(self, branch: Branch) -> None:
        """From its head if it has one, and otherwise from trunk."""
        remote, trunk = self._connect(), self.client.repository()["trunk"]
        name = branch["ref"].removeprefix("refs/heads/")
        wanted = [trunk, name] if branch["head"] else [trunk]
        tracking = [f"+refs/heads/{each}:refs/remotes/{remote}/{each}" for each in wanted]
        self._git("fetch", "--quiet", remote, *tracking)
        if self._read("rev-parse", "--verify", "--quiet", branch["ref"]):
            self._git("switch", "--quiet", name)
        else:
            start = f"refs/remotes/{remote}/{wanted[-1]}"
            self._git("switch", "--quiet", "--no-track", "--create", name, start)
        self._git("config", f"branch.{name}.remote", remote)
        self._git("config", f"branch.{name}.merge", branch["ref"])

    def current_branch(self) -> int | None:
        return self._branch_behind(self._read("branch", "--show-current"))

    def from_root(self, path: str) -> str:
        """A full path into this clone, as the gate names it. Any other is left as it is."""
        root = self._read("rev-parse", "--show-toplevel") if path.startswith("/") else ""
        return path.removeprefix(root) or "/" if f"{path}/".startswith(f"{root}/") else path

    def push(self, branch_id: int, *, allow_dirty: bool = False) -> str | None:
        """If this is not a clone on that branch, gives a sentence that says so instead."""
        if not self.folder.is_dir():
            self.require_exists()
        branch = self.client.branch(branch_id)
        if branch["state"] not in LIVE:
            return None
        if self.current_branch() != branch_id:
            self._require_nothing_unpushed(branch)
            return f"Nothing was pushed, as {self.folder.resolve()} is not a clone on #{branch_id}."
        if not allow_dirty and (dirty := self._git("status", "--porcelain").splitlines()):
            names = ", ".join(line[2:].strip() for line in dirty[:5])
            hint = "Commit or ignore them, or pass --allow-dirty to propose without them."
            raise local_error("uncommitted", f"These changes are not committed: {names}.", hint)
        if self._git("rev-parse", "HEAD") != branch["head"]:
            # A re-base needs force, but must not erase what a human has pushed meanwhile.
            careful = ("--force-with-lease", "--force-if-includes", "--no-follow-tags")
            name = self._git("symbolic-ref", "HEAD")
            self._git("push", "--quiet", *careful, self._connect(), f"{name}:{branch['ref']}")
        return None

    def _branch_behind(self, name: str) -> int | None:
        remote = self._read("config", f"branch.{name}.remote")
        # Another repository's clone may have a branch of the same number.
        if remote and self._address(remote) != self.client.git_url:
            return None
        refs = (self._read("config", f"branch.{name}.merge"), f"refs/heads/{name}")
        return next((int(found[1]) for ref in refs if (found := _BRANCH_REF.fullmatch(ref))), None)

    def _require_nothing_unpushed(self, branch: Branch) -> None:
        """Proposing would otherwise send older commits to review than its author means to."""
        name, head = branch["ref"].removeprefix("refs/heads/"), branch["head"]
        tips = [branch["ref"]] if self._branch_behind(name) == branch["id"] else []
        if head and not self.current_branch() and self._read("merge-base", head, "HEAD") == head:
            tips.append("HEAD")
        pushed = (*(f"--remotes={each}" for each in self._our_remotes()), *filter(None, [head]))
        if tips and self._read("rev-list", "-1", "--ignore-missing", *tips, "--not", *pushed):
            detail = f"This clone has unpushed commits for #{branch['id']}, but is not on {name}."
            hint = f"Run `orchestrata checkout {branch['id']}`, merge any side branch, and propose."
            raise local_error("unpushed", detail, hint)

    @property
    def _helper_key(self) -> str:
        return f"credential.{self.client.url}.helper"

    def _connect(self) -> str:
        """The remote for the server, made if need be, and set up so that plain git works too."""
        self._git("config", "--replace-all", self._helper_key, "")
        self._git("config", "--add", self._helper_key, _HELPER)
        if known := self._our_remotes():
            return known[0]
        verb = "set-url" if self._address("orchestrata") else "add"
        self._git("remote", verb, "orchestrata", self.client.git_url)
        return "orchestrata"

    def _our_remotes(self) -> list[str]:
        remotes = self._read("remote").split()
        return [each for each in remotes if self._address(each) == self.client.git_url]

    def _address(self, remote: str) -> str:
        return re.sub(r"(?<=://)[^/]*@", "", self._read("config", f"remote.{remote}.url"))

    def _read(self, *arguments: str) -> str:
        return self._run(arguments).stdout.strip()

    def _git(self, *arguments: str) -> str:
        done = self._run(arguments)
        if refused := _REFUSAL.search(done.stderr):
            raise local_error(refused[1], refused[2].strip())
        if done.returncode:
            said = " ".join(
                line for line in done.stderr.splitlines() if not line.startswith("hint:")
            )
            hint = "Someone else has pushed to it. Run `git pull`." if "[rejected]" in said else ""
            raise local_error("git_failed", f"git {arguments[0]} failed: {said}", hint)
        return done.stdout.rstrip()

    def _run(self, arguments: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
        ours = {"ORCHESTRATA_TOKEN": self.client.token, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        try:
            return subprocess.run(
                ["git", "-C", str(self.folder), *arguments],
                env=os.environ | ours,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except FileNotFoundError as error:
            raise local_error(
                "git_failed", "There is no git on the PATH.", "Install it."
            ) from error
