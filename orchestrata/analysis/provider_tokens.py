"""Finding the tokens that providers issue, by the patterns of `detect-secrets`.

Only the library's patterns are used. Its scanner has global settings, obeys pragmas that an agent
could write, and can send a token to its provider for verification.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module


@dataclass(frozen=True)
class Provider:
    """A kind of token. Every token of the kind has one of `markers`, which are quick to look for.

    `detector` names a class of the library, and `pattern` covers forms that the library lacks.
    """

    name: str
    markers: str
    detector: str = ""
    pattern: str = ""


PROVIDERS = (
    Provider(
        "a GitHub token",
        r"gh[pousr]_|github_pat_",
        "github_token.GitHubTokenDetector",
        r"github_pat_\w{82}",
    ),
    Provider("a GitLab token", r"gl[a-z]{2,5}-|GR1348941", "gitlab_token.GitLabTokenDetector"),
    Provider("an AWS access key", r"A(?:KIA|SIA|BIA|CCA|3T)", "aws.AWSKeyDetector"),
    Provider(
        "an AWS secret key",
        r"_access_key|_ACCESS_KEY|AccessKey",
        pattern=r"(?i:secret_?access_?key)\W{1,8}?(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+])",
    ),
    Provider("an Azure storage key", r"AccountKey=", "azure_storage_key.AzureStorageKeyDetector"),
    Provider("a Slack token", r"xox[abposr]-|hooks\.slack\.com", "slack.SlackDetector"),
    Provider("a Stripe key", r"_live_", "stripe.StripeDetector"),
    Provider("a SendGrid key", r"SG\.", "sendgrid.SendGridDetector"),
    Provider("a Square secret", r"sq0csp-", "square_oauth.SquareOAuthDetector"),
    Provider("a PyPI token", r"pypi-AgE", "pypi_token.PypiTokenDetector"),
    # The library's patterns for npm and OpenAI take quadratic time on a long line.
    Provider("an npm token", r"npm_", pattern=r"npm_[A-Za-z0-9]{36}"),
    Provider(
        "an OpenAI key",
        r"T3BlbkFJ",
        pattern=r"sk-(?:(?:proj|svcacct|admin)-[\w-]{48,}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})",
    ),
    Provider("an Anthropic key", r"sk-ant-", pattern=r"sk-ant-[a-z]{3,5}\d\d-[\w-]{80,}"),
    Provider("a Google key", r"AIza|GOCSPX-", pattern=r"AIza[\w-]{35}|GOCSPX-[\w-]{28}"),
    Provider("a Hugging Face token", r"hf_", pattern=r"hf_[A-Za-z]{34}(?![\w-])"),
)
# One branch for each marker, each starting with a literal, lets `re` skip ahead to those letters.
_ANY_MARKER = re.compile("|".join(provider.markers for provider in PROVIDERS))
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|placeholder|redacted|changeme|your[_-]|[_-](?:fake|test|token|here)\b"
    r"|abcdefg|1234567|(.)\1{6}",
    re.IGNORECASE,
)
# The starts of keys in the manuals of GitHub and of Azure's emulator.
_DOCUMENTED = ("_16C7e42F292c", "=Eby8vdM02xNO")
_REST = re.compile(r"[\w-]*", re.ASCII)
_PREFIX = re.compile(r"github_pat_|[a-z]{2,7}[_-]|A[KS]IA|AIza|SG\.|AccountKey=|")
_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m)\Z")


@dataclass(frozen=True)
class Token:
    """Where a token stands in a text. Up to `secret_start`, it only names its provider."""

    name: str
    start: int
    secret_start: int
    end: int


def find(text: str) -> Iterator[Token]:
    markers = " ".join(set(_ANY_MARKER.findall(text)))
    for provider in PROVIDERS if markers else ():
        if re.search(provider.markers, markers):
            for pattern in _patterns(provider):
                yield from _matches(provider.name, pattern, text)


def _matches(name: str, pattern: re.Pattern[str], text: str) -> Iterator[Token]:
    end = 0
    while match := pattern.search(text, end):
        has_label = "secret" in pattern.groupindex
        start, end = match.span("secret" if has_label else 0)
        if _starts_a_word(text, start) and _looks_random(text[start:end]):
            end = _end_of(_REST, text, end)
            yield Token(name, start, start if has_label else _end_of(_PREFIX, text, start), end)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return match.end() if (match := pattern.match(text, start)) else start


def _starts_a_word(text: str, start: int) -> bool:
    """Whether a match is more than a coincidence inside encoded data."""
    before = text[max(start - 12, 0) : start]
    return not before[-1:].isalnum() or bool(_ESCAPE.search(before))


def _looks_random(token: str) -> bool:
    is_words = all(part.islower() and part.isalpha() for part in re.split("[_-]", token))
    return len(token) >= 20 and len(set(token)) >= 9 and not (is_words or _is_placeholder(token))


def _is_placeholder(token: str) -> bool:
    if any(start in token for start in _DOCUMENTED):
        return True
    # A long token may hold a telltale by chance or by design, as PyPI's and Anthropic's do.
    return bool(_PLACEHOLDER.search(token[:120])) and not (len(token) > 90 and len(set(token)) > 44)


@cache
def _patterns(provider: Provider) -> list[re.Pattern[str]]:
    """Returns a provider's patterns. The library is slow to import, so that waits for a marker."""
    found = [re.compile(provider.pattern, re.ASCII)] if provider.pattern else []
    if provider.detector:
        module, name = provider.detector.split(".")
        listed = getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
        # A pattern that starts with `aws` guesses from nearby keywords.
        found += [pattern for pattern in listed if not pattern.pattern.startswith("aws")]
    return found
