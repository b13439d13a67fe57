"""Rows and their constraints. Only `orchestrata.actions` writes them."""

from orchestrata.models.branches import Branch
from orchestrata.models.checks import CheckRun
from orchestrata.models.commits import BranchCommit
from orchestrata.models.events import Event, EventKind, RefusalCount
from orchestrata.models.forges import AdoptedPull, ForgeAccount, ForgeConnection, GatePull
from orchestrata.models.groups import Group
from orchestrata.models.identities import Credential, FailedSignIn, Identity, Receipt, SsoAccount
from orchestrata.models.inference import NameChange, Usage
from orchestrata.models.notices import Notice
from orchestrata.models.outbox import Cursor
from orchestrata.models.pins import Pin, Precondition
from orchestrata.models.progress import ProgressLog
from orchestrata.models.reading import ViewedFile, Visit
from orchestrata.models.repositories import Repository
from orchestrata.models.reviews import Approval, Endorsement, LapsedApproval, Party, Revision
from orchestrata.models.rights import Grant
from orchestrata.models.rollbacks import WaitingRollback
from orchestrata.models.setups import SetupAllowance
from orchestrata.models.tallies import EventMark, Tally, TallyCursor, TaskCourse
from orchestrata.models.tasks import Flag, Task, TaskTerm
from orchestrata.models.threads import Comment, Thread
from orchestrata.models.traces import Trace
from orchestrata.models.trials import Trial
from orchestrata.models.trunk import DroppedPush, Intent, Move, Touch
from orchestrata.models.writes import Write

__all__ = [
    "AdoptedPull",
    "Approval",
    "Branch",
    "BranchCommit",
    "CheckRun",
    "Comment",
    "Credential",
    "Cursor",
    "DroppedPush",
    "Endorsement",
    "Event",
    "EventKind",
    "EventMark",
    "FailedSignIn",
    "Flag",
    "ForgeAccount",
    "ForgeConnection",
    "GatePull",
    "Grant",
    "Group",
    "Identity",
    "Intent",
    "LapsedApproval",
    "Move",
    "NameChange",
    "Notice",
    "Party",
    "Pin",
    "Precondition",
    "ProgressLog",
    "Receipt",
    "RefusalCount",
    "Repository",
    "Revision",
    "SetupAllowance",
    "SsoAccount",
    "Tally",
    "TallyCursor",
    "Task",
    "TaskCourse",
    "TaskTerm",
    "Thread",
    "Touch",
    "Trace",
    "Trial",
    "Usage",
    "ViewedFile",
    "Visit",
    "WaitingRollback",
    "Write",
]
