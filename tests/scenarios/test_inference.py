"""Undeclared dependencies. Each sample is a base, what a provider adds, and a file that uses it."""

from typing import NamedTuple

import pytest

GO_MOD = {"go.mod": "module example.test/app\n"}


class Sample(NamedTuple):
    name: str
    without: dict
    provided: dict
    use: dict


SAMPLES = {
    "python": Sample(
        "`backoff` at app/client.py:1",
        {"app/retry.py": "LIMIT = 3\n"},
        {"app/retry.py": "LIMIT = 3\ndef backoff(n):\n    return n\n"},
        {"app/client.py": "from app.retry import backoff\n\nbackoff(1)\n"},
    ),
    "javascript": Sample(
        "`backoff` at lib/client.js:1",
        {"lib/retry.js": "exports.LIMIT = 3;\n"},
        {"lib/retry.js": "exports.LIMIT = 3;\nexports.backoff = function (n) { return n; };\n"},
        {"lib/client.js": "const { backoff } = require('./retry');\nbackoff(1);\n"},
    ),
    "typescript": Sample(
        "`Policy` at lib/client.ts:1",
        {"lib/retry.ts": "export const LIMIT = 3;\n"},
        {"lib/retry.ts": "export const LIMIT = 3;\nexport interface Policy { tries: number }\n"},
        {"lib/client.ts": "import type { Policy } from './retry.js';\nlet policy: Policy;\n"},
    ),
    "go": Sample(
        "`Backoff` at main.go:3",
        {**GO_MOD, "retry/retry.go": "package retry\n"},
        {"retry/retry.go": "package retry\nfunc Backoff(n int) int { return n }\n"},
        {"main.go": 'package main\nimport "example.test/app/retry"\nvar n = retry.Backoff(1)\n'},
    ),
}


@pytest.fixture(params=SAMPLES)
def sample(request, world):
    world.land(SAMPLES[request.param].without)
    return SAMPLES[request.param]


def inferred(refusal, code, sample, other):
    (finding,) = refusal.refusals
    assert (finding.code, finding.inferred, finding.branches) == (code, True, [other.id])
    assert sample.name in finding.detail
    return finding.accept


def test_a_name_that_only_a_sibling_defines_dangles(world, sample):
    provider, user = world.builder.start(sample.provided), world.tester.offer(sample.use)

    inferred(world.refused(world.reviewer.promote, user), "dangling_dependency", sample, provider)

    world.reviewer.promote(world.tester.pin(user, on=provider))
    world.reviewer.promote(world.builder.propose(provider))
    world.run_jobs()
    assert (provider.id, "plain") in [(pin.provider, pin.kind) for pin in world.show(user).pins]


def test_a_provider_is_not_rolled_back_while_the_use_remains(world, sample):
    provider, user = world.land(sample.provided), world.land(sample.use)
    assert (provider.id, "inferred") in [(pin.provider, pin.kind) for pin in user.pins]

    inferred(world.refused(world.reviewer.rollback, provider), "dangling_dependency", sample, user)

    world.land(dict.fromkeys(sample.use))
    assert world.reviewer.rollback(provider).state == "rolled_back"


def test_a_branch_is_stale_when_trunk_removes_a_name_that_it_uses(world, sample):
    world.land(sample.provided)
    user = world.builder.offer(sample.use)
    removal = world.land(sample.without)

    refusal = world.refused(world.reviewer.promote, user)

    assert (refusal.codes, refusal.refusals[0].branches) == (
        ["stale", "precondition_unmet"],
        [removal.id],
    )
    assert sample.name in refusal.detail
    assert world.reviewer.accept_and_promote(world.show(user)).state == "promoted"


def test_removing_a_name_that_promoted_work_uses_breaks_it(world, sample):
    world.land(sample.provided)
    user = world.land(sample.use)
    removal = world.builder.offer(sample.without)

    inferred(world.refused(world.reviewer.promote, removal), "breaks_dependent", sample, user)

    assert world.builder.report(removal, dict.fromkeys(sample.use)).blockers == []


def test_a_human_may_overrule_an_inferred_rollback_refusal_or_release_the_pin(world):
    sample = SAMPLES["python"]
    world.land(sample.without)
    provider, user = world.land(sample.provided), world.land(sample.use)
    token = world.reviewer.preview(provider).blockers[0].accept

    world.reviewer.rollback(provider, accept=[token])
    assert sample.name in world.events("branch.rolled_back")[0].data.overruled[0]

    world.reviewer.rollback(user)
    again, user = world.land(sample.provided), world.land(sample.use)
    world.reviewer.release(user.pins[-1])
    assert world.reviewer.preview(again).blockers == []


def test_a_use_of_what_only_an_abandoned_branch_defined_is_unmet(world):
    provider = world.builder.start({"newmod.py": "X = 1\n"})
    user = world.tester.offer({"a.py": "import newmod\nimport requests\n"})

    world.builder.abandon(provider)

    inferred(
        world.refused(world.reviewer.promote, user),
        "precondition_unmet",
        Sample("the module `newmod` at a.py:1", {}, {}, {}),
        provider,
    )


def test_a_file_that_cannot_be_analysed_is_skipped_and_named(world, client):
    files = {
        "broken.py": "def (:\n",
        "huge.js": "a;\n" * 200_000,
        "lib.rs": "",
        "fine.py": "x = 1\n",
    }
    branch = world.builder.offer(files)
    client.force_login(world.reviewer.identity)

    page = client.get(f"/r/app/branches/{branch.id}").text

    assert branch.blockers == []
    for words in (
        "3 files were not analysed",
        "could not be parsed",
        "over 512 KiB",
        "not in a supported",
    ):
        assert words in page


def test_a_later_use_of_a_parameter_rests_on_the_branch_that_added_it(world):
    body = "):\n    a = 1\n    b = 2\n    c = 3\n    return {}\n"
    world.land({"u.py": "def f(" + body.format("a")})
    provider = world.land({"u.py": "def f(limit" + body.format("a")})
    user = world.land({"u.py": "def f(limit" + body.format("limit")})

    assert world.reviewer.preview(provider).cascade == [user.id]


def test_a_member_that_was_in_use_before_anything_here_defined_it_is_a_librarys(world):
    world.land({"old.py": "def f(client):\n    client.paginate()\n"})
    provider = world.builder.offer({"u.py": "class A:\n    def paginate(self): pass\n"})

    world.land({"new.py": "def g(client):\n    client.paginate()\n"})

    assert world.reviewer.preview(world.reviewer.promote(provider)).blockers == []


def test_a_plain_pin_stays_plain_when_the_code_also_uses_the_provider(world):
    provider = world.land({"lib.py": "def helper():\n    pass\n", "schema.sql": "create table t"})
    branch = world.builder.start({"use.py": "from lib import helper\n\nhelper()\n", "q.sql": "t"})
    world.builder.pin(branch, provider)
    world.reviewer.promote(world.builder.propose(branch))
    world.land({"use.py": "print()\n"})

    assert world.refused(world.reviewer.rollback, provider).code == "dangling_dependency"
