"""Real git, as an agent would use it."""

import os
import subprocess
import time
from pathlib import Path

TRUNK = "mainline"
TRUNK_REF = f"refs/heads/{TRUNK}"
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_AUTHOR_NAME": "Anyone",
    "GIT_AUTHOR_EMAIL": "anyone@example.invalid",
    "GIT_COMMITTER_NAME": "Anyone",
    "GIT_COMMITTER_EMAIL": "anyone@example.invalid",
}


class GitFailed(Exception):
    pass


class Clone:
    def __init__(self, path: Path):
        self.path = path

    @classmethod
    def init(cls, path, *options):
        path.mkdir(parents=True)
        clone = cls(path)
        clone.git("init", f"--initial-branch={TRUNK}", *options)
        return clone

    def raw(self, *arguments, feed=None):
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=ENVIRONMENT, input=feed, capture_output=True
        )
        if done.returncode:
            raise GitFailed(done.stderr.decode(errors="replace"))
        return done.stdout

    def git(self, *arguments):
        return self.raw(*arguments).decode().strip()

    def commit(self, files, message="Work"):
        """Commits the files and returns the commit. Content is text, bytes, or None to delete."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def import_commits(self, commits):
        """Makes many commits in one process. Each is a ref, a parent or None, and its files."""

        def data(text):
            return f"data {len(text.encode())}\n{text}\n"

        first = int(time.time()) - len(commits)
        stream = "".join(
            f"commit {ref}\ncommitter Anyone <anyone@example.invalid> {first + number} +0000\n"
            + data("Work")
            + (f"from {parent}\n" if parent else "")
            + "".join(f"M 644 inline {path}\n{data(text)}" for path, text in files.items())
            for number, (ref, parent, files) in enumerate(commits)
        )
        self.raw("fast-import", "--quiet", "--date-format=raw", feed=stream.encode())

    def hook(self, name, script):
        (hook := self.path / "hooks" / name).parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)
        return hook

    def files(self, commit):
        names = self.raw("ls-tree", "-r", "-z", "--name-only", commit).split(b"\0")
        return {os.fsdecode(name) for name in names if name}
