"""Finding the bodies of private keys, in a file, a string literal, a log or a patch."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_MAX_KEY_LENGTH = 20_000
# Room for a key's own headers, such as `Proc-Type` and `Comment`.
_MAX_HEADERS_LENGTH = 300
_BEGIN = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|Private-Lines: \d")
_END = re.compile(r"END [A-Z0-9 ]{0,20}PRIVATE KEY|Private-MAC")
# An escaped line break is matched so that its letter is not taken for a part of the key.
_RUN = re.compile(r"\\[nr]|(?:^\+)?+([A-Za-z0-9+/]+=*)", re.MULTILINE)
# Key files have 64 or 70 characters on each line but the last.
_BARE_LINES = re.compile(
    r"(?:\n[-+]?[ \t]*+[A-Za-z0-9+/]{63,70}+={0,2}\r?(?=\n))++"
    r"(?:\n[-+]?[ \t]*+(?:[A-Za-z0-9+/=]{4})++\r?(?=\n))?"
)
# A key's last line and the gap after it, written backwards to be matched from the footer.
_LAST_LINE = re.compile(r"(?:[nr]\\|[\s\"',+-]){1,40}+(=*[A-Za-z0-9+/]{2,}[A-Za-z0-9/])")
_OTHER_BEGIN = re.compile(r"BEGIN [A-Z0-9 ]{1,30}-----[^-]{0,200}\Z")


def bodies(text: str) -> Iterator[list[Span]]:
    """Yields the pieces of each key that starts in the text. A header with no body is no key."""
    if "PRIVATE KEY" not in text and "Private-Lines" not in text:
        return
    headers = list(_BEGIN.finditer(text))
    limits = [*(header.start() for header in headers), len(text)][1:]
    for header, limit in zip(headers, limits, strict=True):
        if body := _body(text, header.end(), min(limit, header.end() + _MAX_KEY_LENGTH)):
            yield body


def fragments(text: str) -> Iterator[Span]:
    """Yields what may be a part of a key whose header is not in the text.

    Nothing tells such lines from other base64, so only the header of something else clears them.
    """
    for block in _BARE_LINES.finditer(f"\n{text}\n"):
        start, end = block.start(), block.end() - 1
        runs = _runs(text, start, end)
        is_public = _OTHER_BEGIN.search(text, max(start - 250, 0), start)
        if not is_public and any(_is_key_line(text[slice(*run)]) for run in runs):
            yield from runs
    for footer in _END.finditer(text) if "PRIVATE KEY" in text else ():
        end = footer.start()
        last = _LAST_LINE.match(text[max(end - 120, 0) : end][::-1])
        if last and (last[1].startswith("=") or _is_mixed(last[1])):
            yield end - last.end(1), end - last.start(1)


def _body(text: str, start: int, limit: int) -> list[Span]:
    footer = _END.search(text, start, limit)
    runs = _runs(text, start, footer.start() if footer else limit)
    full = [_is_key_line(text[slice(*run)]) for run in runs]
    if True not in full or runs[first := full.index(True)][0] - start > _MAX_HEADERS_LENGTH:
        return []
    if footer:
        # Code can stand between a header and a footer, and must stay readable. Only a key's last
        # line and a checksum are short.
        long = [at for at, (begin, end) in enumerate(runs) if at >= first and end - begin >= 40]
        tail = runs[long[-1] + 1 :]
        return [*(runs[at] for at in long), *(tail if len(tail) <= 2 else ())]
    return runs[first : [*full, False].index(False, first) + 1]


def _runs(text: str, start: int, end: int) -> list[Span]:
    found = _RUN.finditer(text, start, end)
    return [run.span(1) for run in found if run[1] and len(run[1]) > 2 and not run[1].isdigit()]


def _is_key_line(run: str) -> bool:
    return len(run) >= 40 and len(set(run)) >= 16 and _is_mixed(run)


def _is_mixed(run: str) -> bool:
    """Whether a run has capitals as random data does, unlike a word, a path or a checksum."""
    return 0.2 < sum(map(str.isupper, run)) / len(run) < 0.9 and run != run.upper()
