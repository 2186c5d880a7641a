"""A project's own settings, kept in `data/project.yaml`."""

from pydantic import Field

from evh_assets.domain.schema import FileModel


class ProjectSettings(FileModel):
    arm_folders: list[str] = Field(
        default_factory=list,
        description="Folders of arm configs besides data/configs, relative to the project.",
    )
    daily_budget_usd: float = Field(
        0, ge=0, description="What launches of many may spend on hosted models in a UTC day."
    )
    resmoke_cron: str = Field(
        "0 6 * * *",
        pattern=r"^(@(hourly|daily|weekly|monthly)|\S+( +\S+){4})$",
        description="When hosted deployments are re-smoked.",
    )
    behaviour_overdue_days: float = Field(
        7, gt=0, description="After this long with no good check, a hosted result is unverified."
    )
    webhook_url_env: str | None = Field(
        None, description="The variable that holds the address to tell of a change of state."
    )
    slots: dict[str, int] = Field(
        default_factory=dict,
        description="How much Dagster runs at once on a machine or host, by its `where`.",
    )
