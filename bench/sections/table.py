"""The table of results. Each row is printed as soon as it is known."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

ROW = "{:52}{:>14}{:>14}{:>8}  {:16}{}"


@dataclass(frozen=True)
class Unit:
    name: str
    size: float

    def format_value(self, value: float) -> str:
        count = value / self.size
        return f"{count:.0f} {self.name}" if count >= 100 else f"{count:.3g} {self.name}"


SECONDS, MILLISECONDS = Unit("s", 1), Unit("ms", 1e-3)
MB, MB_PER_SECOND, GB_PER_SECOND = Unit("MB", 1e6), Unit("MB/s", 1e6), Unit("GB/s", 1e9)


def print_note(text: str) -> None:
    print(text, flush=True)


def print_heading() -> None:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    print_note(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
               f"load {os.getloadavg()[0]:.1f}\n")
    print_note(ROW.format("measure", "ours", "peer", "ratio", "target", "met"))


def print_row(label: str, unit: Unit, ours: float, peer: float | None = None, *,
              minimum: float | None = None, maximum: float | None = None) -> None:
    """`minimum` and `maximum` bound `ours / peer` if `peer` is given, and otherwise `ours` in `unit`."""
    value, suffix = (ours / unit.size, f" {unit.name}") if peer is None else (ours / peer, "x")
    threshold = result = ""
    if minimum is not None:
        threshold, result = f">= {minimum:g}{suffix}", "yes" if value >= minimum else "NO"
    if maximum is not None:
        threshold, result = f"<= {maximum:g}{suffix}", "yes" if value <= maximum else "NO"
    peer_cells = ("", "") if peer is None else (unit.format_value(peer), f"{value:.3g}")
    print_note(ROW.format(f"  {label}", unit.format_value(ours), *peer_cells, threshold, result).rstrip())
