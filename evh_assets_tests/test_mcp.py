from evh_assets_tests.support.mcp_client import call_tools


def test_the_official_client_lists_and_calls_every_tool(sums, server):
    sums.evh("refresh")
    server.reply = lambda prompt: "1"
    sums.arm("ones", params={"max_tokens": 8})
    sums.run("ones")
    server.requests.clear()
    calls = {
        "models": {"status": "vetted"},
        "status": {"arm": "sums*"},
        "runs": {"limit": 1},
        "items": {"run": "ones", "offset": 3, "limit": 1},
        "compare": {"baseline": "sums_small", "candidate": "ones"},
        "items of no run": {"run": "nope"},
    }

    tools, replies = call_tools(sums, calls)

    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == calls.keys() - {
        "items of no run"
    }
    said = {name: reply.structured_content for name, reply in replies.items()}
    assert said["models"]["models"] == sums.evh("models", "--json").json["models"]
    assert said["status"] == sums.evh("status", "--arm", "sums*", "--json").json
    assert (said["runs"]["total"], said["runs"]["runs"][0]["config_id"]) == (2, "ones")
    assert (said["items"]["items"][0]["input"], said["items"]["next_offset"]) == (
        "What is 3 + 1?",
        4,
    )
    assert (said["compare"]["moved"], said["compare"]["paired"]["worse"]) == (["settings"], 4)
    assert "no run has the id" in replies["items of no run"].content[0].text
    assert server.requests == []
