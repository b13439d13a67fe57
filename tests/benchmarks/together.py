"""Work that lands together: the members of a group, and the branches in the queue."""

import json
import time
import uuid

from tests.benchmarks import doors
from tests.benchmarks.bench import compared, median, running, timed
from tests.benchmarks.doors import Use

SAMPLES = 5


def push_a_file_to_each(bench, branches):
    commits = [
        (each["ref"], bench.base, {f"part{n}/notes.txt": f"Part {n}\n"})
        for n, each in enumerate(branches)
    ]
    bench.clone.import_commits(commits)
    bench.clone.git("push", "--quiet", "origin", *(each["ref"] for each in branches))


def reading(bench, name, use):
    with doors.opened(bench) as opened:
        return {
            f"{name}, {door}": median(timed(getattr(opened, door), use) for _ in range(SAMPLES))
            for door in doors.NAMES
            if getattr(use, door) is not None
        }


def groups(source):
    """Takes a group of 10 members, and one of 100, from its plan to trunk."""

    def of(count):
        members = [
            {"name": f"m{n}", "assignee": "agent", "paths": [f"part{n}/"]} for n in range(count)
        ]
        plan = {"requirement": uuid.uuid4().hex, "policy": "all_or_nothing", "members": members}
        with running(source) as bench:
            planned = timed(bench.agent.post, "/groups", **plan)
            branches = [each["branch"] for each in bench.agent.get("/groups/1")["members"]]
            push_a_file_to_each(bench, branches)
            *reports, settling = (
                timed(bench.agent.post, f"/branches/{each['id']}/propose") for each in branches
            )
            use = Use("groups/1", "/groups/1", "group show 1", ("groups", {"group": 1}))
            read = reading(bench, "read", use)
            (node,) = bench.reviewer.get("/inbox")["items"]
            return read | {
                "plan": round(planned),
                "report": median(reports),
                "last report": round(settling),
                "promote": round(bench.promote(node)),
            }

    return compared(of(10), of(100))


def queue(source):
    """Approves 10 branches, and 100, while trunk is guarded by a check that passes at once."""

    def of(count):
        with running(source) as bench:
            added = bench.command("identity", "add", "ci", "--kind", "agent", "--role", "checker")
            checker = bench.caller(added["token"])
            bench.command("repo", "set", "app", "checks", json.dumps([{"name": "ci"}]))

            def pass_the_runs():
                runs = checker.get("/checks")["items"]
                return [timed(checker.post, f"/checks/{run['id']}", passed=True) for run in runs]

            branches = [bench.dispatch(paths=[f"part{n}/"]) for n in range(count)]
            push_a_file_to_each(bench, branches)
            for each in branches:
                bench.agent.post(f"/branches/{each['id']}/propose")
            while pass_the_runs():
                pass
            approvals = [bench.promote(each) for each in branches]
            read = reading(bench, "queue", Use("queue", None, None, None))
            started, runs = time.perf_counter(), []
            while bench.agent.get("/branches?state=approved&limit=1")["items"]:
                runs += pass_the_runs()
                time.sleep(0.05)
            drained = round(1000 * (time.perf_counter() - started))
            return read | {"approve": median(approvals), "all land": drained, "runs": len(runs)}

    return compared(of(10), of(100))
