import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line
from evh_assets.store.project import Project


@evh_command("dataset-materialize")
@click.option("--dataset-id", "--dataset", required=True, metavar="ID")
def command(project: Project, dataset_id: str) -> Report:
    """Copy an evh 0.6 dataset's items from their sources, checking each hash."""
    from evh_assets.actions.dataset_materialize import materialize_dataset

    done = materialize_dataset(project, dataset_id)
    lines = [
        *(f"ERROR: {item}: {why}" for item, why in done.failed.items()),
        f"{dataset_id}: {done.written} written, {done.kept} kept, {len(done.failed)} failed",
    ]
    return Report(done, lambda: "\n".join(map(one_line, lines)), 3 if done.failed else 0)
