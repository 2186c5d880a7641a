"""A finished run's `metrics.json`."""

from datetime import UTC, datetime

from evh_assets.actions.plan import ArmPlan
from evh_assets.adapters.scorers import Scorer
from evh_assets.domain.tally import Tally
from evh_assets.domain.values import Doc, present, timestamp


def scoring_fields(tally: Tally, scorer: Scorer, data: Doc, spent_on_nothing: float = 0) -> Doc:
    """The keys that follow from the rows and their scorer, for a run and a rescore alike."""
    now, scores = datetime.now(UTC), tally.scores(spent_on_nothing)
    return present(
        {
            "created_at": timestamp(now),
            "created_us": now.microsecond,
            "n_items": data["n_items"],
            "reference_tier": data["reference_tier"],
            "scores": scores,
            "counts": tally.counts(data["n_items"], 0),
            "primary_metric": scorer.primary_metric,
            "spread": tally.spread(scorer.primary_metric),
            "metric_kinds": scorer.kinds,
            "metric_directions": scorer.directions,
            "providers_seen": dict(tally.upstreams),
        }
    )


def arm_fields(plan: ArmPlan) -> Doc:
    arm = plan.arm
    return present(
        {
            "config_id": arm.config_id,
            "dataset_id": arm.dataset_id,
            "params": plan.params,
            "adapter": plan.code["adapter"]["id"],
            "model_record": arm.model_record,
            "deployment_id": arm.deployment,
            "goal": arm.goal,
            "round": arm.round,
            "format": arm.format,
        }
    )
