"""What commands print: sentences for people, JSON for programs."""

import json
import sys
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class CommandError(Exception):
    exit_status = 1

    def show(self, *, as_json: bool) -> None:
        if as_json:
            print(json.dumps({"code": "error", "detail": str(self)}))
        print(f"Error: {' '.join(str(self).split())}", file=sys.stderr)


def emit(as_json: bool, data: Any, *lines: str) -> None:
    print(json.dumps(data) if as_json else "\n".join(lines), flush=True)


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
