import click

from evh_assets.cli.options import parsed_pairs, why_option
from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("model-set")
@click.argument("model_id", metavar="ID")
@click.argument("pairs", metavar="KEY=VALUE...", nargs=-1, required=True)
@why_option
def command(project: Project, model_id: str, pairs: tuple[str, ...], why: str) -> Report:
    """Choose a setting for every arm of a model. KEY=null takes it back."""
    from evh_assets.actions.model_edit import set_settings

    record = set_settings(project, model_id, parsed_pairs(pairs), why)
    shown = ", ".join(f"{key}={value}" for key, value in record.settings.items()) or "no settings"
    value = {"model_id": model_id, "settings": record.settings, "why": record.settings_why}
    return Report(value, lambda: f"{model_id}: {shown}\nNext: evh refresh")
