"""Dependencies between branches that are inferred from the code. A human may overrule them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.wording import listed


@dataclass(frozen=True, order=True)
class Evidence:
    """One use of a name, and the other branch that defines or uses the name, if there is one."""

    branch: int | None
    path: str
    line: int
    name: str

    def __str__(self) -> str:
        return f"{self.name} at {self.path}:{self.line}"


@dataclass(frozen=True)
class Inference:
    """The uses of names that link one branch to others, sorted by what they mean for the gate."""

    # Uses of what a promoted or pinned branch defines.
    supplied: Sequence[Evidence] = ()
    # Uses of what only a live sibling defines.
    dangling: Sequence[Evidence] = ()
    # Uses of what trunk has lost, or only an ended branch defines.
    unmet: Sequence[Evidence] = ()
    # Promoted branches' uses of what this branch removes.
    broken: Sequence[Evidence] = ()


def findings(branch: int, inference: Inference) -> Iterator[Refusal]:
    for other, uses in by_branch(inference.dangling):
        detail = f"It uses {said(uses)}, which only #{other} defines, and #{other} has not landed."
        yield _finding(
            Code.DANGLING_DEPENDENCY, branch, uses, detail, f"Pin #{other} to land after it"
        )
    for other, uses in by_branch(inference.unmet):
        why = f"only #{other} defines, and #{other} has ended" if other else "trunk no longer has"
        detail = f"It uses {said(uses)}, which {why}."
        bring_back = f"Reopen #{other} if it was rolled back, or fetch" if other else "Fetch"
        hint = f"{bring_back} trunk and mend the use"
        yield _finding(Code.PRECONDITION_UNMET, branch, uses, detail, hint)
    for other, uses in by_branch(inference.broken):
        detail = f"It removes what #{other} landed using, and leaves the use: {said(uses)}."
        yield _finding(Code.BREAKS_DEPENDENT, branch, uses, detail, "Keep the name or mend the use")


def by_branch(evidence: Sequence[Evidence]) -> list[tuple[int | None, list[Evidence]]]:
    groups = defaultdict(list)
    for each in sorted(
        set(evidence), key=lambda each: (each.branch or 0, each.path, each.line, each.name)
    ):
        groups[each.branch].append(each)
    return list(groups.items())


def said(uses: Sequence[Evidence]) -> str:
    return listed(uses, most=3)


def _finding(code: Code, branch: int, uses: list[Evidence], detail: str, way_on: str) -> Refusal:
    others = tuple({use.branch for use in uses if use.branch})
    return Refusal(
        code,
        f"Inferred from the code: {detail[0].lower()}{detail[1:]}",
        f"{way_on}. If the inference is wrong, a human may accept it.",
        branches=others,
        paths=tuple(sorted({use.path for use in uses})),
        accept=accept_token(code, branch, others, sorted({(use.path, use.name) for use in uses})),
        inferred=True,
    )
