"""The small pieces that appear on every page. Each escapes what it is given."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlencode

from django import template
from django.core.paginator import Page
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from orchestrata import access
from orchestrata.models import Branch, Identity, Repository
from orchestrata.queries import highlighting
from orchestrata.rules import wording
from orchestrata.rules.identities import Actor
from orchestrata.rules.states import BranchState, shown_as

register = template.Library()

VALUE_SHOWN = 2000

_STATUSES = {
    "open": ("neutral", "circle"),
    "working": ("neutral", "dashed"),
    "unclaimed": ("neutral", "circle"),
    "in_flight": ("info", "half"),
    "parked": ("warn", "warning"),
    "quiet": ("warn", "clock"),
    "proposed": ("info", "half"),
    "running": ("info", "half"),
    "reconciled": ("good", "group"),
    "not_used": ("neutral", "slash"),
    "sent_back": ("warn", "undo"),
    "approved": ("good", "clock"),
    "promoted": ("landed", "merge"),
    "rolled_back": ("warn", "undo"),
    "abandoned": ("neutral", "slash"),
    "cancelled": ("neutral", "slash"),
    "failed": ("bad", "cross"),
    # A promotion after a rewrite of trunk.
    "rewritten": ("neutral", "commit"),
    "partly_gone": ("warn", "warning"),
    # Provenance, and the status of a write.
    "base": ("good", "check"),
    "own": ("good", "check"),
    "committed": ("landed", "merge"),
    "speculative": ("warn", "dashed"),
    "retracted": ("neutral", "slash"),
    "not_judged_yet": ("neutral", "clock"),
    "none": ("bad", "cross"),
    # Checks.
    "pending": ("warn", "clock"),
    "passed": ("good", "check"),
    # Deliveries.
    "nothing_new": ("neutral", "circle"),
    "delivered": ("good", "check"),
    "failing": ("bad", "cross"),
    # Pins.
    "held": ("info", "pin"),
    "released": ("neutral", "slash"),
    "broken": ("bad", "cross"),
}
_UNITS = (("d", 86_400), ("h", 3600), ("m", 60))
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TASK_OR_GROUP = r"\b(?:[Tt]ask|[Gg]roup) \d{1,18}\b"
_NAMED = re.compile(f"({_TASK_OR_GROUP})")
_MENTION = re.compile(rf"(`[^`\n]+`|(?<![\w&])#\d{{1,18}}\b|{_TASK_OR_GROUP})")
# Quoted text may hold a closing quote itself, or have lost its own by being cut short.
_QUOTED = re.compile(r"(“.*”|“.*|(?<=Flagged: ).*)", re.DOTALL)

register.filter("spoken", wording.spoken)
register.filter("numbered", wording.numbered)
register.filter("visible", highlighting.visible)


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    sprite = static("icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def status(state: str) -> SafeString:
    """Renders a state as a pill, with a word and an icon so that colour is not the only cue."""
    tone, shape = _STATUSES[state]
    word = wording.spoken(state).capitalize()
    return format_html('<span class="pill {}">{}{}</span>', tone, icon(shape), word)


@register.filter
def shown_state(branch: Branch) -> str:
    """The branch's state, or a truer word for it.

    A working branch that nobody holds is `unclaimed`. A member that reported is `not_used` if its
    group's work has come to nothing.
    """
    if branch.state == BranchState.RECONCILED and branch.group and branch.group.fate.drops_the_work:
        return "not_used"
    return shown_as(branch.state, unclaimed=branch.unclaimed)


@register.simple_tag
def status_icon(state: str) -> SafeString:
    tone, shape = _STATUSES[state]
    return format_html('<span class="{} toned">{}</span>', tone, icon(shape))


@register.simple_tag(takes_context=True)
def current(context: template.Context, *routes: str) -> SafeString:
    """Marks a link as the current page if the request matched one of the named routes."""
    match = context["request"].resolver_match
    return mark_safe(' aria-current="page"' if match and match.url_name in routes else "")


@register.simple_tag(takes_context=True)
def who(
    context: template.Context, identity: Identity | Actor | None, link: bool = True
) -> SafeString:
    """Renders a name, as a link to its page if the page is one of a repository that it reaches."""
    if identity is None:
        return format_html('<span class="who server">{}the gate</span>', icon("gate"))
    url = _identity_url(context["request"], identity) if link else ""
    return format_html(
        '<{tag} class="who {kind}" title="{name}, {kind}"{href}>{icon}<span>{name}</span></{tag}>',
        tag="a" if url else "span",
        href=format_html(' href="{}"', url) if url else "",
        kind=identity.kind,
        icon=icon(identity.kind),
        name=identity.name,
    )


@lru_cache(maxsize=1024)
def _url(route: str, *arguments: str | int) -> str:
    """A list of events names the same few identities and branches over and over."""
    return reverse(route, args=arguments)


def _identity_url(request: HttpRequest, identity: Identity | Actor) -> str:
    repository = getattr(request, "repository", None)
    if not (repository and isinstance(identity, Identity)) or identity.is_stand_in:
        return ""
    if not access.roles_if_active(repository, identity):
        return ""
    return _url("identity", repository.name, identity.name)


@register.simple_tag(takes_context=True)
def authors(context: template.Context, branch: Branch) -> SafeString:
    return first_of(context, branch.author_list or [branch.assignee])


def first_of(context: template.Context, identities: Sequence[Identity]) -> SafeString:
    """Renders the first name, and how many more there are."""
    if not identities:
        return SafeString()
    first, *others = identities
    if not others:
        return who(context, first)
    names = ", ".join(each.name for each in identities)
    return format_html(
        '{}<span class="muted" title="{}">+{}</span>', who(context, first), names, len(others)
    )


@register.inclusion_tag("parts/pager.html", takes_context=True)
def pager(context: template.Context, page: "Page[Any]", name: str, anchor: str) -> dict[str, Any]:
    """Links to the pages beside one from `web.pages.paged`, at the element with the id `anchor`."""
    query = context["request"].GET.dict()
    previous, following = (urlencode(query | {name: page.number + step}) for step in (-1, 1))
    return {"page": page, "name": name, "anchor": anchor, "previous": previous, "next": following}


@register.simple_tag
def size(change: Any) -> SafeString:
    added, removed = f"+{change.additions:,}", f"\N{MINUS SIGN}{change.deletions:,}"
    return mark_safe(f'<span class="size"><ins>{added}</ins> <del>{removed}</del></span>')


@register.filter
def when(moment: datetime) -> SafeString:
    seconds = (timezone.now() - moment).total_seconds()
    words = _time_left(-seconds) if seconds < 0 else _time_since(seconds)
    return _time(moment, words)


@register.filter
def clock(moment: datetime, without_day: bool = False) -> SafeString:
    """Renders a moment as the reader's clock and calendar had it."""
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localdate().year else " Y"
    return _time(moment, date_format(local, "H:i:s" if without_day else f"j M{year}, H:i"))


