"""Disables each rule of the gate in turn, and fails if the tests do not notice.

    python -m tests.mutations [RULE ...]

The scenarios first run with no rule disabled, since a test that fails anyway would seem to notice.
"""

import os
import pkgutil
import subprocess
import sys

import pytest

from orchestrata.rules.erasure import Erasures
from orchestrata.rules.forges import Credentials, StatusState
from orchestrata.rules.speculation import Plan
from orchestrata.rules.statuses import Wait
from orchestrata.rules.threads import Followed

# Each rule, what it gives once it is disabled, and the tests that should notice. Those are in
# tests/scenarios unless a folder is named. None needs a forge, as a skipped test notices nothing.
RULES = {
    "rules.gate._self_merge": ((), "identity"),
    "rules.gate._human_required": ((), "identity"),
    "rules.gate.revision_refusals": ((), "promotion"),
    "rules.gate._empty_change": ((), "promotion"),
    "rules.gate._path_collisions": ((), "promotion"),
    "rules.gate._flags": ((), "promotion identity"),
    "rules.endorsements.missing": (0, "required_approvals"),
    "rules.endorsements.stands": (True, "required_approvals"),
    "rules.rights.Granted.to": (frozenset({"author", "reviewer"}), "rights"),
    "actions.identities._require_another_operator": (None, "rights"),
    "actions.credentials._require_not_revoked": (None, "rights"),
    "actions.retirement._require_nothing_landing": (None, "retirement"),
    "rules.staleness.Impact.within": ([], "staleness"),
    "rules.staleness.Drift.needs_author": (False, "staleness"),
    "rules.tasks.Work.repeats": (False, "dispatch"),
    "rules.ordering.require_ready": (None, "task_order"),
    "rules.reassignment.require_may_direct": (None, "reassignment"),
    "facts.staleness.of_plan": (None, "dispatch"),
    "rules.assignments._require_assignee_unless": (None, "git_http"),
    "actions.steps.branches.lapse": (None, "dispatch"),
    "actions.steps.intents.halt": (None, "halt"),
    "rules.routing.judge_hand_over": ([], "identity"),
    "rules.provenance.Standing.dangles": (False, "preconditions"),
    "rules.provenance.findings": ((), "preconditions"),
    "facts.pins.breakages": ((), "preconditions"),
    "rules.erasure.erased": (Erasures(), "erasing"),
    "rules.erasure.stale_copies": ((), "snapshots"),
    "rules.stacks.erased": ((), "snapshots"),
    "rules.erasure.taken_back": ([], "erasing"),
    "rules.erasure.is_snapshot": (False, "erasing"),
    "rules.completeness.Comparison._holds": (True, "completeness"),
    "rules.completeness.still_rolled_back": (set(), "completeness"),
    "rules.traces.recognised": (set(), "vetoes"),
    "facts.sources._by_lineage": ((), "vetoes"),
    "rules.content.why_only_a_human": ("", "vetoes"),
    "rules.successors._changes": (False, "rollback"),
    "rules.successors.renamed": ({}, "rollback_renames"),
    "rules.unions._clash": (False, "merging"),
    "facts.same_changes.pins_for": ((), "pins"),
    "facts.commits.carried": ([], "pins"),
    "facts.providers.waiting_for": ([], "pins"),
    "facts.providers.changed": (set(), "pins"),
    "rules.pins.require_pinnable": (None, "pins"),
    "rules.pins.require_may_release": (None, "pins"),
    "rules.rollbacks._dependents": ((), "rollback"),
    "analysis.reverts.clashes": ((), "rollback_inference"),
    "rules.rollbacks.wrong_states": ((), "rollback"),
    "rules.groups.dependencies": ([], "groups"),
    "rules.groups._clashes": (iter(()), "groups"),
    "rules.checks.failures": ((), "checks"),
    "rules.checks.require_may_report": (None, "checks"),
    "rules.queue.in_the_way": (None, "checks"),
    "facts.checks.excused": ((), "slow_checks"),
    "facts.checks.needs_newer_trunk": (False, "slow_checks"),
    "rules.checks.Result.may_be_retried": (False, "slow_checks"),
    "rules.setups.why_only_a_human": ("", "setups"),
    "rules.setups.require_may_allow": (None, "setups"),
    "rules.rebases.meetings": ([], "one_decision"),
    "rules.rebases.may_conflict": (False, "one_decision"),
    "rules.queue.sharing_files": ({}, "one_decision"),
    "rules.concerns.findings": ((), "concerns"),
    "rules.concerns.why_only_a_human": ("", "concerns"),
    "rules.inference.findings": ((), "inference"),
    "facts.inference.broken_by": ((), "upstream"),
    "rules.forges.leads_to": (True, "rules/forges"),
    "rules.forges.approvers": (["ann"], "rules/forge_guards"),
    "rules.forges.objectors": ([], "rules/forge_guards"),
    "rules.forges.require_forge": (None, "rules/forge_guards"),
    "rules.settings.require_no_forge_needed": (None, "rules/forge_guards"),
    "rules.forge_addresses._is_githubs": (False, "rules/forges"),
    "rules.forge_addresses.clean_credentials": (Credentials("token"), "rules/forge_guards"),
    "rules.adoption.findings": ((), "rules/forge_guards"),
    "rules.adoption.fingerprint": ("", "rules/forge_guards"),
    "rules.adoption.clean_login": ("ann", "rules/forge_guards"),
    "rules.pull_texts.status": ((StatusState.SUCCESS, ""), "rules/forge_guards"),
    "rules.pull_texts._fence": ("`", "rules/forges"),
    "rules.gate_pulls.may_check": (True, "rules/forge_guards"),
    "rules.gate_pulls.how_altered": ("", "rules/forge_guards"),
    "rules.gate_pulls.is_declined": (False, "rules/forge_guards"),
    "rules.statuses._counts": (True, "rules/forges"),
    "rules.statuses._link": ("javascript:x", "rules/forges"),
    "rules.statuses.wait": (Wait(), "rules/forge_guards"),
    "rules.late_pushes.why_not_promoted": ("", "late_pushes"),
    "rules.speculation.plan": (Plan(land=1), "rules/queue"),
    "rules.speculation._search": ([], "rules/queue"),
    "rules.checks.require_current": (None, "checks"),
    "rules.threads.require_may_resolve": (None, "threads"),
    "rules.threads.require_room": (None, "threads"),
    "rules.threads.awaits_human": (False, "threads"),
    "rules.threads.is_question": (False, "threads"),
    "rules.threads.follow": (Followed(0, is_same=True), "threads"),
    "rules.sso._is_text": (True, "rules/sso"),
    "rules.sso.roles_after": (["operator"], "rules/sso"),
    "actions.sso._set_groups": (None, "web/sso"),
    "web.sso._next": ("/", "web/sso"),
    "actions.sign_in.require_may_try": (None, "web/sign_in"),
    "rules.addresses.client_address": ("203.0.113.9", "rules/addresses"),
    "rules.rights.clean_granted_roles": ([], "rules/identity_guards"),
    "rules.rights.require_may_be_limited": (None, "rules/identity_guards"),
    "rules.identities.clean_roles": ([], "rules/identity_guards"),
    "rules.identities.clean_principal": ("ann", "rules/identity_guards"),
    "rules.tokens.lifetime": (None, "rules/identity_guards"),
    "rules.identities.require_role": (None, "threads"),
    "rules.identities.require_human_reviewer": (None, "identity"),
    "rules.renames.NameHistory.require_never_given_up": (None, "formats/chain"),
    "rules.events.require_within_budget": (None, "api"),
    "rules.halts.may_adopt": (True, "halt"),
    "rules.intents.require_stored_form": (None, "formats/stored_forms"),
    "rules.ordering.require_can_land": (None, "task_order"),
    "rules.ordering.require_no_cycle": (None, "task_order"),
    "rules.tasks.require_may_amend": (None, "task_order"),
    "rules.tasks.require_may_cancel": (None, "dispatch"),
    "rules.reassignment.why_parked": ("", "task_order"),
    "rules.reassignment.require_as_seen": (None, "reassignment"),
    "rules.reassignment.require_movable": (None, "reassignment"),
    "rules.reassignment.require_stoppable": (None, "reassignment"),
    "rules.assignments.require_holder": (None, "reassignment"),
    "rules.rollbacks.require_reopenable": (None, "reopen"),
    "rules.pointers.submodule_fault": ("", "analysis/concerns"),
    "rules.pointers.is_well_formed": (True, "analysis/concerns"),
}


