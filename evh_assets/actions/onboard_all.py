"""Onboarding every deployment again, fresh or not."""

from evh_assets.actions.selection import Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.steps import Launch, Outcome, Step, take_step
from evh_assets.store.project import Project


def onboard_all(project: Project, selection: Selection, *, confirmed: bool) -> list[Outcome]:
    snapshot = Snapshot(project)
    selection.must_match(snapshot)
    launch = Launch(confirmed=confirmed, force=True)
    steps = [Step("onboarding", key) for key in selection.deployments(snapshot)]
    broken = [
        Outcome("onboarding", problem.path.stem, "failed", str(problem), exit_code=2)
        for problem in snapshot.problems
    ]
    return [*(take_step(project, step, launch) for step in steps), *broken]
