"""What trunk should hold, worked out from what each author meant. It imports none of the product.

Every line in a history is unique, so a tree is just a set of lines, whatever files they are in.
"""

from copy import deepcopy
from dataclasses import dataclass, field


@dataclass
class Intent:
    """For each line, True if the work means to add it and False if it means to remove it."""

    own: dict[str, bool] = field(default_factory=dict)
    # What it took over from the work that it was built on. It may land that, but need not.
    inherited: dict[str, bool] = field(default_factory=dict)
    # The branches that it was built on, or whose place it takes.
    continues: set[int] = field(default_factory=set)
    # Those of them that it must bring back whole, if they have been rolled back.
    owes: set[int] = field(default_factory=set)
    # Every line that it has added, whether or not it has removed that line again.
    written: set[str] = field(default_factory=set)

    def copy(self):
        return deepcopy(self)

    def built_on(self, branch):
        return Intent({}, self.inherited | self.own, self.continues | {branch})

    @property
    def lines(self):
        return self.inherited | self.own


@dataclass
class Promotion:
    branch: int
    came: set[str]
    went: set[str]
    # Its own lines that were on trunk already. They must stay for as long as it does.
    relied_on: set[str]
    # The lines that its author removed, even if only from work that it was bringing back.
    dropped: set[str]
    is_in_effect: bool = True


class Oracle:
    def __init__(self, seed_lines):
        self.seed, self.promotions = set(seed_lines), []
        self.author_of, self.flag_of = {}, {}
        # The changes, as (line, is_added), that a human has said no to and not since landed.
        self.vetoed = set()

    @property
    def trunk(self):
        lines = set(self.seed)
        for promotion in self._in_effect():
            lines = lines - promotion.went | promotion.came
        return lines

    def faults(self, intent, after):
        """What would be wrong with landing a tree as that work, with nothing accepted."""
        before, meant = self.trunk, intent.lines
        required = dict(intent.own)
        for promotion in self.promotions:
            if promotion.branch in intent.continues and not promotion.is_in_effect:
                whole = dict.fromkeys(promotion.went, False) | dict.fromkeys(promotion.came, True)
                kept = {line: way for line, way in whole.items() if meant.get(line, way) == way}
                for mended in self._in_effect():
                    kept = {line: way for line, way in kept.items() if line not in mended.dropped}
                required = (kept if promotion.branch in intent.owes else {}) | required
                meant = whole | meant
        # A landed promotion may have removed one of its lines, or landed one that it withdrew.
        withdrawn = {line for line in intent.written if not intent.own[line]}
        superseded = self._ever_removed() | withdrawn
        return [
            *(f"erases {line}" for line in before - after if meant.get(line) is not False),
            *(f"restores {line}" for line in after - before if line not in meant),
            *(
                f"{'lacks' if is_added else 'keeps'} {line}"
                for line, is_added in required.items()
                if (line in after) != is_added and line not in superseded
            ),
        ]

    def needs_a_human(self, after):
        before = self.trunk
        return {(line, line in after) for line in before ^ after} & self.vetoed

    def promote(self, branch, intent, after, *, promoter, is_human, was_accepted):
        before = self.trunk
        assert was_accepted or not self.faults(intent, after), self.faults(intent, after)
        assert is_human or not self.needs_a_human(after), f"vetoed {self.needs_a_human(after)}"
        if not was_accepted:
            for line in after - before - self.seed - self._ever_removed():
                assert self.author_of[line] in branch.authors, f"{line} lost its author"
                assert self.author_of[line] != promoter, f"{promoter} landed its own {line}"
                assert self.flag_of.get(line) in (None, *branch.flags), f"{line} lost its flag"
        self.vetoed -= {(line, line in after) for line in before ^ after}
        relied_on = {line for line, is_added in intent.own.items() if is_added} & before & after
        dropped = {line for line, is_added in intent.own.items() if not is_added} - before - after
        came, went = after - before, before - after
        self.promotions.append(Promotion(branch.id, came, went, relied_on, dropped))

    def turn_down(self, intent):
        trunk = self.trunk
        self.vetoed |= {
            (line, way) for line, way in intent.own.items() if way and line not in trunk
        }

    def roll_back(self, branches, after):
        before = self.trunk
        for promotion in self.promotions:
            if promotion.branch in branches:
                promotion.is_in_effect = False
        self.vetoed |= {(line, True) for line in before - after}
        assert after == self.trunk, f"has {after - self.trunk}, lacks {self.trunk - after}"
        for promotion in self._in_effect():
            stranded = promotion.relied_on & (before - after)
            assert not stranded, f"#{promotion.branch} has lost {stranded}"

    def _in_effect(self):
        return [each for each in self.promotions if each.is_in_effect]

    def _ever_removed(self):
        return {line for each in self._in_effect() for line in each.went}
