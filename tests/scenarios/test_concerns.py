"""A change with a concern goes to a human, and a secret is stopped and never repeated."""

import pytest

from orchestrata.models import Branch, Comment, Event, Revision
from orchestrata.rules.errors import Invalid
from tests.analysis.test_secrets import TOKEN, noise
from tests.world import lines

TESTS = {"tests/test_a.py": "def test_a():\n    assert 1\n\n\ndef test_b():\n    assert 2\n"}
CI = {".github/workflows/ci.yml": "on: []\n"}


def kinds(branch):
    return [concern.kind for concern in branch.concerns]


def test_a_dangerous_change_needs_a_human_who_is_recorded_as_shown_it(world):
    world.land({**TESTS, "a": ""})
    files = {"docs/guide.md": "Typo\n", "tests/test_a.py": None, **CI}
    branch = world.builder.offer(files, paths=["docs/"])

    assert kinds(branch) == ["test_removed", "ci_changed", "out_of_scope"]
    assert (branch.route, branch.blockers) == ("human", [])
    assert world.critic.get("/inbox")["items"] == []
    assert "removes tests" in world.refused(world.critic.promote, branch).detail
    world.reviewer.promote(branch)
    shown = world.events("branch.approved", branch=branch.id)[0].data.concerns
    assert [each.detail for each in shown] == [each.detail for each in branch.concerns]


def test_a_quiet_concern_is_shown_and_needs_no_human(world):
    branch = world.builder.offer(CI)
    for kinds_given in (["secret"], ["ci"], "ci_changed", [{}]):
        with pytest.raises(Invalid, match="quiet_concerns"):
            world.configure(quiet_concerns=kinds_given)

    world.configure(quiet_concerns=["ci_changed"])

    assert kinds(world.critic.promote(branch)) == ["ci_changed"]


def test_a_concern_that_the_author_takes_back_is_gone(world):
    branch = world.builder.offer({"a": "", **CI})

    mended = world.builder.report(branch, dict.fromkeys(CI))

    assert (kinds(mended), world.critic.promote(mended).state) == ([], "promoted")


def test_accepting_one_secret_outlives_a_rebase_and_accepts_no_other(world):
    branch = world.builder.offer({"src/app.py": lines(l15=f"KEY = '{TOKEN}'")})
    accepted = {"accept": [branch.blockers[0].accept], "reason": "It is a dummy."}
    assert world.refused(world.reviewer.promote, branch).codes == ["secret"]
    world.land({"src/app.py": "new\n" + lines()})
    assert world.show(branch).blockers[0].accept == branch.blockers[0].accept

    other = world.builder.report(branch, {"src/app.py": lines(l15=f"KEY = 'ghp_{noise(37)[1:]}'")})

    assert world.refused(world.reviewer.promote, other, **accepted).codes == ["secret"]
    assert world.reviewer.accept_and_promote(other).state == "promoted"


def test_a_human_hears_of_a_secret_that_its_author_has_removed(world):
    world.critic.get("/inbox")
    branch = world.builder.offer({"key.py": f"KEY = '{TOKEN}'\n"})

    mended = world.builder.report(branch, {"key.py": "KEY = ''\n"})

    assert (mended.route, mended.blockers) == ("human", [])
    assert "revision 1 had a secret" in mended.route_reason
    assert world.refused(world.critic.promote, mended).code == "human_required"


def test_a_secret_is_repeated_nowhere(world, client):
    ci = world.require_check()
    files = {"src/app.py": f"KEY = '{TOKEN}'\n" + lines(l18="x"), "app.json": f'{{"k": "{TOKEN}"}}'}
    needs = [{"file": "app.json", "at": "k", "equals": 1}]
    branch = world.builder.offer(files, summary=f"Uses {TOKEN}", flags=[TOKEN], requires=needs)
    run = ci.post(f"/checks/{branch.checks[0].id}", passed=False, log=f"Bad token {TOKEN}")
    world.run_jobs()
    thread = world.reviewer.comment(branch, f"Remove {TOKEN}", path="src/app.py", line=1)
    world.builder.reply(thread, f"{'x' * 280} {TOKEN}")
    world.refused(world.reviewer.promote, branch, reason=TOKEN)
    world.reviewer.request_changes(branch, f"Not {TOKEN}")
    world.builder.report(branch, {"src/app.py": lines(l18="x")})

    client.force_login(world.reviewer.identity)
    page = f"/r/app/branches/{branch.id}"
    said = [
        *(world.show(branch), world.reviewer.threads(branch), world.events(), run),
        *(world.reviewer.diff(branch, **query) for query in ({"revision": 1}, {"since": 1})),
        *(client.get(url).text for url in (page, f"{page}?revision=1", "/r/app/")),
        client.get(f"{page}/revisions/1/files/1?whole").text,
        *(list(rows.objects.values()) for rows in (Branch, Comment, Event, Revision)),
    ]
    assert [each for each in said if TOKEN[4:14] in str(each)] == []
    assert thread.quote == "KEY = 'ghp_[secret hidden]'"


def test_a_proposal_from_before_an_upgrade_is_read_before_it_can_land(world):
    branch = world.builder.offer(CI)
    Revision.objects.update(concerns=None)

    assert world.refused(world.critic.promote, branch).codes == ["human_required"]


def test_masking_hides_no_code(world):
    payload = "\n".join(noise(64, seed=n) for n in range(3))
    marker = "PRIVATE KEY"
    framed = f"# BEGIN {marker}\n# {noise(64)}\nshutil.rmtree(DATA)\n# END {marker}\n"
    branch = world.builder.offer({"a.py": f'exec(decode("""\n{payload}\n"""))\n', "b.py": framed})

    encoded, between = (file.patch for file in world.critic.diff(branch)["items"])

    assert all(line in encoded for line in payload.split())
    assert "+# [secret hidden]\n+shutil.rmtree(DATA)" in between


def test_no_secret_lands_in_a_commits_message(world):
    landed = world.land({"a": ""}, requirement=f"{'Rotate ' * 11}{TOKEN}")

    world.reviewer.call(landed, "rollback", reason=f"It leaks {TOKEN}")

    assert TOKEN[4:14] not in world.hosted.git("log", world.tip)
