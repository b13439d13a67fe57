"""Tags that build a diff's table rows.

They are in Python because a template loop over thousands of lines would take most of a page's time.
"""

from collections.abc import Iterable, Iterator

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from orchestrata.queries import diffs
from orchestrata.queries.diffs import File, Line, ShownGap
from orchestrata.queries.highlighting import visible
from orchestrata.queries.marks import LineKey
from orchestrata.rules.lines import Span
from orchestrata.rules.wording import counted

register = template.Library()
register.filter("file_id", diffs.element_id)

LINES_AT_A_TIME = 20


@register.simple_tag(takes_context=True)
def file_url(context: template.Context, file: File) -> str:
    """Returns the address that shows one file of the page's diff. It always has a query."""
    if base := context.get("files_url"):
        return f"{base}{file.index}?{context['files_query']}"
    diff, repository = context["diff"], context["repository"]
    return f"{reverse('file-diff', args=[repository.name, diff.old, diff.new, file.index])}?"


@register.simple_tag(takes_context=True)
def patch_rows(context: template.Context, file: File, url: str) -> SafeString:
    """Renders a file's hunks and gaps. `url` shows the file as it is now, and has a query."""
    is_split = bool(context["request"].session.get("split"))
    columns, rows = 4 if is_split else 3, list[str]()
    is_marked = bool(file.marks.threads_at or file.marks.concerns_at)
    for block in file.blocks:
        if isinstance(block, ShownGap):
            rows.append(_gap(block, url, columns, is_last=block is file.blocks[-1]))
            continue
        for old, new in block.pairs if is_split else ((line, line) for line in block.lines):
            rows.append(_split(old, new) if is_split else _unified(old))
            if is_marked:
                keys = dict.fromkeys(key for line in (old, new) if line for key in line.keys)
                rows += _marks(context, file, keys, columns)
    return mark_safe("".join(rows))


def _unified(line: Line | None) -> str:
    assert line
    return f"<tr>{_number(line, 'old')}{_number(line, 'new')}{_code(line)}</tr>"


def _split(old: Line | None, new: Line | None) -> str:
    return f"<tr>{_half(old, 'old')}{_half(new, 'new')}</tr>"


def _half(line: Line | None, side: str) -> str:
    return _number(line, side) + _code(line) if line else '<td class="gap" colspan="2"></td>'


def _number(line: Line, side: str) -> str:
    number = line.old if side == "old" else line.new
    anchor = f' data-{side}="{number}"' if number else ""
    return f'<td class="ln {line.kind}"{anchor}>{number or ""}</td>'


def _code(line: Line) -> str:
    return f'<td class="code {line.kind}">{line.html}</td>'


def _marks(
    context: template.Context, file: File, keys: Iterable[LineKey], columns: int
) -> Iterator[str]:
    """Yields a row for the concerns and threads that stand on each of these lines."""
    assert context.template
    for key in keys:
        concerns, threads = file.marks.concerns_at.get(key), file.marks.threads_at.get(key)
        if concerns or threads:
            with context.push(concerns=concerns, threads=threads, columns=columns):
                yield context.template.engine.get_template("diff/marks.html").render(context)


def _gap(shown: ShownGap, url: str, columns: int, *, is_last: bool) -> str:
    gap = shown.gap
    start, end = gap.lines
    if gap.has_changes:
        steps = []
    elif gap.length <= 2 * LINES_AT_A_TIME:
        steps = [(gap.lines, f"Show {counted(gap.length, 'line')}")]
    else:
        below = (Span(start, start + LINES_AT_A_TIME), f"↓ {LINES_AT_A_TIME} more")
        above = (Span(end - LINES_AT_A_TIME, end), f"↑ {LINES_AT_A_TIME} more")
        steps = [below] * (start > 1) + [above] * (not is_last)
    links = format_html_join(
        "",
        '<a class="unfold" href="{0}" hx-get="{0}">{1}</a>',
        ((f"{url}&show={span.start}-{span.end}", words) for span, words in steps),
    )
    what = "Other changes, away from this branch's lines" if gap.has_changes else shown.heading
    row = '<tr class="hunk"><td colspan="{}">{}<span>{}</span></td></tr>'
    return format_html(row, columns, links, visible(what))
