"""The states that tasks, branches and writes pass through."""

from enum import StrEnum, auto


class TaskState(StrEnum):
    OPEN = auto()
    IN_FLIGHT = auto()
    PARKED = auto()
    PROMOTED = auto()
    ROLLED_BACK = auto()
    CANCELLED = auto()


class BranchState(StrEnum):
    WORKING = auto()
    PROPOSED = auto()
    APPROVED = auto()
    PROMOTED = auto()
    ROLLED_BACK = auto()
    ABANDONED = auto()
    FAILED = auto()
    RECONCILED = auto()


class WriteStatus(StrEnum):
    SPECULATIVE = auto()
    COMMITTED = auto()
    RETRACTED = auto()


class PinState(StrEnum):
    HELD = auto()
    RELEASED = auto()
    BROKEN = auto()


LIVE_TASK = (TaskState.OPEN, TaskState.IN_FLIGHT, TaskState.PARKED)
ENDED_TASK = (TaskState.CANCELLED, TaskState.ROLLED_BACK)
IN_REVIEW = (BranchState.PROPOSED, BranchState.APPROVED)
LIVE = (BranchState.WORKING, *IN_REVIEW)
UNCLAIMED = "unclaimed"


def shown_as(state: str, *, unclaimed: bool) -> str:
    """Returns the word for a branch's state, which is `unclaimed` if it is nobody's to work on."""
    return UNCLAIMED if state == BranchState.WORKING and unclaimed else state


_ENDED_EARLY = (BranchState.ABANDONED, BranchState.FAILED)

# Where a branch may go from each state. A live one may also stay, as when it gets a new revision.
BRANCH_TRANSITIONS: dict[BranchState, tuple[BranchState, ...]] = {
    # A branch skips `proposed` only when a push that the gate had given up on reaches the upstream.
    BranchState.WORKING: (*LIVE, *_ENDED_EARLY),
    BranchState.PROPOSED: (*LIVE, *_ENDED_EARLY, BranchState.RECONCILED),
    # An approval is voided, which makes the branch `proposed`, before it is sent back or ended.
    BranchState.APPROVED: (*IN_REVIEW, BranchState.PROMOTED),
    BranchState.PROMOTED: (BranchState.ROLLED_BACK,),
    # An ended branch is approved again when such a late push arrives, so that its promotion can be
    # recorded.
    **dict.fromkeys(_ENDED_EARLY, (BranchState.APPROVED,)),
    BranchState.ROLLED_BACK: (),
    BranchState.RECONCILED: (),
}


class IllegalTransition(Exception):
    """The calling code tried a change of state that `BRANCH_TRANSITIONS` forbids.

    This is a bug. What a user may not do is refused earlier.
    """


def require_legal_transition(branch: int, old: BranchState, new: BranchState) -> None:
    if new not in BRANCH_TRANSITIONS[old]:
        raise IllegalTransition(f"#{branch} cannot go from {old} to {new}.")
