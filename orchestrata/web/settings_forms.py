"""What an operator fills in."""

from typing import Any

from django import forms

from orchestrata.models.base import choices
from orchestrata.rules.identity import Kind, Role
from orchestrata.web.forms import Form, Lines, OptionalJson


class RepositoryForm(Form):
    prefix = "repository"

    name = forms.CharField(label="Repository name")
    source = forms.CharField(label="Path or git URL", help_text="As the server sees it.")
    trunk = forms.CharField(required=False, help_text="Its default branch, unless you name one.")
    upstream = forms.BooleanField(
        required=False, label="Keep trunk in step with this source, as its upstream"
    )


class RolesForm(Form):
    roles = forms.TypedMultipleChoiceField(choices=choices(Role), coerce=Role, required=False)


class IdentityForm(RolesForm):
    name = forms.CharField()
    kind = forms.TypedChoiceField(choices=choices(Kind)[::-1], coerce=Kind)
    principal = forms.CharField(required=False, help_text="Agents that share one count as one.")


class GateForm(Form):
    human_paths = Lines(help_text="Only a human may promote a change to these.")
    barrier_paths = Lines(help_text="A move on these makes every branch stale.")
    quiet_paths = Lines(help_text="A move on these makes nothing stale.")
    union_paths = Lines(help_text="Two insertions at one place in these are both kept.")
    lease_seconds = forms.IntegerField(help_text="How long a silent agent keeps its branch.")
    checks = OptionalJson(
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text='JSON, such as [{"name": "tests", "run": "make test"}]. '
        "Without “run”, an outside checker reports.",
    )
    poll_seconds = forms.IntegerField(required=False, help_text="How often the upstream is read.")
    requester_may_promote = forms.BooleanField(
        required=False, label="Whoever asked for a task may promote it"
    )

    def clean_checks(self) -> Any:
        return [] if self.cleaned_data["checks"] is None else self.cleaned_data["checks"]

    def values(self) -> dict[str, Any]:
        return {key: value for key, value in super().values().items() if value is not None}


class NotifyForm(Form):
    notify = Lines(
        label="Apprise URLs",
        help_text="One to a line. These replace the current ones; none turns notifications off.",
    )
