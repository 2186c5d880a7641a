import click

from evh_assets.cli.runs import run_text
from evh_assets.cli.shell import Report, evh_command
from evh_assets.domain.errors import EvhError
from evh_assets.store.project import Project


@evh_command("rescore")
@click.argument("run", required=False)
@click.option("--dataset-id", metavar="ID", help="Instead of RUN: each arm's newest run on it.")
@click.option("--match", default="", metavar="TEXT", help="Of those, the runs whose id holds this.")
def command(project: Project, run: str | None, dataset_id: str | None, match: str) -> Report:
    """Score stored outputs again, as a derived run. No model is called."""
    from evh_assets.actions.rescore import rescore_matching, rescore_named

    if run and not dataset_id:
        one = rescore_named(project, run)
        return Report(one, lambda: run_text(one))
    if run or not dataset_id:
        raise EvhError("give a RUN, or --dataset-id")
    runs = rescore_matching(project, dataset_id, match)
    return Report({"runs": runs}, lambda: "\n".join(map(run_text, runs)))
