"""Every figure of docs/performance.md but the signatures'. Use an idle machine."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import projects, runs

PARTS = {
    "peers": runs.against_peers,
    "shapes": runs.other_shapes,
    "onnx": runs.against_bare_onnx,
    "workers": runs.workers,
    "commands": projects.commands,
    "migration": projects.migration,
    "dagster": projects.in_dagster,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--peers", type=Path, required=True, help="where the peers are installed")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="project sizes")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4], help="how many to try")
    given = parser.parse_args()
    for name in given.parts or PARTS:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder).resolve(), given)
