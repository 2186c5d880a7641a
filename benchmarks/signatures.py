"""How often behaviour signatures catch a swap of build, and how often they cry wolf.

    python -m benchmarks.signatures llama.cpp --trials 34 --samples samples.json

Each trial has its own seeded probes. It takes a baseline of each real build, checks that build
again, and checks each other build against it. Only chat replies are read, so no digest helps.
"""

import argparse
import asyncio
import itertools
import json
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from evh_assets.domain import behaviour
from evh_assets.domain.address import Address
from evh_assets.servers.chat import Chat
from evh_assets.servers.connection import connected
from evh_assets_tests.support.real_servers import llama_server, ollama

BUILDS = ("f16", "q8", "q4")
ROUNDS = behaviour.BASELINE_ROUNDS


async def rounds_of(address, seed, cache):
    """The baseline, and a check: one round, or two where any way of reading it wants a second."""
    params = {"max_tokens": behaviour.PROBE_TOKENS, "logprobs": True, "top_logprobs": 5}
    async with connected(address) as server:
        chat = Chat(server, params | {"extra_body": {"cache_prompt": cache}})

        async def ask_round():
            if server.name == "ollama" and not cache:  # it has no switch, but unloading empties it
                unload = {"model": address.model, "keep_alive": 0}
                await server.http.ask(f"{server.http.origin}/api/generate", unload)
                await asyncio.sleep(0.2)
            return [behaviour.sample_of(await chat.ask(probe)) for probe in behaviour.probes(seed)]

        rounds = [await ask_round() for _ in range(ROUNDS + 1)]
        for seen in (rounds, texts_only(rounds)):
            if behaviour.moved_probes(seen[:ROUNDS], seen[ROUNDS:]):
                return [*rounds, await ask_round()]
        return rounds


def texts_only(rounds):
    return [[sample | {"positions": []} for sample in one] for one in rounds]


async def verdict(baseline, later):
    remaining = iter(later)

    async def ask_round():
        return next(remaining)

    return (await behaviour.judge([baseline], ask_round))[0]


def report(trials):
    for label, read in (("log-probabilities", list), ("text alone", texts_only)):
        print(f"{label}:")
        unchanged = Counter()
        for was, now in itertools.product(BUILDS, repeat=2):
            later = slice(ROUNDS, None) if was == now else slice(2)
            verdicts = Counter(
                asyncio.run(verdict(read(trial[was][:ROUNDS]), read(trial[now][later])))
                for trial in trials
            )
            if was == now:
                unchanged += verdicts
            else:
                print(f"  {was} to {now}: {dict(verdicts)}")
        print(f"  unchanged: {dict(unchanged)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", choices=["ollama", "llama.cpp"])
    parser.add_argument("--cache", action="store_true", help="leave the prompt cache on")
    parser.add_argument("--trials", type=int, default=34)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--samples", type=Path, required=True, help="kept, so that it can go on")
    given = parser.parse_args()
    trials = json.loads(given.samples.read_text()) if given.samples.exists() else []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if given.server == "ollama":
            url = stack.enter_context(ollama(folder)).url
            at = {build: Address("openai", url, f"smol:{build}") for build in BUILDS}
        else:
            urls = {build: stack.enter_context(llama_server(folder, build)) for build in BUILDS}
            at = {build: Address("openai", url, f"{build}.gguf") for build, url in urls.items()}
        for seed in range(given.first_seed + len(trials), given.first_seed + given.trials):
            trials.append({b: asyncio.run(rounds_of(at[b], seed, given.cache)) for b in BUILDS})
            given.samples.write_text(json.dumps(trials))
    report(trials)


if __name__ == "__main__":
    main()
