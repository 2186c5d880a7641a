from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line
from evh_assets.domain.wording import counted
from evh_assets.store.project import Project


@evh_command("validate")
def command(project: Project) -> Report:
    """Report every problem in the project's files. Advice never fails it."""
    from evh_assets.actions.validate import validate

    found = validate(project)
    lines = [
        *(f"note: {one}" for one in found.advice),
        *(f"ERROR: {one}" for one in found.problems),
        *found.notices,
        f"{counted(len(found.problems), 'problem')}, {counted(len(found.advice), 'note')}",
    ]
    return Report(found, lambda: "\n".join(map(one_line, lines)), int(not found.valid))
