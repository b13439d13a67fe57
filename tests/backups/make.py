"""Makes the fixtures of the upgrade tests, by running a released commit's own code.

    DATABASE_URL=postgres://... python tests/backups/make.py 6715327

It unpacks that commit, and plays `tests/backups/COMMIT/story.py` in it once on each database.
It needs the full git history, `pg_dump`, and a PostgreSQL in which it may create a database.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BACKUPS = Path(__file__).resolve().parent


def make(commit: str, postgresql: str) -> None:
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", commit], cwd=BACKUPS.parent.parent)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        shutil.copy(BACKUPS / commit / "story.py", Path(release, "tests", "test_story.py"))
        for database in ("", postgresql):
            variables = {"DATABASE_URL": database, "FIXTURES": str(BACKUPS / commit)}
            command = [
                sys.executable,
                "-m",
                "pytest",
                "--quiet",
                "--tb=short",
                "tests/test_story.py",
            ]
            subprocess.run(command, cwd=release, env=os.environ | variables, check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("DATABASE_URL"):
        sys.exit(__doc__)
    make(sys.argv[1], os.environ["DATABASE_URL"])
