"""Peers that stall, and more of them than there are descriptors, against a real server."""

import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from threading import Barrier

import pytest

from orchestrata.web.admission import RUNNING
from tests.processes import Server
from tests.world import World

# More than there are turns to run, or connections in PostgreSQL's pool.
CROWD = 3 * RUNNING


@pytest.fixture
def world(server, tmp_path):
    return World(tmp_path, server.url, in_process=False, upstream=True)


@pytest.fixture
def send(server):
    """Sends the start of a request, and leaves its connection open."""
    with ExitStack() as stack:

        def send(line, player, *headers, body=""):
            link = stack.enter_context(socket.socket())
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            link.settimeout(60)
            link.connect(("127.0.0.1", server.port))
            head = [f"{line} HTTP/1.1", "Host: gate", f"Authorization: Bearer {player.token}"]
            link.sendall("\r\n".join([*head, *headers, "", body]).encode())
            return link

        yield send


@pytest.mark.parametrize(
    "path",
    [
        "/git/app.git/git-receive-pack",
        "/git/app.git/git-upload-pack",
        "/api/v1/repos/app/tasks",
        "/hooks/app",
        "/sign-in",
    ],
)
def test_stalled_uploads_hold_up_nobody(world, send, path):
    headers = ("Content-Length: 1000", "X-Gitea-Signature: 0", "Expect: 100-continue")
    for player in [world.builder, world.tester, world.reviewer] * (CROWD // 3):
        assert b"100 Continue" in send(f"POST {path}", player, *headers, body="00").recv(100)

    assert world.land({"a": ""}).state == "promoted"


def test_a_body_that_is_cut_short_does_nothing(world, send):
    body = '{"requirement": "A"}'
    link = send("POST /api/v1/repos/app/tasks", world.builder, "Content-Length: 99", body=body)
    link.shutdown(socket.SHUT_WR)

    assert (b" 400 " in link.recv(100), world.repository.tasks.exists()) == (True, False)


def test_stalled_readers_hold_up_nobody(world, send):
    for number in range(40):
        world.builder.propose(world.builder.start(state={"k": number}), summary="x" * 100_000)
    for _ in range(CROWD):
        assert b" 200 " in send("GET /api/v1/repos/app/branches", world.tester).recv(100)

    assert world.land({"a": ""}).state == "promoted"


def test_peers_that_never_hang_up_hold_up_nobody(world, send):
    for _ in range(2 * CROWD):
        send("GET /api/v1/repos/app", world.tester, "Connection: close")

    assert world.land({"a": ""}).state == "promoted"


def test_two_hundred_calls_at_once_fit_in_256_descriptors(transactional_db, home, tmp_path):
    with Server(wrapper=["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]) as server:
        world = World(tmp_path, server.url, in_process=False)
        players = [world.agent(f"agent{number}") for number in range(10)]
        branches = [player.start({player.name: ""}).id for player in players]
        together = Barrier(200)

        def call(number):
            branch = f"/api/v1/repos/app/branches/{branches[number % 10]}"
            method, path = [
                ("POST", f"{branch}/propose"),
                ("GET", branch),
                ("GET", "/git/app.git/info/refs?service=git-upload-pack"),
                ("GET", "/healthz"),
            ][number // 10 % 4]
            headers = {"Authorization": f"Bearer {players[number % 10].token}"}
            link = HTTPConnection("127.0.0.1", server.port, timeout=60)
            link.connect()
            together.wait()
            link.request(method, path, headers=headers | {"Idempotency-Key": str(number)})
            status = link.getresponse().status
            link.close()
            return status

        with ThreadPoolExecutor(200) as pool:
            assert Counter(pool.map(call, range(200))) == {200: 200}
