"""Asking a deployment our own questions, for an onboarding or a behaviour check."""

from collections.abc import Sequence

from evh_assets.adapters.retrying import Retrier
from evh_assets.domain import behaviour
from evh_assets.domain.errors import EvhError, Unfinished, Unreachable
from evh_assets.domain.item import Answer, CallFailed
from evh_assets.domain.values import Doc, present
from evh_assets.servers.chat import Chat
from evh_assets.servers.server import Server
from evh_assets.store.signatures import Signature

_MOST_TRIES = 4


class Prober:
    """An answer that is not the model's own raises `CallFailed`; a failure, `Unfinished`."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.answers: list[Answer] = []
        self.notes: list[str] = []
        self._always: Doc = {}

    @property
    def spent_usd(self) -> float | None:
        costs = [answer.cost_usd for answer in self.answers]
        return None if None in costs else sum(cost or 0 for cost in costs)

    async def ask(self, prompt: str, params: Doc) -> Answer:
        chat = Chat(self.server, params | self._always)
        try:
            answer = await Retrier(most_tries=_MOST_TRIES).call(lambda: chat.ask(prompt))
        except CallFailed as failure:
            if failure.fault in ("foreign", "item"):
                raise
            if failure.fault == "final" and "temperature" in str(failure) and not self._always:
                self._always = {"temperature": None}
                self.notes.append("it refuses a temperature: give its arms `temperature: null`")
                return await self.ask(prompt, params)
            kind = _Declined if failure.fault == "final" else Unfinished
            raise (Unreachable if failure.fault == "unreachable" else kind)(
                str(failure)
            ) from failure
        self.answers.append(answer)
        return answer

    async def ask_if_able(self, prompt: str, params: Doc, optional: Doc) -> tuple[Answer, Doc]:
        """The answer, and the params that gave it: without `optional`, if those are refused."""
        try:
            return await self.ask(prompt, params | optional), params | optional
        except EvhError as error:
            if isinstance(error, Unfinished) and not isinstance(error, _Declined):
                raise
        return await self.ask(prompt, params), params

    async def take_signature(self, settings: Doc) -> Signature:
        probes = behaviour.probes()
        _, params = await self.ask_if_able(
            probes[-1],
            present(settings) | {"max_tokens": behaviour.PROBE_TOKENS},
            {"logprobs": True, "top_logprobs": behaviour.TOP_LOGPROBS},
        )
        rounds = [await self._round(probes, params) for _ in range(behaviour.BASELINE_ROUNDS)]
        return Signature(probes=probes, params=params | self._always, baselines=[rounds])

    async def judge(self, signature: Signature) -> tuple[behaviour.Verdict, list[behaviour.Round]]:
        try:
            return await behaviour.judge(
                signature.baselines, lambda: self._round(signature.probes, signature.params)
            )
        except _Declined as refusal:  # such as a new backend that gives no log-probabilities
            self.notes.append(f"the probes were refused: {refusal}")
            return "cannot tell", []

    async def _round(self, probes: Sequence[str], params: Doc) -> behaviour.Round:
        return [behaviour.sample_of(await self.ask(probe, params)) for probe in probes]


class _Declined(Unfinished):
    """The server refused the request itself."""
