"""What commands print: sentences for people, JSON for programs."""

import json
import re
import sys
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Matches control characters, so that text from an agent cannot drive the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class CommandError(Exception):
    def show(self, *, as_json: bool) -> None:
        if as_json:
            print(json.dumps({"code": "error", "detail": str(self)}))
        note(f"Error: {' '.join(str(self).split())}")


def emit(as_json: bool, data: Any, *lines: str) -> None:
    print(json.dumps(data) if as_json else _inert("\n".join(lines)), flush=True)


def note(*lines: str) -> None:
    print(_inert("\n".join(lines)), file=sys.stderr, flush=True)


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0]).strip("'"), text)
