import asyncio
import json

from mcp import Client, StdioServerParameters, stdio_client

from tests.clones import Clone
from tests.processes import COMMAND


def test_from_dispatch_to_promotion_with_only_an_mcp_client_and_git(
    world, environment_of, tmp_path
):
    world.source.git("clone", ".", str(tmp_path / "app"))
    clone = Clone(tmp_path / "app")
    other = Clone.init(tmp_path / "other")
    other.commit({"theirs": ""})

    def session(player):
        launch = {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"], "cwd": clone.path}
        return Client(stdio_client(StdioServerParameters(**launch, env=environment_of(player))))

    async def call(client, tool, *, fails=False, **arguments):
        result = await client.call_tool(tool, arguments)
        assert result.is_error == fails, result
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def story():
        async with session(world.builder) as author, session(world.critic) as reviewer:
            assert all(tool.description for tool in (await author.list_tools()).tools)
            elsewhere = {"checkout": True, "directory": str(other.path)}
            wrong = await call(author, "dispatch", requirement="Add a", fails=True, **elsewhere)
            assert wrong["code"] == "wrong_clone"
            task = await call(author, "dispatch", requirement="Add a", paths=["a"], checkout=True)
            id = task["branch"]["id"]
            await call(author, "checkout", branch=id, directory=str(other.path), fails=True)
            clone.commit({"a": "1"})
            await call(author, "write", branch=id, key="k", value={"n": [1]})
            await call(author, "write", branch=id, key="text", value="[1]")
            for tool, slip in (
                ("propose", {"flag": ["Drops a table"]}),
                ("propose", {"directory": "nowhere"}),
                ("write", {"key": "k"}),
            ):
                assert (await call(author, tool, branch=id, fails=True, **slip))["hint"]
            await call(author, "propose", branch=id, requires=[{"file": "a", "exists": True}])
            refusal = await call(author, "promote", branch=id, revision=1, fails=True)
            assert (refusal["code"], bool(refusal["hint"])) == ("self_merge", True)
            assert [each["id"] for each in (await call(reviewer, "status"))["items"]] == [id]
            await call(reviewer, "promote", branch=id, revision=1)
            return await call(author, "wait", branch=id)

    assert asyncio.run(story())["state"] == "promoted"
    assert (world.read("a"), world.state("k").value) == ("1", {"n": [1]})
    assert world.state("text").value == "[1]"
