"""The fixtures that commit 6715327 wrote. `tests/backups/make.py` makes them."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "backups" / "6715327"
FORMS = json.loads((FIXTURES / "forms.json").read_text(encoding="utf-8"))
