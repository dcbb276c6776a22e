"""The ``freshet`` and ``brcc`` commands, whose programs lie inside the package."""

import os
import sys
from pathlib import Path


def _become(name: str) -> None:
    program = Path(__file__).parent / "bin" / name
    os.execv(program, [name, *sys.argv[1:]])


def freshet() -> None:
    _become("freshet")


def brcc() -> None:
    _become("brcc")


if __name__ == "__main__":
    freshet()
