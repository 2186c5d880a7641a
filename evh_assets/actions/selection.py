"""Narrowing a command by `--model`, `--machine` and `--arm`."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.errors import EvhError
from evh_assets.domain.record import Deployment, Record


@dataclass(frozen=True)
class Selection:
    """Each is a glob; None matches all."""

    model: str | None = None
    machine: str | None = None
    arm: str | None = None

    def arms(self, snapshot: Snapshot) -> list[ArmPlan]:
        return [
            plan
            for plan in snapshot.arms.values()
            if _matches(self.arm, plan.id)
            and _matches(self.model, plan.arm.model_record, plan.params.get("model"))
            and _matches(self.machine, plan.machine, plan.arm.deployment)
        ]

    def deployments(self, snapshot: Snapshot) -> dict[str, tuple[Record, Deployment]]:
        used = {plan.deployment_key for plan in self.arms(snapshot)} if self.arm else None
        return {
            key: (record, deployment)
            for key, (record, deployment) in snapshot.deployments.items()
            if _matches(self.model, record.model_id, deployment.model)
            and _matches(self.machine, deployment.where, deployment.id)
            and (used is None or key in used)
        }

    def config_ids_without_arms(self, snapshot: Snapshot) -> list[str]:
        """The config ids that are known from their runs alone."""
        return [
            config_id
            for config_id, (*_, run) in sorted(snapshot.history.items())
            if config_id not in snapshot.arms
            and config_id not in snapshot.broken_arms
            and _matches(self.arm, config_id)
            and _matches(self.model, run.model_record, run.addressing.get("model"))
            and _matches(self.machine, run.deployment_id, run.addressing.get("machine"))
        ]

    def must_match(self, snapshot: Snapshot) -> None:
        """A mistyped filter must not pass as "nothing is stale"."""
        given = [f"--{name} {glob}" for name, glob in vars(self).items() if glob]
        finders = (self.arms, self.deployments, self.config_ids_without_arms)
        if given and not any(find(snapshot) for find in finders) and not snapshot.problems:
            raise EvhError(f"nothing matches {' '.join(given)}: `evh status` lists all there is")


EVERYTHING = Selection()


def _matches(glob: str | None, *names: object) -> bool:
    return glob is None or any(
        name == glob or fnmatchcase(str(name), glob) for name in names if name is not None
    )
