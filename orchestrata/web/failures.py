"""Finding the field on a page that a failed request is about, so that the error can name it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.forms import BaseForm, BaseFormSet

from orchestrata.rules.errors import Invalid
from orchestrata.rules.path_matches import Match, Questioned

# Fields that the templates write out themselves, with no Django form behind them.
_OTHER_LABELS = {
    "reason": "Reason",
    "comment": "Comment",
    "comments": "Line comments",
    "members": "Members",
}


@dataclass(frozen=True)
class ShownError:
    """The field that an error is about, as the page shows it.

    `label` is blank if the page lacks the field. `field_id` is blank unless the page has exactly
    one such field.
    """

    label: str
    field_id: str
    # Each doubtful path, with the label of its field.
    doubts: list[tuple[str, Match]]
    # The field's row in a formset, counted from 1.
    row: int | None = None


def locate(error: Invalid, context: Iterable[Any]) -> ShownError:
    """Finds the field that the error names, among the forms in a template's context.

    An action names its own argument, which a page may label differently or not show at all.
    """
    forms = [each for each in context if isinstance(each, BaseForm | BaseFormSet)]
    if in_row := _in_row(error.field, forms):
        return in_row
    doubts = error.doubts if isinstance(error, Questioned) else {}
    return ShownError(
        *_field(error.field, forms),
        [(_field(name, forms)[0], match) for name, matches in doubts.items() for match in matches],
    )


def _in_row(path: str, forms: list[Any]) -> ShownError | None:
    """Finds a field such as `members.2.name` in the page's formset, and marks it as invalid."""
    rows = next((each.forms for each in forms if isinstance(each, BaseFormSet)), [])
    match path.split("."):
        case ["members", index, name, *_] if int(index) < len(rows):
            field, row = rows[int(index)][name], int(index) + 1
            field.field.widget.attrs["aria-invalid"] = "true"
            return ShownError(f"Member {row}, {field.label.lower()}", field.auto_id, [], row)
    return None


def _field(path: str, forms: list[Any]) -> tuple[str, str]:
    """The label and id of a field. A path such as `reducers.errors` points inside one."""
    name, *inside = path.split(".")
    for form in forms:
        if isinstance(form, BaseForm) and name in form.fields and not form[name].is_hidden:
            return str(form[name].label), form[name].auto_id
    label = _OTHER_LABELS.get(name, "")
    return ", ".join([label, *inside[1:]]) if label else "", ""
