"""The states that tasks, branches and writes pass through."""

from enum import StrEnum, auto


class TaskState(StrEnum):
    OPEN = auto()
    IN_FLIGHT = auto()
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


LIVE_TASK = (TaskState.OPEN, TaskState.IN_FLIGHT)
IN_REVIEW = (BranchState.PROPOSED, BranchState.APPROVED)
LIVE = (BranchState.WORKING, *IN_REVIEW)
