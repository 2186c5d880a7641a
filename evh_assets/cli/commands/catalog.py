from pathlib import Path

import click

from evh_assets.cli.options import port_option
from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import footnotes
from evh_assets.domain.wording import counted
from evh_assets.store.project import Project


@evh_command("catalog")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Default: site/.")
@click.option(
    "--compare", nargs=2, multiple=True, metavar="RUN RUN", help="Add this comparison too."
)
@click.option("--serve", is_flag=True, help="Then serve it on loopback, until Ctrl-C.")
@port_option(8000)
def command(
    project: Project, out: Path | None, compare: tuple[tuple[str, str], ...], serve: bool, port: int
) -> Report:
    """Write a static site of the models, arms, runs and comparisons."""
    from evh_assets.actions.snapshot import Snapshot
    from evh_assets.catalog.site import serve_site, write_site

    snapshot = Snapshot(project)
    site = write_site(snapshot, out, compare)
    value = vars(site) | footnotes(snapshot)
    if serve:
        serve_site(site.folder, port, lambda url: print(f"Serving {url}", flush=True))
    text = f"{site.folder / 'index.html'}: {counted(site.files, 'file')}, {site.written:,} written"
    return Report(value, lambda: text)
