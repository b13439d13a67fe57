"""What an operator fills in."""

from django import forms

from orchestrata.models.base import choices
from orchestrata.rules.identity import Kind, Role
from orchestrata.web.forms import Form, Lines


class RepositoryForm(Form):
    prefix = "repository"

    name = forms.CharField(label="Repository name")
    source = forms.CharField(label="Path or git URL", help_text="As the server sees it.")
    trunk = forms.CharField(required=False, help_text="Its default branch, unless you name one.")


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
    lease_seconds = forms.IntegerField(help_text="How long a silent agent keeps its branch.")
    requester_may_promote = forms.BooleanField(
        required=False, label="Whoever asked for a task may promote it"
    )
