"""Timing whole processes."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def process(folder, program, *words, exits=(0,)):
    done = subprocess.run(
        [BIN / program, *map(str, words)], cwd=folder, capture_output=True, text=True
    )
    if done.returncode not in exits:
        raise SystemExit(f"{program} {words} ended with {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout


def timed(folder, *words, repeats=3, **options):
    """The median of a command's wall times."""
    return statistics.median(
        seconds(lambda: process(folder, *words, **options)) for _ in range(repeats)
    )


def show(label, value, unit="s"):
    print(f"{label:<58}{value:>9.2f} {unit}", flush=True)
