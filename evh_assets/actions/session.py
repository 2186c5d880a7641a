"""An arm made ready to answer items: adapter loaded, server reached, live build known."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType

from evh_assets.actions.plan import FILE_PARAMS, ArmPlan, prompt_text
from evh_assets.actions.queues import must_be_in_reach
from evh_assets.adapters.answerer import Answerer
from evh_assets.adapters.chat import EVH_DEFAULTS, ChatAnswerer
from evh_assets.adapters.in_process import BUILTINS
from evh_assets.adapters.instrument import CHAT
from evh_assets.adapters.loading import load_user_module
from evh_assets.adapters.machine import LIBRARIES, MODEL_LIBRARIES, hardware, installed
from evh_assets.adapters.module import ModuleAnswerer
from evh_assets.adapters.module_scorer import module_scorer
from evh_assets.adapters.scorers import Scorer, builtin_scorer
from evh_assets.domain.changes import Change
from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.facts import Facts, facts_of
from evh_assets.domain.flags import evh_command
from evh_assets.domain.item import Item
from evh_assets.domain.observation import Observation
from evh_assets.domain.record import plain_digest
from evh_assets.domain.route import pinned_hosts
from evh_assets.domain.secrets import names_a_secret
from evh_assets.domain.staleness import behaviour_alarm, build_changes
from evh_assets.domain.values import Doc, present
from evh_assets.servers.connection import connected
from evh_assets.servers.server import Server
from evh_assets.store.datasets import column_names, read_items
from evh_assets.store.evh_datasets import check_references
from evh_assets.store.observations import note_observed

_HOOK_BUILD = ("revision", "file_hash", "precision", "device")


@dataclass
class Session:
    plan: ArmPlan
    answerer: Answerer
    scorer: Scorer
    server: Server | None
    hook: Doc = field(default_factory=dict)
    warmup_ms: float | None = None
    seen: Observation = field(default_factory=Observation)  # the latest live check

    async def observe(self) -> Observation:
        """Ask the live deployment what it is, and note that for every face to see."""
        return self.note(await self.server.observe() if self.server else Observation())

    def note(self, served: Observation) -> Observation:
        plan, loaded = self.plan, self._loaded_build()
        self.seen = Observation(loaded | served.build, served.stamp)
        if plan.record and plan.deployment:
            # Two arms' hooks may well disagree on what the record does not state.
            unstated = [key for key in _HOOK_BUILD if not getattr(plan.deployment, key)]
            shared = {key: value for key, value in loaded.items() if key not in unstated}
            note_observed(plan.project, plan.record, plan.deployment, shared | served.build)
        return self.seen

    def moved(self) -> list[Change]:
        """How the live build differs from the record."""
        record, deployment = self.plan.record, self.plan.deployment
        if not (record and deployment):
            return []
        return build_changes(record, deployment, self.seen.build) + behaviour_alarm(deployment)

    def adopting_command(self) -> str:
        arm = self.plan.arm
        through = [] if self.server else ["--config", arm.config_id]
        on = ["--deployment", str(arm.deployment)]
        return evh_command("model-onboard", str(arm.model_record), *on, *through)

    def parts(self, build: Doc | None = None) -> Doc:
        unrecorded_and_local = not self.plan.deployment and not self.plan.address
        libraries = self.libraries(LIBRARIES) if unrecorded_and_local else {}
        return self.plan.parts(self.seen.build if build is None else build, self.hook, libraries)

    def facts(self) -> Facts:
        return facts_of(self.parts(), self.plan.params)

    def libraries(self, of_a_user_adapter: tuple[str, ...] = MODEL_LIBRARIES) -> dict[str, str]:
        builtin = BUILTINS.get(str(self.plan.instrument.adapter))
        return installed(builtin.libraries if builtin else of_a_user_adapter)

    def _loaded_build(self) -> Doc:
        """What the adapter's hook says that it loaded, where the arm did not choose it."""
        chosen = {key for key in ("precision", "device") if self.plan.arm.params.get(key)}
        told = (key for key in _HOOK_BUILD if self.hook.get(key) and key not in chosen)
        build: Doc = {key: str(self.hook[key]) for key in told}
        if "file_hash" in build:
            build["file_hash"] = plain_digest(build["file_hash"])
        if self.plan.deployment and self.plan.deployment.in_process:
            build |= present({"libraries": self.libraries() or None, "hardware": hardware()})
        return build


def items_of(plan: ArmPlan) -> Iterator[Item]:
    return read_items(plan.project, plan.arm.dataset_id)


