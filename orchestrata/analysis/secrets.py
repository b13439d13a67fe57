"""Finding secrets in a file, and hiding them in any text."""

from dataclasses import dataclass
from hashlib import sha256

from orchestrata.analysis import blobs, private_keys, provider_tokens
from orchestrata.git import diffs
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange, TreeEntry
from orchestrata.rules.concern_lists import Finding

HIDDEN = "[secret hidden]"
MAX_BINARY_BYTES = 1024**2

_memory = blobs.Memory(16_384)


@dataclass(frozen=True)
class Secret:
    """A secret's kind and place. `fingerprint` is an unsalted hash, and must not be stored."""

    name: str
    line: int
    fingerprint: str


def masked(text: str, *, is_whole_file: bool = False) -> str:
    """Returns the text with each secret replaced, and with as many lines as before.

    A comment or a log may quote a part of a key, so bare lines of base64 go too. In a whole file
    they stay: no concern would point at them, and they could be code that a reviewer must see.
    """
    spans = [(token.secret_start, token.end) for token in provider_tokens.find(text)]
    spans += [span for body in private_keys.bodies(text) for span in body]
    spans += () if is_whole_file else private_keys.fragments(text)
    pieces, shown_from = [], 0
    for start, end in sorted(spans):
        if start >= shown_from:
            pieces += [text[shown_from:start], HIDDEN]
        shown_from = max(shown_from, end)
    return "".join([*pieces, text[shown_from:]])


def added(git: GitRepository, changes: list[TreeChange]) -> list[Finding]:
    """Returns the secrets that a file gains, except those that another file loses."""
    after = {change.path: _in_blob(git, change.after) for change in changes}
    if not any(after.values()):
        return []
    before = {c.path: {each.fingerprint for each in _in_blob(git, c.before)} for c in changes}
    moved = {
        fingerprint
        for path, secrets in after.items()
        for fingerprint in before[path] - {secret.fingerprint for secret in secrets}
    }
    return [
        Finding.of_secret(path, secret.line, secret.name, secret.fingerprint)
        for path, secrets in after.items()
        for secret in secrets
        if secret.fingerprint not in before[path] and secret.fingerprint not in moved
    ]


def _in_blob(git: GitRepository, entry: TreeEntry) -> tuple[Secret, ...]:
    return _memory.recall(entry, lambda: _in_content(diffs.content(git, entry)))


def _in_content(content: bytes) -> tuple[Secret, ...]:
    if len(content) > MAX_BINARY_BYTES and "\0" in blobs.decoded(content[:8000]):
        return ()
    text = blobs.decoded(content)
    found = [(t.start, t.name, text[t.start : t.end]) for t in provider_tokens.find(text)]
    found += [
        (body[0][0], "a private key", "".join(text[slice(*span)] for span in body).replace("+", ""))
        for body in private_keys.bodies(text)
    ]
    secrets, line, counted_to = [], 1, 0
    for start, name, value in sorted(found):
        line, counted_to = line + text.count("\n", counted_to, start), start
        secrets.append(Secret(name, line, sha256(value.encode()).hexdigest()))
    return tuple(secrets)
