"""Agents and reviewers that act at random, and write down all that they are told."""

import random
import time
import uuid
from dataclasses import dataclass

import httpx

from tests.clones import GitFailed

PATIENCE_SECONDS = 180
KEYS = [f"flag{number}" for number in range(12)]


@dataclass(frozen=True)
class Operation:
    """One request that a player made, and its reply. `status` is None if it got no answer."""

    actor: str
    path: str
    body: dict
    status: int | None
    reply: dict | None


class Player:
    def __init__(self, name, token, urls, history, seed):
        self.name, self.token, self.urls, self.history = name, token, urls, history
        self.random = random.Random(f"{seed} {name}")
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"}, timeout=60, verify=False
        )

    def send(self, method, path, **options):
        deadline, key = time.monotonic() + PATIENCE_SECONDS, {"Idempotency-Key": uuid.uuid4().hex}
        while time.monotonic() < deadline:
            url = f"{self.random.choice(self.urls)}/api/v1/repos/app{path}"
            try:
                response = self.http.request(method, url, headers=key, **options)
                if response.status_code < 500:
                    return response.status_code, response.json() if response.content else None
            except httpx.TransportError:
                pass
            time.sleep(0.5)
        return None, None

    def get(self, path, **query):
        return self.send("GET", path, params=query)[1]

    def everything(self, path, **query):
        items, page = [], {"next": 0}
        while page["next"] is not None:
            page = self.get(path, limit=500, after=page["next"], **query)
            items += page["items"]
        return items

    def post(self, path, **body):
        status, reply = self.send("POST", path, json=body)
        self.history.append(Operation(self.name, path, body, status, reply))
        return reply if status and status < 300 else None


class Agent(Player):
    def act(self, clone):
        choose = self.random
        task = self.post("/tasks", requirement=f"Job {choose.randrange(1500)}")
        if not task:
            return
        path, key = f"/branches/{task['branch']['id']}", choose.choice(KEYS)
        if choose.random() < 0.5:
            self.push(clone, task["branch"])
        else:
            self.post(
                f"{path}/writes",
                key=choose.choice([key, f"own{task['id']}"]),
                value=choose.random() < 0.8,
            )
        needs = [{"state": choose.choice(KEYS), "equals": True}] * (choose.random() < 0.4)
        if not (branch := self.post(f"{path}/propose", requires=needs)):
            return
        for blocker in branch["blockers"][:1]:
            if blocker["code"] == "dangling_dependency":
                self.post(f"{path}/pins", on=blocker["branches"][0])
            else:
                self.post(f"{path}/abandon")
        if choose.random() < 0.2:
            self.post(f"{path}/promote", revision=branch["revision"] or 1)

    def push(self, clone, branch):
        clone.git("checkout", "--quiet", "--detach", "mainline")
        head = clone.commit({f"file{branch['id']}": self.name})
        remote = self.random.choice(self.urls).replace("://", f"://x:{self.token}@")
        try:
            clone.git("push", f"{remote}/git/app.git", f"HEAD:{branch['ref']}")
            status = 200
        except GitFailed:
            status = None
        self.history.append(
            Operation(self.name, f"/branches/{branch['id']}/push", {"head": head}, status, None)
        )


class Reviewer(Player):
    def act(self, _clone=None):
        rolling_back = self.random.random() < 0.15
        found = self.get("/branches", state="promoted" if rolling_back else "proposed", limit=30)
        ready = [each for each in (found or {"items": []})["items"] if not each["blockers"]]
        if not ready:
            time.sleep(0.3)
            return
        branch = self.random.choice(ready)
        path = f"/branches/{branch['id']}"
        if not rolling_back:
            self.post(f"{path}/promote", revision=branch["revision"])
        elif preview := self.get(f"{path}/rollback"):
            self.post(
                f"{path}/rollback",
                reason="Soak",
                cascade=preview["cascade"] * self.random.randrange(2),
            )


class Checker(Player):
    """An outside CI in which some pairs of files cannot stand together, and a first try may flake.

    `passed` has every tree that it has reported as passing, whether or not an answer came.
    """

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.passed = set()

    def act(self, hosted):
        time.sleep(1)
        for run in (self.get("/checks") or {"items": []})["items"]:
            ids = {int(name.removeprefix("file")) for name in hosted.files(run["commit"])}
            clashes = any(id % 5 == 0 and ids & {id + 1, id + 2, id + 3} for id in ids)
            passed = not clashes and (run["attempt"] > 1 or self.random.random() > 0.05)
            self.passed |= {run["tree"]} if passed else set()
            self.send("POST", f"/checks/{run['id']}", json={"passed": passed})
