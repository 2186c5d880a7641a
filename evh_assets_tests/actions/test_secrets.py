"""A key goes to its own endpoint, and nowhere else at all."""

import shutil
from pathlib import Path

from evh_assets_tests.support.fake_server import FakeServer, Response, error
from evh_assets_tests.support.mcp_client import call_tools

PLACES = ("env", "dotenv", "login", "query", "header", "nested")
KEYS = {place: f"sk-planted-{place}-0123456789" for place in PLACES}


def test_planted_keys_reach_no_file_page_event_or_output(workspace, server, dagster, monkeypatch):
    monkeypatch.setenv("OF_ENV", KEYS["env"])
    workspace.write(".env", f"OF_DOTENV={KEYS['dotenv']}\n")
    file = workspace.dataset()
    typed = server.url.replace("//", f"//me:{KEYS['login']}@") + f"?api_key={KEYS['query']}"
    plain = {"base_url": server.url, "model": "small:1b"}
    arms = {
        "env": plain | {"api_key_env": "OF_ENV"},
        "dotenv": plain | {"api_key_env": "OF_DOTENV"},
        "url": plain | {"base_url": typed},
        "header": plain | {"headers": {"X-Api-Key": KEYS["header"]}},
        "nested": plain | {"extra_body": {"auth": {"token": KEYS["nested"]}}},
    }
    for name, params in arms.items():
        workspace.arm(name, on=None, params=params)
    shown = []

    def evh(*words):
        shown.extend(workspace.evh(*words, *more, exits=None).output for more in ([], ["--json"]))

    def echoed():
        return f"{server.chats[-1]}"

    for fault in (lambda request: None, lambda request: error(400, f"bad: {echoed()}")):
        server.fault, server.reply = fault, lambda prompt: echoed()
        evh("model-add", typed, "--api-key-env", "OF_ENV")
        evh("model-onboard", "small-1b")
        evh("eval", file, "--url", typed, "--model", "small:1b")
        for name in arms:
            evh("arm-smoke", "--config", name)
            evh("run", "--config", name)
            evh("run", "--config", name, "--dry-run")
        dagster.materialize(
            tags={"evh/force": "true", "evh/confirmed": "true"}, raise_on_error=False
        )
    for command in (
        "status --live",
        "refresh --yes",
        "results",
        "models",
        "validate",
        "catalog",
        "rescore env",
    ):
        evh(*command.split())
    for command in (
        "run-compare --baseline url --candidate nested",
        "arm-link --dry-run",
        "fingerprint-migrate",
    ):
        evh(*command.split())
    for job in ("sync", "fingerprint_migrate", "resmoke_hosted"):
        dagster.execute(job)
    calls = {"status": {}, "models": {}, "runs": {}, "items": {"run": "header"}}
    shown.append(
        str(call_tools(workspace, calls | {"compare": {"baseline": "url", "candidate": "env"}}))
    )

    sent = str(server.chats)
    assert all(key in sent for place, key in KEYS.items() if place != "login")
    assert "[hidden]" in "".join(shown)
    assert "sk-planted" not in "".join(shown)
    typed_by_the_user = {
        workspace.root / ".env",
        *(workspace.data / f"configs/{name}.yaml" for name in arms),
    }
    files = {*workspace.root.rglob("*"), *Path(dagster.instance.root_directory).rglob("*")}
    assert [
        path
        for path in files - typed_by_the_user
        if path.is_file() and b"sk-planted" in path.read_bytes()
    ] == []


def test_a_credential_moves_no_hash(workspace, server):
    workspace.dataset()
    hashes = set()
    for key in ("", KEYS["login"], KEYS["query"]):
        url = server.url.replace("//", f"//me:{key}@") if key else server.url
        headers = {"headers": {"Authorization": f"Bearer {key}"}} if key else {}
        workspace.arm(on=None, params={"base_url": url, "model": "small:1b"} | headers)
        hashes.add(workspace.run()["fingerprint"]["hash"])
        shutil.rmtree(workspace.data / "runs")

    assert len(hashes) == 1


def test_openais_key_is_not_sent_elsewhere_and_no_key_follows_a_redirect(sums, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEYS["env"])
    sums.run()
    assert "sk-planted" not in str(server.requests)

    sums.arm(params={"api_key_env": "OPENAI_API_KEY"})
    with FakeServer() as elsewhere:
        server.fault = lambda request: Response(
            307, "", {"location": f"{elsewhere.url}/chat/completions"}
        )
        assert "redirect is never followed" in sums.run(exits=3)["stopped"]
    assert server.chats[-1].headers["authorization"] == f"Bearer {KEYS['env']}"
    assert elsewhere.requests == []


def test_calls_go_through_the_proxy_that_the_environment_names(workspace, server, monkeypatch):
    workspace.dataset(items=1)
    with FakeServer("plain") as proxy:
        for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        workspace.arm(on=None, params={"base_url": server.url, "model": "small:1b"})
        workspace.run()

    assert (server.requests, proxy.chats[0].path) == ([], f"{server.url}/chat/completions")
