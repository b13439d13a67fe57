"""Judges the promises from what the clients were told, the public API and a clone of trunk.

It shares no code with the server.
"""

import re
from collections import Counter, defaultdict


def unchecked_trees(hosted, passed):
    """Yields a fault for each tree that trunk's ref has stood at, and that never passed."""
    for tree in hosted.git("log", "--walk-reflogs", "--format=%T", "mainline").split():
        if tree not in passed:
            yield f"trunk moved to the tree {tree}, which never passed"


def broken_promises(history, reader, clone, *, has_checks):
    branches = {each["id"]: each for each in reader.everything("/branches")}
    events = {each["id"]: each for each in reader.everything("/events")}
    done, tried = defaultdict(list), defaultdict(list)
    for each in history:
        if found := re.fullmatch(r"/branches/(\d+)/(\w+)", each.path):
            tried[int(found[1]), found[2]].append(each)
            if each.status and each.status < 300:
                done[int(found[1]), found[2]].append(each)
    log = clone.git(
        "log", "--reverse", "--format=%(trailers:separator=%x09)", "FETCH_HEAD"
    ).splitlines()
    trunk = [dict(re.findall(r"Orchestrata-(\w+): ([^\t]*)", line)) for line in log if line]

    yield from _acknowledged(history, branches, events, done)
    in_effect = []
    yield from _replayed(trunk, branches, tried, done, in_effect, has_checks)
    yield from _as_it_ended(in_effect, reader, clone, branches, done)
    live = Counter(
        t["requirement"]
        for t in reader.everything("/tasks")
        if t["state"] in ("open", "in_flight", "promoted")
    )
    yield from (
        f"{requirement} was handed out twice" for requirement, count in live.items() if count > 1
    )


def _acknowledged(history, branches, events, done):
    for each in history:
        if (
            each.status in (403, 409)
            and events.get(each.reply["event"], {}).get("code") != each.reply["code"]
        ):
            yield f"a refusal of {each.path} is not on the record"
        if each.status == 201 and each.reply["branch"]["id"] not in branches:
            yield f"task {each.reply['id']} was lost"
    for (id, verb), operations in done.items():
        branch = branches[id]
        is_done = any(each.status == 200 for each in operations)
        if verb == "promote" and is_done and not branch["commit"]:
            yield f"the promotion of #{id} was lost"
        if verb == "rollback" and is_done and branch["state"] != "rolled_back":
            yield f"the rollback of #{id} was lost"
        if verb == "push" and branch["head"] != operations[-1].body["head"]:
            yield f"the push to #{id} was lost"


def _values(in_effect, done):
    return {each.body["key"]: each.body["value"] for id in in_effect for each in done[id, "writes"]}


def _replayed(trunk, branches, tried, done, in_effect, has_checks):
    landed = set()
    for commit, following in zip(trunk, [*trunk[1:], {}], strict=True):
        if "Rollback" in commit:
            in_effect.remove(int(commit["Rollback"]))
        else:
            id, promoter = int(commit["Branch"]), commit["Promoter"]
            named = {
                each.body["revision"] for each in tried[id, "promote"] if each.actor == promoter
            }
            if id in landed or promoter == tried[id, "propose"][0].actor:
                yield f"#{id} landed twice, or was promoted by its author"
            # These agents never revise, and with checks an approval may survive a re-base.
            if branches[id]["revision"] not in named and not (has_checks and named):
                yield f"#{id} landed at a revision that its promoter did not name"
            if not {each.body["on"] for each in done[id, "pins"]} <= set(in_effect):
                yield f"#{id} landed before its provider"
            landed.add(id)
            in_effect.append(id)
        if "Rollback" not in following or "Rollback" not in commit:
            yield from _unmet(in_effect, tried, done)


def _unmet(in_effect, tried, done):
    now = _values(in_effect, done)
    for id in in_effect:
        for need in tried[id, "propose"][-1].body["requires"]:
            key = need["state"]
            if _values([id], done).get(key, True) and now.get(key) is not True:
                yield f"#{id} was left without {key}"


def _as_it_ended(in_effect, reader, clone, branches, done):
    if set(in_effect) != {id for id, each in branches.items() if each["state"] == "promoted"}:
        yield "git and the API disagree on what is promoted"
    if clone.files("FETCH_HEAD") != {f"file{id}" for id in in_effect if branches[id]["head"]}:
        yield "trunk's files are not those of the promoted branches"
    expected = _values(in_effect, done)
    for key in _values(branches, done):
        if reader.get(f"/state/{key}")["value"] != expected.get(key):
            yield f"{key} does not have the value of the newest promoted write"
