"""The rows of `make bench` for the Python package.

usage: report.py test|cpu|gpu FOLDER_OF_THE_C++_PROGRAMS
"""

import importlib.util
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import freshet as fr

HERE = Path(__file__).parent
TWINS = {"heat": "heat", "cg": "cg-scalar", "lbm": "lbm", "softmax": "softmax"}


def lines_of(*command: object, **environment: str) -> list[list[str]]:
    """The words that it prints."""
    rivals = str(HERE.parent / "applications" / "rivals")
    paths = os.pathsep.join([rivals, str(Path(fr.__file__).parents[1])])
    settings = os.environ | {"PYTHONPATH": paths} | environment
    output = subprocess.check_output(list(map(str, command)), env=settings, text=True)
    return [line.split() for line in output.splitlines() if line.strip()]


def last_line(*command: object, **environment: str) -> list[str]:
    return lines_of(*command, **environment)[-1]


def second_run(*command: object) -> list[float]:
    """Its time and checksum, with its kernels in the cache."""
    last_line(*command)
    return [float(word) for word in last_line(*command)[2:]]


def print_heading(title: str) -> None:
    print(f"{title:20} {'Freshet':>9} {'rival':>9} {'':10} {'ratio':>6} {'at most':>8}")


def print_row(name: str, ours: float, rival: float | None, who: str, limit: float | None) -> None:
    cells = f"{rival:9.3f} {who:10} {ours / rival:6.2f}" if rival else f"{'':9} {who:10} {'':6}"
    verdict = f"{limit:8.3f} {'met' if ours <= limit else 'MISSED'}" if limit else ""
    print(f"{name:20} {ours:9.3f} {cells} {verdict}".rstrip(), flush=True)


def call_cost(library: str) -> float:
    device = "cuda" if fr.current_device().backend == "cuda" else "cpu"
    return float(last_line(sys.executable, HERE / "calls.py", library, device)[0])


def cold_start(**environment: str) -> tuple[float, float]:
    """Milliseconds from the import to the result, and of the whole process.

    No kernel is in Freshet's cache or in the driver's.
    """
    with tempfile.TemporaryDirectory() as cache:
        settings = {"FRESHET_CACHE": cache, "CUDA_CACHE_DISABLE": "1"} | environment
        start = time.perf_counter()
        inside = float(last_line(sys.executable, HERE / "first_kernel.py", **settings)[0])
        return inside * 1e3, (time.perf_counter() - start) * 1e3


def print_cold_starts() -> None:
    inside, whole = map(min, zip(*(cold_start() for _ in range(3)), strict=True))
    print_row("cold start, ms", inside, None, "", 500)
    print_row("  whole process", whole, None, "", None)
    # pip compiles what it installs to bytecode, which this Python may lack. The first run makes it.
    with tempfile.TemporaryDirectory() as folder:
        compiled = {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        inside = min(cold_start(**compiled)[0] for _ in range(4))
    print_row("  with bytecode", inside, None, "", None)


def main(scale: str, programs: str) -> int:
    print_heading("From Python")
    warp = call_cost("warp") if importlib.util.find_spec("warp") else None
    limit = min(1, warp / 10) if warp else 1
    print_row("a call, us", call_cost("freshet"), warp, "Warp" if warp else "no Warp", limit)
    print_cold_starts()
    status = 0
    for name, twin in TWINS.items():
        ours, our_sum = second_run(sys.executable, HERE / "applications.py", scale, name)
        theirs, their_sum = second_run(Path(programs, twin), scale)
        print_row(f"{name}, ms", ours, theirs, "C++", 1.1 * theirs if scale == "gpu" else None)
        if not math.isclose(our_sum, their_sum, rel_tol=1e-5):
            print(f"{name} DIFFERS: its checksum is {our_sum}, and {their_sum} in C++")
            status = 1
    print()
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