def check_runnable(plan: ArmPlan) -> Doc:
    """Refuse an arm that cannot run in this checkout; otherwise give its data part."""
    for key, value in plan.arm.params.items():
        if isinstance(value, str) and value and names_a_secret(key):
            fix = "keep the key in the environment or .env, and name its variable in api_key_env"
            raise plan.problem(f"looks like a credential: {fix}", "params", key)
    for role in ("adapter", "scorer"):
        if isinstance(path := getattr(plan.instrument, role), Path) and not path.is_file():
            raise plan.problem(f"there is no file {path}: correct the path", role)
    for key in FILE_PARAMS:
        if (
            plan.params.get(key)
            and key not in plan.files
            and isinstance(plan.instrument.adapter, str)
        ):
            raise plan.problem(f"there is no file {plan.params[key]} beside the arm", "params", key)
    if plan.data is None:
        text = f"there is no dataset '{plan.arm.dataset_id}': `evh dataset-add` imports one"
        raise plan.problem(text, "dataset_id")
    if not plan.data.get("references_sha256"):
        check_references(plan.project, plan.arm.dataset_id)
    return dict.fromkeys(("reference_id", "reference_tier", "references_sha256")) | plan.data


def scorer_of(plan: ArmPlan, adapter: ModuleType | None = None) -> Scorer:
    """`adapter` is the arm's module, if that is loaded already."""
    named, source = plan.instrument.scorer, plan.instrument.adapter
    if isinstance(named, str):
        try:
            return builtin_scorer(named, plan.instrument.scorer_options, lambda: items_of(plan))
        except BadFile:
            raise
        except EvhError as error:
            raise plan.problem(str(error), "scorer") from error
    if named or (isinstance(source, Path) and not hasattr(adapter, "score")):
        return module_scorer(
            load_user_module(plan.project, Path(named or source), "score"), plan.params
        )
    if not hasattr(adapter, "score"):
        adapter = _builtin("echo")  # with no scorer named, evh scored every call as it did echo's
    assert adapter
    return module_scorer(adapter, plan.params)


@asynccontextmanager
async def opened(plan: ArmPlan) -> AsyncIterator[Session]:
    """Nothing is paid for here, unless a user's `warmup` does so."""
    check_runnable(plan)
    must_be_in_reach(plan.deployment)
    plan.facts()  # hashes the code and the prompts before they are loaded, which can take long
    async with AsyncExitStack() as stack:
        adapter = plan.instrument.adapter
        if adapter == CHAT:
            scorer = scorer_of(plan)
            server = await _connect(plan, stack)
            served = await server.observe()  # first, since what it can honour may depend on it
            session = Session(plan, _chat_answerer(plan, server), scorer, server)
            session.note(served)
        else:
            if isinstance(adapter, Path):
                module, params = (
                    load_user_module(plan.project, adapter, "call_system"),
                    plan.call_params,
                )
            else:
                module = _builtin(adapter)
                params = plan.call_params | {key: str(path) for key, path in plan.files.items()}
            answerer = ModuleAnswerer(module, params, pinned_hosts(params.get("provider_routing")))
            stack.callback(answerer.close)
            session = Session(plan, answerer, scorer_of(plan, module), None)
            session.warmup_ms = await answerer.warm_up()
            session.hook = await answerer.declared()
            await _observe_for_adapter(session, stack)
        yield session


async def _connect(plan: ArmPlan, stack: AsyncExitStack) -> Server:
    assert plan.address
    known = plan.deployment.server_name if plan.deployment else None
    return await stack.enter_async_context(connected(plan.address, known))


async def _observe_for_adapter(session: Session, stack: AsyncExitStack) -> None:
    """A user's adapter makes its own calls, perhaps to a kind of server that we cannot read.
    That is no reason to stop it, unless its fingerprint would state a digest that nobody saw.
    """
    plan = session.plan
    try:
        if plan.address and plan.address.url:
            session.server = await _connect(plan, stack)
        await session.observe()
    except EvhError:
        if plan.deployment and plan.deployment.digest:
            raise
        session.server = None
        await session.observe()


def _builtin(provider: str) -> ModuleType:
    return import_module(f"evh_assets.adapters.in_process.{provider}")


def chat_params(plan: ArmPlan) -> Doc:
    """The params of the built-in chat adapter, with each prompt file read."""
    params = ({} if plan.instrument.scorer else EVH_DEFAULTS) | plan.call_params
    for key, file_key in (("prompt", "prompt_file"), ("system", "system_file")):
        if file_key in plan.files:
            if plan.params.get(key):
                raise plan.problem(f"and {key} are both given: keep one", "params", file_key)
            params[key] = prompt_text(plan.files[file_key])
        if not isinstance(params.get(key) or "", str):
            raise plan.problem("must be text: put quotes around it", "params", key)
    return params


def _chat_answerer(plan: ArmPlan, server: Server) -> ChatAnswerer:
    columns, params = column_names(plan.project, plan.arm.dataset_id), chat_params(plan)
    try:
        return ChatAnswerer(server, params, columns)
    except EvhError as error:
        raise plan.problem(str(error), "params") from error
