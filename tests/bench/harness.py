"""What the benchmarks share: starting targets, timing commands in turn, and the table of results."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("BTKIT_BUILD", ROOT / "build"))
TOOLS = Path(os.environ.get("BTKIT_TOOLS", Path.home() / ".cache" / "btkit-test-tools"))
FILTERS = "btunwind | btruntime | btsym | btrender"


@dataclass
class Measure:
    value: float
    unit: str = "ms"
    peak_mib: float | None = None


@dataclass
class Row:
    work: str
    ours: Measure
    peer_name: str = ""
    peer: Measure | None = None
    goal: float | None = None  # the least ratio of the peer's value to ours that meets the target


@dataclass
class Bench:
    """A benchmark is a file bench_NAME.py with a function `run(bench: Bench) -> None`."""

    directory: Path
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def shell(self, command: str) -> str:
        """Runs a set-up command in the scratch folder, and returns its output."""
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.directory, check=True, text=True, stdout=subprocess.PIPE,
        ).stdout

    @contextmanager
    def target(self, *command: str | Path) -> Iterator[int]:
        """Starts a program, waits for its line starting "ready", and yields its pid."""
        with subprocess.Popen(command, cwd=self.directory, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                if not any(line.startswith("ready") for line in process.stdout):
                    raise RuntimeError(f"{command[0]} ended before it was ready")
                time.sleep(0.3)
                yield process.pid
            finally:
                process.kill()

    def time_once(self, command: str) -> float:
        """Milliseconds for a command, with its output discarded. It gets a shell only if it needs one."""
        needs_shell = re.search(r"[|&;<>$*=()]", command)
        words = ["sh", "-c", command] if needs_shell else shlex.split(command)
        words[0] = shutil.which(words[0]) or words[0]
        start = time.perf_counter()
        subprocess.run(words, cwd=self.directory, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return (time.perf_counter() - start) * 1000

    def peak_mib(self, command: str) -> float:
        """The peak resident size of the pipeline's largest process."""
        with tempfile.NamedTemporaryFile("r") as report:
            subprocess.run(["time", "-f", "%M", "-o", report.name, "bash", "-o", "pipefail", "-c", command],
                           cwd=self.directory, check=True, stdin=subprocess.DEVNULL,
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            return int(report.read()) / 1024

    def measure(self, commands: Sequence[str], before: str = "", seconds: float = 1.5) -> list[Measure]:
        """Medians of commands run in turn: each gets about `seconds`, and 3 to 51 runs.

        `before` runs untimed ahead of each. A last run gives the peak memory, and fails if any stage does.
        """
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(51):
            for command, taken in zip(commands, times):
                if len(taken) < 3 or sum(taken) < seconds * 1000:
                    if before:
                        self.shell(before)
                    taken.append(self.time_once(command))
        peaks: list[float] = []
        for command in commands:
            if before:
                self.shell(before)
            peaks.append(self.peak_mib(command))
        return [Measure(statistics.median(taken), "ms", peak) for taken, peak in zip(times, peaks)]

    def compare(self, work: str, ours: str, peers: Mapping[str, str], goal: float | None = None,
                before: str = "", seconds: float = 1.5) -> None:
        """Adds a row that sets our command beside the fastest of the peers."""
        mine, *theirs = self.measure([ours, *peers.values()], before, seconds)
        row = Row(work, mine, goal=goal)
        if theirs:
            row.peer_name, row.peer = min(zip(peers, theirs), key=lambda pair: pair[1].value)
        self.rows.append(row)
