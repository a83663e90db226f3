"""Times whole processes, in turns, so that a slow spell of the machine falls on all of them."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    # Raises unless the work was done, and done right.
    verify: Callable[[], None] = lambda: None


def run_once(command: Sequence[str | Path], folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        # A child of this process would count this one's memory as its own.
        timed = ["time", "--format=%M", f"--output={peak.name}", *command]
        process = subprocess.Popen(timed, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status != 0:
            output.seek(0)
            raise RuntimeError(f"{command} failed:\n{output.read().decode()}")
        return wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024


def compare(work: str, folder: Path, runs: int, contenders: Sequence[Contender]) -> None:
    """Prints a row of medians for each. The first run warms caches, and is the one that is verified."""
    for contender in contenders:
        run_once(contender.command, folder)
        contender.verify()
    rounds = [[run_once(contender.command, folder) for contender in contenders] for _ in range(runs)]
    for contender, timings in zip(contenders, zip(*rounds, strict=True), strict=True):
        wall, cpu, peak = map(statistics.median, zip(*timings, strict=True))
        print(f"| {work} | {contender.name} | {wall:.3f} | {cpu:.3f} | {peak:.0f} |", flush=True)
        work = ""
