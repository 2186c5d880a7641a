import os
import sys

from evh_assets.cli.options import port_option
from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("ui")
@port_option(3000)
def command(project: Project, port: int) -> Report:
    """Start Dagster's UI and daemon on the project, on loopback."""
    from evh_assets.actions.init import init_project

    init_project(project, example=False)
    os.chdir(project.root)
    words = ["-m", "dagster", "dev", "-w", "workspace.yaml", "-h", "127.0.0.1", "-p", str(port)]
    os.execve(sys.executable, [sys.executable, *words], os.environ | project.variables())
