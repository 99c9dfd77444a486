"""What every section is given: programs, sizes, a scratch home and kept inputs."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benches.scratch import Home


@dataclass(frozen=True)
class Sizes:
    """In each series, the last size is ten times the one before it."""

    runs: tuple[int, int, int]
    findings: tuple[int, int, int, int]
    files: tuple[int, int, int]
    # The hard shapes are divided by this.
    shape_divisor: int
    # How often a trial is repeated: a read, a write, and work on a large input.
    reads: int
    writes: int
    long: int


FULL = Sizes(
    runs=(100, 10_000, 100_000),
    findings=(100, 5_000, 50_000, 500_000),
    files=(100, 5_000, 50_000),
    shape_divisor=1,
    reads=41,
    writes=15,
    long=3,
)
SMALL = Sizes(
    runs=(50, 100, 1_000),
    findings=(50, 100, 500, 5_000),
    files=(100, 200, 2_000),
    shape_divisor=20,
    reads=3,
    writes=2,
    long=1,
)


@dataclass(frozen=True)
class Bench:
    home: Home
    examples: Path
    multitool: str | None
    inputs: Path
    sizes: Sizes
    seed: int

    def random(self) -> Random:
        return Random(self.seed)

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """An input that `make` writes, unless an earlier run has left it. Do not change it."""
        folder, unfinished = self.inputs / name, self.inputs / f"{name}.unfinished"
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            started = time.perf_counter()
            make(unfinished)
            unfinished.rename(folder)
            print(f"made {name} in {time.perf_counter() - started:.0f} s", file=sys.stderr)
        return folder
