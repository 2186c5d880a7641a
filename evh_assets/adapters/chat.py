"""The built-in adapter: one chat call for each item."""

from collections.abc import Collection, Sequence

from evh_assets.domain.item import Answer, Item
from evh_assets.domain.prompt import Prompt
from evh_assets.domain.values import Doc
from evh_assets.servers.chat import Chat
from evh_assets.servers.server import Server

EVH_DEFAULTS: Doc = {"prompt": "Summarise:", "max_tokens": 600}  # of an arm that names no scorer
_TEMPLATE_TOKENS = 64  # what a server's chat template may add to a prompt


class ChatAnswerer:
    batch_size = 1

    def __init__(self, server: Server, params: Doc, columns: Collection[str]) -> None:
        system = params.get("system")
        self._system = Prompt(system, columns, appends_input=False) if system else None
        self.prompt = Prompt(params.get("prompt") or "", columns, appends_input=True)
        self._chat = Chat(server, params)
        self._params = params

    async def answer(self, items: Sequence[Item]) -> list[Answer]:
        system = self._system.filled(items[0]) if self._system else None
        return [await self._chat.ask(self.prompt.filled(items[0]), system)]

    def most_usd(self, item: Item) -> float | None:
        keys = ("usd_per_mtok_in", "usd_per_mtok_out", "max_tokens")
        if any(self._params.get(key) is None for key in keys):
            return None
        price_in, price_out, cap = (float(self._params[key]) for key in keys)
        text = self.prompt.filled(item) + (self._system.filled(item) if self._system else "")
        # No token is shorter than a byte.
        most_in = len(text.encode(errors="replace")) + _TEMPLATE_TOKENS
        return (most_in * price_in + cap * price_out) / 1e6