def _time(moment: datetime, words: str) -> SafeString:
    exact = f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S} {timezone.get_current_timezone_name()}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def lasted(since: datetime) -> str:
    """Words the time from then until now, in up to two units."""
    minutes = int((timezone.now() - since).total_seconds()) // 60
    return _time_left(minutes * 60).removeprefix("in ")


def _time_since(seconds: float) -> str:
    spans = (f"{seconds // size:.0f}{unit} ago" for unit, size in _UNITS if seconds >= size)
    return next(spans, "just now")


def _time_left(seconds: float) -> str:
    """Words the time until a deadline, rounded and in up to two units.

    With one unit, a deadline that is 119 minutes away would read "in 1h".
    """
    if seconds < 55:
        return "in under a minute"
    step = 3600 if seconds >= 86_400 else 60
    left, parts = round(seconds / step) * step, []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return f"in {' '.join(parts)}"


@register.filter
def value(encoded: str, absent: str = "absent") -> SafeString:
    """Renders a state key's value, which is stored as JSON text, and cuts a long one short."""
    if not encoded:
        return format_html('<span class="muted">{}</span>', absent)
    readable = (
        json.dumps(json.loads(encoded), ensure_ascii=False)
        .encode(errors="backslashreplace")
        .decode()
    )
    folded = f" … ({len(readable):,} characters)" if len(readable) > VALUE_SHOWN else ""
    return format_html("<code>{}{}</code>", highlighting.visible(readable[:VALUE_SHOWN]), folded)


@register.filter
def without_colours(log: str) -> str:
    return highlighting.visible(
        _TERMINAL_CODE.sub("", log).replace("\r\n", "\n").replace("\r", "\n")
    )


@register.filter
def linked(sentence: str, repository: Repository | None) -> SafeString:
    """Turns `#12` and `task 7` in the gate's own words into links, and backticks into code.

    What the gate quotes is left unlinked: there, `#12` is more likely an issue than a branch.
    """
    parts = _QUOTED.split(sentence)
    shown = (_marked_up(p, None if i % 2 else repository, _MENTION) for i, p in enumerate(parts))
    return mark_safe("".join(shown))


@register.filter
def linked_before_colon(sentence: str, repository: Repository) -> SafeString:
    """Like `linked`, for a sentence that may go on with someone's own text after a colon."""
    gates, colon, typed = sentence.partition(": ")
    return linked(gates, repository) + _marked_up(colon + typed, None, _MENTION)


def with_tasks_linked(typed: str, repository: Repository) -> SafeString:
    """Links `task 7` and `group 3` in someone's own text, which can mean nothing else."""
    return _marked_up(typed, repository, _NAMED)


def _marked_up(text: str, repository: Repository | None, mentions: re.Pattern[str]) -> SafeString:
    def mention(words: str) -> str:
        if words.startswith("`"):
            return format_html("<code>{}</code>", words.strip("`"))
        if repository is None:
            return escape(words)
        route = "branch" if words.startswith("#") else words.split()[0].lower()
        url = _url(route, repository.name, int(words.split()[-1].lstrip("#")))
        return format_html('<a href="{}">{}</a>', url, words)

    parts = mentions.split(text)
    return mark_safe("".join(mention(p) if i % 2 else escape(p) for i, p in enumerate(parts)))
