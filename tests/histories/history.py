"""One seeded history: agents work, a reviewer agent promotes what it can, a human does the rest."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from tests.histories.oracle import Intent, Oracle
from tests.histories.workshop import Workshop
from tests.world import Rejected

STEPS = 24
WAYS_TO_CATCH_UP = [*["merge"] * 5, *["rebase"] * 3, *["squash", "reset"] * 2, "ours", "stale"]
GUARDS = {"undoes_promotion", "incomplete_change"}


@dataclass
class Work:
    agent: object
    branch: object
    head: str
    intent: Intent
    flags: list[str] = field(default_factory=list)
    # False once it has been given trunk as a parent without trunk's content.
    is_honest: bool = True
    # The rolled-back branch on whose promotion it began, if any.
    began_on: set[int] = field(default_factory=set)
    reopens: set[int] = field(default_factory=set)
    # Each head that the gate has been sent, with what was meant by it.
    pushed: list[tuple[str, Intent]] = field(default_factory=list)


class History:
    """`judge` writes as the other agents do, and is the first to try each promotion."""

    def __init__(self, world, judge, seed):
        self.world, self.judge, self.human = world, judge, world.reviewer
        self.chance, self.tally, self.log = Random(seed), Counter(), []
        self.shop = Workshop(world.folder / f"history-{seed}", self.chance)
        self.shop.commit(dict(self.shop.new_file(10) for _ in range(3)))
        world.host(f"history-{seed}", self.shop.clone)
        alternates = self.shop.clone.path / ".git/objects/info/alternates"
        alternates.write_text(str(world.hosted.path / "objects"))
        self.trunks = [world.tip]
        self.oracle = Oracle(self.shop.lines_in(self.tip))
        self.live, self.landed, self.ended, self.rolled_back = [], [], [], {}

    @property
    def tip(self):
        return self.trunks[-1]

    def play(self):
        for _ in range(STEPS):
            steps = [self.start] * (8 - 2 * len(self.live))
            steps += [self.go_on, self.go_on, *[self.offer] * 4] * bool(self.live)
            steps += [self.roll_back] * 2 * bool(self.landed)
            steps += [self.take_up] * 2 * bool(self.ended)
            before = self.tip
            self.chance.choice(steps)()
            # The oracle knows a line by its text alone, so it cannot judge what follows a copy.
            if self.tip != before and self.shop.has_a_line_twice(self.tip):
                self.tally["ended early"] += 1
                break
        return self.tally

    def start(self):
        head, intent, how = self.tip, Intent(), self.chance.random()
        others = [each for each in self.live + self.landed[-2:] if each.pushed and each.is_honest]
        if how < 0.3 and others:
            other = self.chance.choice(others)
            head, theirs = self.chance.choice(other.pushed)
            intent = theirs.built_on(other.branch.id)
        elif how < 0.4:
            head = self.chance.choice(self.trunks[-3:])
            gone = (each.branch for each in self.ended if each.branch.commit == head)
            intent.continues = {each.id for each in gone}
        work = self._dispatch(head, intent)
        work.began_on = set(intent.continues) if head in self.trunks else set()
        if head != self.tip:
            # The gate can know only of a start that it has been shown.
            self._change(work)
            self._push(work)
        self.go_on(work)

    def take_up(self):
        """Goes on with work that was rolled back or abandoned."""
        old = self.ended.pop(self.chance.randrange(len(self.ended)))
        head, intent = old.pushed[-1][0], old.pushed[-1][1].built_on(old.branch.id)
        if old.branch.state == "rolled_back" and self.chance.random() < 0.35:
            agent = self._anyone()
            branch = agent.reopen(old.branch)
            ids, head = {old.branch.id}, branch.head or self.tip
            self.live.append(Work(agent, branch, head, Intent(continues=ids), reopens=ids))
            self._say(self.live[-1], f"reopens #{old.branch.id}")
        else:
            work = self._dispatch(head, intent)
            work.is_honest = old.is_honest
            self._push(work)
        self.go_on(self.live[-1])

    def go_on(self, work=None):
        work = work or self.chance.choice(self.live)
        for _ in range(self.chance.randint(1, 2)):
            self._change(work)
        if self.chance.random() < 0.5:
            self._catch_up(work)
        if self.chance.random() < 0.6:
            self._push(work)

    def offer(self):
        work = self.chance.choice(self.live)
        if self.chance.random() < 0.5:
            self._catch_up(work)
        self._push(work)
        # A new summary makes a new revision, which is then on today's trunk.
        branch = work.agent.propose(work.branch, flags=work.flags, summary=f"{len(self.log)}")
        for line in work.intent.own.keys() - self.oracle.trunk if work.flags else ():
            if self.oracle.author_of.get(line) == work.agent.name and work.intent.own[line]:
                self.oracle.flag_of[line] = work.flags[0]
        if branch.state == "working":
            self._count(work, [], is_stopped=self.shop.merges_cleanly(self.tip), why="conflict")
            if not self._catch_up(work, "merge"):
                self._end(work, work.agent.abandon(branch))
        elif self.chance.random() < 0.12:
            self._turn_down(work, branch)
        else:
            self._review(work, branch)

    def roll_back(self):
        work = self.chance.choice(self.landed[-4:])
        preview = self.human.preview(work.branch)
        assert preview.cascade or not preview.blockers, preview
        self.human.rollback(work.branch, cascade=preview.cascade)
        gone = {work.branch.id, *preview.cascade}
        self._say(work, f"is rolled back with {preview.cascade}")
        self.oracle.roll_back(gone, self._moved())
        self.tally["rollbacks"] += 1
        for each in [each for each in self.landed if each.branch.id in gone]:
            self.landed.remove(each)
            each.branch = self.human.show(each.branch)
            self.ended.append(each)
            self.rolled_back[each.branch.id] = each.head, each.branch.commit

    def _review(self, work, branch):
        revision = f"refs/orchestrata/revisions/{branch.id}/{branch.revision}"
        after = self.shop.lines_in(self.world.hosted.git("rev-parse", revision))
        codes = {each.code for each in branch.blockers}
        self._say(work, f"meets {[each.detail for each in branch.blockers]}")
        if "empty_change" in codes:
            self._end(work, work.agent.abandon(branch))
        elif "dangling_dependency" not in codes:
            work.intent.owes = work.reopens | self._rolled_back_in(work)
            faults = self.oracle.faults(work.intent, after)
            self._count(work, faults, is_stopped=bool(codes & GUARDS), why=sorted(codes & GUARDS))
            if codes & GUARDS and self.chance.random() < 0.5:
                self._end(work, work.agent.abandon(branch))
            else:
                self._promote(work, branch, was_accepted=bool(codes & GUARDS))

    def _rolled_back_in(self, work):
        """The rolled-back branches that its head shares a commit with, or stands right on."""

        def commits(tip, *options):
            return set(self.shop.git("rev-list", *options, tip, f"^{self.tip}").split())

        ours, beneath = commits(work.head), commits(work.head, "--parents", "--no-merges")
        return {
            pk
            for pk, (head, promotion) in self.rolled_back.items()
            if commits(head) & ours or (promotion in beneath and pk in work.began_on)
        }

    def _promote(self, work, branch, *, was_accepted):
        try:
            promoter, branch = self.judge, self.judge.promote(branch)
        except Rejected:
            promoter, branch = self.human, self.human.accept_and_promote(branch)
        self._say(work, f"is promoted by {promoter.name}")
        self.oracle.promote(
            branch,
            work.intent,
            self._moved(),
            promoter=promoter.name,
            is_human=promoter is self.human,
            was_accepted=was_accepted,
        )
        self.tally[f"promoted by {promoter.name}"] += 1
        self.live.remove(work)
        self.landed.append(work)

    def _turn_down(self, work, branch):
        self.oracle.turn_down(work.intent)
        self._say(work, "is turned down")
        if self.chance.random() < 0.5:
            self.human.request_changes(branch)
        else:
            self._end(work, self.human.abandon(branch))

    def _count(self, work, faults, *, is_stopped, why):
        kind = "honest" if work.is_honest and not faults else "faulty" if faults else "harmless"
        self.tally.update({kind: 1, f"{kind} stopped": is_stopped})
        if kind == "honest" and is_stopped:
            self._say(work, f"IS STOPPED THOUGH HONEST: {why}")

    def _dispatch(self, head, intent):
        agent = self._anyone()
        work = Work(agent, agent.dispatch().branch, head, intent)
        work.flags = [f"Risk {work.branch.id}"] * (self.chance.random() < 0.15)
        self.live.append(work)
        self._say(work, f"starts on {head[:7]}, continuing {intent.continues}")
        return work

    def _change(self, work):
        self.shop.go_to(work.head)
        added, removed = self.shop.change_something(work.intent.own)
        work.head = self.shop.git("rev-parse", "HEAD")
        work.intent.own |= dict.fromkeys(removed, False) | dict.fromkeys(added, True)
        work.intent.written.update(added)
        self.oracle.author_of |= dict.fromkeys(added, work.agent.name)
        self._say(work, f"adds {added}, removes {removed}: {work.head[:7]}")

    def _catch_up(self, work, how=None):
        how = how or self.chance.choice(WAYS_TO_CATCH_UP)
        shop, worked = self.shop, True
        shop.go_to(work.head)
        shop.unwanted = {line for line, is_added in work.intent.lines.items() if not is_added}
        fork = shop.git("merge-base", "HEAD", self.tip)
        if how == "merge":
            worked = shop.merge(self.tip)
        elif how == "rebase":
            worked = shop.rebase(self.tip)
        elif how == "squash":
            shop.squash(fork)
        else:
            {"reset": shop.squash, "ours": shop.merge_ours, "stale": shop.keep_a_file}[how](
                self.tip
            )
            work.is_honest &= fork == self.tip
        work.head = shop.git("rev-parse", "HEAD")
        if how in ("rebase", "squash", "reset"):
            self._excuse_unpushed_removals(work)
        self._say(work, f"{how} {'worked' if worked else 'failed'}: {work.head[:7]}")
        return worked

    def _excuse_unpushed_removals(self, work):
        """A rewrite drops a removal that trunk has made too. Unless pushed, no commit shows it."""
        own, shown = work.intent.own, work.pushed[-1][1].own if work.pushed else {}
        if unshown := own.keys() - shown.keys() - work.intent.written:
            beneath = self.shop.lines_in(self.shop.git("merge-base", "HEAD", self.tip))
            for line in unshown - beneath:
                work.intent.inherited[line] = own.pop(line)

    def _push(self, work):
        self.shop.go_to(work.head)
        if not work.pushed or work.pushed[-1][0] != work.head:
            self.shop.git("push", "--force", work.agent.remote, f"HEAD:{work.branch.ref}")
            work.pushed.append((work.head, work.intent.copy()))
            self._say(work, "pushes")

    def _end(self, work, branch):
        work.branch = branch
        self.live.remove(work)
        self.ended.append(work)
        self._say(work, "is abandoned")

    def _moved(self):
        self.trunks.append(self.world.tip)
        return self.shop.lines_in(self.tip)

    def _anyone(self):
        return self.chance.choice([self.world.builder, self.world.tester, self.judge])

    def _say(self, work, words):
        self.log.append(f"#{work.branch.id} ({work.agent.name}) {words}")
