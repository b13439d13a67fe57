from tests.world import lines


def test_status_shows_a_line_comment_on_a_revision_since_re_based(world, run):
    branch = world.builder.offer({"src/app.py": lines(l10="typo")})
    world.land({"src/app.py": "new\n" + lines()})
    world.refused(world.reviewer.promote, branch)
    comments = [{"path": "src/app.py", "line": 10, "comment": "Spell this out."}]

    world.reviewer.call(branch, "request-changes", revision=1, comment="", comments=comments)

    said = run(world.builder, "status", branch.id)
    assert "on src/app.py:11 is open.\n  > typo\n  reviewer: Spell this out." in said
