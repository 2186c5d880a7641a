"""Finding and reading runs, in every `runs*` folder."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.run import RunSummary, summary_fields
from evh_assets.domain.values import Doc
from evh_assets.store.cache import cache
from evh_assets.store.files import read_json, read_text
from evh_assets.store.project import Project
from evh_assets.store.yaml_reading import validated

METRICS, STARTED, PREDICTIONS = "metrics.json", "run.json", "predictions.jsonl"
_arm_of: dict[str, str] = {}  # by folder, so that a launch of many does not read all at each step
_decode = json.JSONDecoder().decode


def run_folders(project: Project, config_id: str | None = None) -> Iterator[tuple[str, bool]]:
    """Each run's folder, and whether the run is complete. Paths are text: there are thousands.

    With `config_id`, the folders that this process knows to be other arms' are left out.
    """
    waiting = [str(top) for top in {*project.data.glob("runs*"), project.runs.resolve()}]
    seen = set()
    for folder in waiting:
        if config_id and _arm_of.get(folder, config_id) != config_id:
            continue
        if os.path.exists(f"{folder}/{METRICS}"):  # noqa: PTH110
            yield folder, True
        elif os.path.exists(f"{folder}/{STARTED}"):  # noqa: PTH110
            yield folder, False
        elif os.path.isdir(folder) and (real := os.path.realpath(folder)) not in seen:  # noqa: PTH112
            seen.add(real)
            waiting += [entry.path for entry in os.scandir(folder) if entry.is_dir()]


def read_metrics(folder: Path) -> Doc:
    from evh_assets.domain.metrics import Metrics

    metrics = read_json(folder / METRICS)
    validated(Metrics, metrics, folder / METRICS)
    return metrics


def read_summary(project: Project, folder: str) -> RunSummary:
    file = f"{folder}/{METRICS}"

    def read() -> Doc:
        try:
            return summary_fields(read_metrics(Path(folder))) | {
                "path": project.relative(Path(folder))
            }
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadFile(Path(file), f"is not a run's metrics ({error}): restore it") from error

    run = RunSummary(**cache(project, "runs").get(file, [file], read))
    _arm_of[folder] = run.config_id
    return run


def complete_runs(
    project: Project, problems: list[BadFile], config_id: str | None = None
) -> list[RunSummary]:
    """Oldest first. A file that cannot be read is added to `problems`."""
    runs = []
    for folder, complete in run_folders(project, config_id):
        try:
            if complete:
                runs.append(read_summary(project, folder))
        except BadFile as problem:
            problems.append(problem)
    return sorted(
        (run for run in runs if config_id in (None, run.config_id)), key=lambda run: run.order
    )


def stopped_runs(project: Project, config_id: str | None = None) -> list[tuple[Path, Doc]]:
    """The folder and `run.json` of each run that has not finished, oldest first."""
    stopped = []
    for folder, complete in run_folders(project, config_id):
        if not complete:
            try:
                started = read_json(Path(folder, STARTED))
            except BadFile:
                continue  # `evh validate` reports it
            if config_id in (None, started.get("config_id")):
                stopped.append((Path(folder), started))
    return sorted(stopped, key=lambda run: (str(run[1].get("started_at")), str(run[0])))


def find_run(project: Project, name: str) -> Path:
    """The folder of the run that `name` gives: a folder, a run id, or an arm (its newest)."""
    for given in (Path(name), project.root / name, project.data / name):
        folder = given.parent if given.name == METRICS else given
        if os.path.exists(folder / METRICS) or os.path.exists(folder / STARTED):  # noqa: PTH110
            return folder.resolve()
    runs = complete_runs(project, [])
    by_id = [run for run in runs if run.run_id == name]
    by_id = [run for run in by_id if not run.derived] or by_id
    if len(by_id) > 1:
        folders = ", ".join(run.path for run in by_id)
        raise EvhError(f"several runs have the id '{name}': name one by its folder ({folders})")
    found = by_id or [run for run in runs if run.config_id == name and run.stands_for_its_arm]
    if found:
        return (project.root / found[-1].path).resolve()
    for folder, started in reversed(stopped_runs(project)):
        if name in (folder.name, started.get("config_id")):
            return folder
    raise EvhError(f"no run has the id, the folder or the arm '{name}': `evh results` lists them")


def written_state(folder: Path) -> tuple[int, ...]:
    """Moves whenever a run's files are written."""
    files = [folder / name for name in (METRICS, PREDICTIONS, "outputs")]
    stats = [file.stat() for file in files if file.exists()]
    return tuple(value for stat in stats for value in (stat.st_ctime_ns, stat.st_size, stat.st_ino))


def read_rows(folder: Path) -> Iterator[Doc]:
    """A run's rows, each with its `output` where that was kept. A torn last line is left out."""
    has_outputs = (folder / "outputs").is_dir()
    for row in read_lines(folder / PREDICTIONS):
        if "item_id" not in row:
            raise BadFile(folder / PREDICTIONS, "has a row with no item_id: restore the file")
        if has_outputs and "output" not in row:
            file = folder / "outputs" / f"{row['item_id']}.txt"
            if file.resolve().is_relative_to(folder.resolve()) and file.is_file():
                row["output"] = read_text(file)
        yield row


def read_lines(path: Path) -> Iterator[Doc]:
    if not path.is_file():
        return
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = _decode(line.decode("utf-8-sig" if number == 1 else "utf-8"))
            except (ValueError, RecursionError):
                row = None
            if isinstance(row, dict):
                yield row
            elif line.endswith(b"\n") and line.strip():
                raise BadFile(path, "is not a JSON object: repair or remove the line", number)
