"""The first stream opens a device. A GPU takes a fifth of a second, which an import can share."""

from __future__ import annotations

import importlib
import sys
import threading

from . import _core

_TRANSLATOR = f"{__package__}._translate.entry"

is_done = False
wants_translator = False


def open_device() -> None:
    """No thread is left behind, so a fork or an exit has nothing to wait for."""
    global is_done
    is_done = True
    if not wants_translator or _TRANSLATOR in sys.modules:
        return
    importer = threading.Thread(target=importlib.import_module, args=(_TRANSLATOR,))
    try:
        importer.start()
    except RuntimeError:
        return  # no thread can start, so the first call will import it
    try:
        _core.open_device()
    finally:
        importer.join()
