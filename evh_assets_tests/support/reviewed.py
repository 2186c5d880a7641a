"""A project with something of everything for a reviewer to look at."""

from evh_assets_tests.support import fake_server
from evh_assets_tests.support.project import OTHER_DIGEST

HOSTILE = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"


def fill(workspace, server, gateway):
    """`small` is two builds, `big` is hosted, `adder` is a baseline, `claude` has no record."""
    workspace.dataset(items=120)
    workspace.record(laptop=server.url, desktop=server.url)
    workspace.edit(
        "data/models/small.yaml", lambda record: record.update(weights="open", notes=HOSTILE)
    )
    workspace.arm(params={"prompt": "Add: {input}", "max_tokens": 64})
    workspace.arm("sums_desktop", on="small@desktop")
    workspace.evh("model-add", gateway.url, "--provider", "openrouter", "--id", "big")
    workspace.edit("data/models/big.yaml", lambda record: record.update(weights="proprietary"))
    workspace.arm("sums_big", on="big@openrouter")
    workspace.write(
        "data/models/adder.yaml", {"model_id": "adder", "kind": "baseline", "aliases": ["adder"]}
    )
    workspace.evh("model-set", "small", "reasoning_effort=none", "--why", "it reasoned in a loop")
    workspace.evh("refresh", "--yes")
    server.models["small:1b"] = OTHER_DIGEST
    server.reply = lambda prompt: HOSTILE if "7 +" in prompt else fake_server.sums(prompt)
    workspace.evh("refresh", "--machine", "laptop")
    workspace.stale("--live")
    workspace.arm("unrun", on=None, params={"provider": "anthropic", "model": "claude"})
