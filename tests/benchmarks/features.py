"""Each feature through each door, while a repository's own last commits go through the gate."""

import uuid
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import doors
from tests.benchmarks.bench import median, running, timed
from tests.benchmarks.doors import Use
from tests.clones import TRUNK_REF, Clone

COMMITS, ROLLBACKS = 32, 8


def dispatch(words):
    fields = {"requirement": words, "assignee": "agent"}
    return Use(
        ("tasks/new", fields),
        ("/tasks", fields),
        f"dispatch {words}",
        ("dispatch", {"requirement": words}),
        "agent",
    )


def authoring(id):
    path, written = f"/branches/{id}", {"key": f"key{id}", "value": 1}
    return {
        "write": Use(
            None,
            (f"{path}/writes", written),
            f"write key{id} 1 --branch {id}",
            ("write", {"branch": id, **written}),
            "agent",
        ),
        "progress": Use(
            None,
            (f"{path}/progress", {"note": "Busy"}),
            None,
            ("progress", {"branch": id, "note": "Busy"}),
            "agent",
        ),
        "propose": Use(
            None, (f"{path}/propose", {}), f"propose {id}", ("propose", {"branch": id}), "agent"
        ),
    }


def reviewing(id):
    page, said = f"branches/{id}", {"revision": 1, "comment": "Why?"}
    return {
        "inbox": Use("", "/inbox", "inbox", ("inbox", {})),
        "diff": Use(page, f"/{page}/diff", f"diff {id}", ("diff", {"branch": id})),
        "status": Use(None, f"/{page}", f"status {id}", ("status", {"branch": id})),
        "comment": Use(
            (page, {"decision": "comment", **said}),
            (f"/{page}/threads", said),
            f"comment Why? --branch {id}",
            ("comment", {"branch": id, **said}),
        ),
        "threads": Use(None, f"/{page}/threads", f"threads {id}", ("threads", {"branch": id})),
        "request changes": Use(
            (page, {"decision": "request-changes", **said}),
            (f"/{page}/request-changes", said),
            f"request-changes {id} Why? --revision 1",
            ("request_changes", {"branch": id, **said}),
        ),
    }


def promote(branch):
    id, revision = branch["id"], branch["revision"]
    tokens = [each["accept"] for each in branch["blockers"]]
    fields = {"revision": revision, "accept": tokens}
    accepting = "".join(f" --accept {each}" for each in tokens)
    return Use(
        (f"branches/{id}", {"decision": "promote", "comment": "Fine", **fields}),
        (f"/branches/{id}/promote", {"reason": "Fine", **fields}),
        f"promote {id} --revision {revision} --reason Fine{accepting}",
        ("promote", {"branch": id, "reason": "Fine", **fields}),
    )


def looking_back(id):
    preview = f"branches/{id}/rollback"
    return {
        "rollback preview": Use(
            preview, f"/{preview}", f"rollback {id} --preview", ("rollback", {"branch": id})
        ),
        "tasks": Use("tasks", "/tasks", "tasks", ("tasks", {"state": "promoted"})),
        "similar tasks": Use(
            None,
            "/tasks/similar?requirement=retry",
            "similar retry",
            ("similar", {"requirement": "retry"}),
        ),
        "state": Use(
            f"state/key{id}", f"/state/key{id}", f"state key{id}", ("state", {"key": f"key{id}"})
        ),
        "trunk": Use("trunk", "", "trunk", ("trunk", {})),
        "agents": Use("agents", "/agents", "agents", None),
        "checks": Use("checks", "/checks/history", "check history", ("check_history", {})),
        "events": Use("events", "/events", "events", ("events", {})),
        "insights": Use("insights", "/insights", "insights", ("insights", {})),
        "identity": Use(
            "identities/agent",
            "/events?involving=agent",
            "events --involving agent",
            ("events", {"involving": "agent"}),
        ),
        "provenance": Use("provenance", None, None, None),
        "queue": Use("queue", None, None, None),
    }


def roll_back(id):
    path, reason = f"branches/{id}/rollback", {"reason": "Bad"}
    return Use(
        (path, reason),
        (f"/{path}", reason),
        f"rollback {id} --reason Bad",
        ("rollback", {"branch": id, **reason}),
    )


class Tour:
    """Each commit goes through the next door. What that door lacks goes untimed through the API."""

    def __init__(self, bench, opened):
        self.bench, self.opened = bench, opened
        self.times = defaultdict(lambda: defaultdict(list))

    def use(self, door, uses):
        for name, use in uses.items():
            if getattr(use, door) is not None:
                self.times[name][door].append(timed(getattr(self.opened, door), use))
            elif isinstance(use.api, tuple):
                self.opened.api(use)

    def land(self, door, commit):
        bench, clone = self.bench, self.bench.clone
        self.use(door, {"dispatch": dispatch(uuid.uuid4().hex)})
        (branch,) = bench.agent.get("/branches?state=working")["items"]
        id = branch["id"]
        head = clone.git("commit-tree", "-p", bench.base, "-m", "Work", f"{commit}^{{tree}}")
        self.times["push"]["git"].append(
            timed(clone.git, "push", "origin", f"{head}:{branch['ref']}")
        )
        self.use(door, authoring(id) | reviewing(id))
        bench.agent.post(f"/branches/{id}/writes", key=f"key{id}", value=2)
        self.use(door, {"promote": promote(bench.agent.post(f"/branches/{id}/propose"))})
        self.times["fetch"]["git"].append(timed(bench.follow_trunk))
        self.use(door, looking_back(id))
        return id


def features(source):
    """Gives each median, and the five slowest single uses."""
    with TemporaryDirectory() as scratch:
        earlier = Clone.init(Path(scratch, "earlier"), "--bare")
        earlier.git("fetch", "--update-shallow", str(source), "HEAD:refs/real")
        first, *commits = earlier.git(
            "rev-list", "--first-parent", "--reverse", f"-{COMMITS + 1}", "refs/real"
        ).split()
        earlier.git("update-ref", TRUNK_REF, first)
        with running(earlier.path) as bench, doors.opened(bench) as opened:
            bench.clone.git("fetch", "--update-shallow", str(earlier.path), "refs/real:refs/real")
            tour = Tour(bench, opened)
            landed = [tour.land(door, commit) for door, commit in zip(cycle(doors.NAMES), commits)]
            for door, id in zip(cycle(doors.NAMES), landed[::-1][:ROLLBACKS]):
                tour.use(door, {"roll back": roll_back(id)})
    each = [
        (round(max(took)), name, door)
        for name, by in tour.times.items()
        for door, took in by.items()
    ]
    medians = {
        name: {door: round(median(took)) for door, took in by.items()}
        for name, by in tour.times.items()
    }
    return medians | {"slowest": sorted(each, reverse=True)[:5]}
