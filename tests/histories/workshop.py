"""One work tree in which every agent of a history edits, merges, re-bases and squashes."""

import re
from contextlib import suppress

from tests.clones import Clone, GitFailed

WORDS = ["amber", "birch", "cedar", "delta", "fjord", "grove", "inlet", "knoll", "marsh", "oasis"]
CONFLICT = re.compile(r"^<{7}.*?\n(.*?)^\|{7}.*?\n(.*?)^={7}\n(.*?)^>{7}.*?\n", re.M | re.S)


class Workshop:
    def __init__(self, folder, chance):
        self.clone, self.chance, self.count = Clone.init(folder), chance, 0
        self.git = self.clone.git
        # The lines that the work at hand has removed, which resolving a conflict must not keep.
        self.unwanted = set()
        self.git("config", "merge.conflictStyle", "diff3")
        self.git("config", "core.editor", "true")

    def new_line(self, like=None):
        """An edited line keeps some of its words, as a real one does."""
        self.count += 1
        words = self.chance.sample(WORDS, 2)
        return f"{like.split()[0] if like else words[0]} {words[1]} = {self.count}"

    def new_file(self, length):
        self.count += 1
        return f"f{self.count}.txt", [self.new_line() for _ in range(length)]

    def files(self):
        return {each.name: each.read_text().splitlines() for each in self.clone.path.glob("*.txt")}

    def lines_in(self, commit):
        with suppress(GitFailed):
            return set(self.git("grep", "-h", "", commit).splitlines())
        return set()

    def has_a_line_twice(self, commit):
        with suppress(GitFailed):
            lines = self.git("grep", "-h", "", commit).splitlines()
            return len(set(lines)) < len(lines)
        return False

    def commit(self, files):
        """A file that is left with no lines is deleted."""
        text = {name: "".join(f"{e}\n" for e in lines) or None for name, lines in files.items()}
        return self.clone.commit(text, f"Work {self.count}")

    def go_to(self, commit):
        self.git("checkout", "--quiet", "--force", "--detach", commit)

    def change_something(self, own_lines):
        """Commits one random change. Gives the lines that it added and those that it removed."""
        files = self.files()
        kinds = ["insert"] * 5 + ["edit"] * 4 + ["delete"] * 2 + ["create", "create", "rename"]
        kind = self.chance.choice([*kinds, *["withdraw"] * 2 * bool(own_lines)])
        if kind == "create" or not files:
            name, lines = self.new_file(self.chance.randint(1, 3))
            self.commit({name: lines})
            return lines, []
        mine = [(n, line) for n in sorted(files) for line in files[n] if line in own_lines]
        name = self.chance.choice(sorted(files))
        if kind == "rename":
            self.commit({name: [], self.new_file(0)[0]: files[name]})
            return [], []
        at = self.chance.randrange(len(files[name]) + (kind == "insert"))
        if kind == "withdraw" and mine:
            name, line = self.chance.choice(mine)
            at = files[name].index(line)
        lines = files[name]
        removed = [] if kind == "insert" else [lines[at]]
        added = [self.new_line(*removed)] if kind in ("insert", "edit") else []
        self.commit({name: [*lines[:at], *added, *lines[at + len(removed) :]]})
        return added, removed

    def merge(self, trunk):
        """Says whether that worked. Conflicts over lines are resolved by keeping both changes."""
        try:
            self.git("merge", "--no-edit", trunk)
        except GitFailed:
            if not self._resolve():
                self.git("merge", "--abort")
                return False
            self.git("commit", "--no-edit")
        return True

    def rebase(self, trunk):
        command = ("rebase", trunk)
        while True:
            try:
                self.git(*command)
                return True
            except GitFailed:
                if not self._resolve():
                    self.git("rebase", "--abort")
                    return False
                command = ("rebase", "--continue")

    def squash(self, onto):
        self.count += 1
        self.go_to(self.git("commit-tree", "HEAD^{tree}", "-p", onto, "-m", f"Squash {self.count}"))

    def merge_ours(self, trunk):
        self.git("merge", "--no-edit", "--strategy", "ours", trunk)

    def keep_a_file(self, trunk):
        """Merges trunk, and then saves an old copy of one file over the result."""
        old = self.files()
        if self.merge(trunk) and (both := sorted(old.keys() & self.files().keys())):
            name = self.chance.choice(both)
            self.commit({name: old[name]})

    def merges_cleanly(self, trunk):
        with suppress(GitFailed):
            return bool(self.git("merge-tree", "--write-tree", trunk, "HEAD"))
        return False

    def _resolve(self):
        conflicts = [each for each in self.git("status", "--short").splitlines() if each[1] != " "]
        unmerged = [each for each in conflicts if "U" in each[:2] or each[:2] in ("AA", "DD")]
        if not unmerged or any(not each.startswith("UU") for each in unmerged):
            return False
        for each in unmerged:
            file = self.clone.path / each[3:]
            text = CONFLICT.sub(self._both_changes, file.read_text())
            lines = text.splitlines()
            if not lines or len(set(lines)) < len(lines) or any(" = " not in e for e in lines):
                return False
            file.write_text(text)
        self.git("add", "--all")
        return True

    def _both_changes(self, conflict):
        ours, base, theirs = (side.splitlines() for side in conflict.groups())
        kept = (e for e in [*ours, *theirs] if e not in base or (e in ours and e in theirs))
        return "".join(f"{line}\n" for line in dict.fromkeys(kept) if line not in self.unwanted)
