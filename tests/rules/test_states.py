import pytest

from orchestrata.models import Branch
from orchestrata.rules.states import BRANCH_TRANSITIONS, BranchState, IllegalTransition


def test_only_an_approved_branch_lands_and_only_a_landed_one_is_rolled_back():
    def ways_into(state):
        return [old for old in BranchState if state in BRANCH_TRANSITIONS[old]]

    assert ways_into(BranchState.PROMOTED) == [BranchState.APPROVED]
    assert ways_into(BranchState.ROLLED_BACK) == [BranchState.PROMOTED]


def test_a_branch_refuses_any_other_change_of_state():
    branch = Branch(pk=1, state=BranchState.WORKING)

    with pytest.raises(IllegalTransition, match="cannot go from working to promoted"):
        branch.become(BranchState.PROMOTED)
    with pytest.raises(IllegalTransition, match="become"):
        branch.update(state=BranchState.PROPOSED)