def target(name):
    """The module or class that has the rule, and the rule's name there."""
    owner, _, attribute = f"orchestrata.{name}".rpartition(".")
    return pkgutil.resolve_name(owner), attribute


def scenarios(*names):
    topics = {topic for name in names for topic in RULES[name][1].split()}
    places = (topic.rpartition("/") for topic in sorted(topics))
    return [f"tests/{folder or 'scenarios'}/test_{topic}.py" for folder, _, topic in places]


def pytest_sessionstart():
    if name := os.environ["DISABLED_RULE"]:
        disable(name)


def disable(name, replace=setattr):
    """Replaces the rule where it is defined, and in each module that has imported it by name."""
    owner, attribute = target(name)
    rule = getattr(owner, attribute)

    def disabled(*_, **__):
        return RULES[name][0]

    replace(owner, attribute, property(disabled) if isinstance(rule, property) else disabled)
    for module in [each for key, each in sys.modules.items() if key.startswith("orchestrata.")]:
        for alias in [alias for alias, value in vars(module).items() if value is rule]:
            replace(module, alias, disabled)


def play(files, disabled=""):
    command = [sys.executable, "-m", "pytest", "-p", "tests.mutations", "--exitfirst", *files]
    variables = os.environ | {"DISABLED_RULE": disabled}
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def is_noticed(name):
    done = play(scenarios(name), disabled=name)
    verdicts = {pytest.ExitCode.TESTS_FAILED: "noticed", pytest.ExitCode.OK: "MISSED "}
    print(verdicts.get(done.returncode, "BROKEN "), name, flush=True)
    if done.returncode not in verdicts:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == pytest.ExitCode.TESTS_FAILED


def main(names):
    """Gives the exit status."""
    if (control := play(scenarios(*names))).returncode:
        print(control.stdout, control.stderr)
        print("The scenarios fail with no rule disabled, so no mutation was tried.")
        return 2
    print("passed  with no rule disabled", flush=True)
    noticed = [is_noticed(name) for name in names]
    return int(not all(noticed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(RULES)))
