"""Filters that build a diff's table rows.

They are in Python because a template loop over thousands of lines would take most of a page's time.
"""

from django import template
from django.utils.safestring import SafeString, mark_safe

from orchestrata.queries.diffs import Line, ShownHunk

register = template.Library()


@register.filter
def unified_rows(hunk: ShownHunk) -> SafeString:
    return mark_safe(
        "".join(f"<tr>{_number(n, 'old')}{_number(n, 'new')}{_code(n)}</tr>" for n in hunk.lines)
    )


@register.filter
def split_rows(hunk: ShownHunk) -> SafeString:
    return mark_safe(
        "".join(f"<tr>{_half(old, 'old')}{_half(new, 'new')}</tr>" for old, new in hunk.pairs)
    )


def _half(line: Line | None, side: str) -> str:
    return _number(line, side) + _code(line) if line else '<td class="gap" colspan="2"></td>'


def _number(line: Line, side: str) -> str:
    number = line.old if side == "old" else line.new
    anchor = f' data-{side}="{number}"' if number else ""
    return f'<td class="ln {line.kind}"{anchor}>{number or ""}</td>'


def _code(line: Line) -> str:
    return f'<td class="code {line.kind}">{line.html}</td>'
