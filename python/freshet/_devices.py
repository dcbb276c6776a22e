"""Devices, and what they have been doing."""

from __future__ import annotations

import dataclasses
import importlib.util
import os
import threading
from pathlib import Path

from . import _core, _sharing
from ._errors import Error


@dataclasses.dataclass(frozen=True)
class Device:
    """A GPU or the CPU. In ``with device:``, this thread's new streams live on it."""

    backend: str
    """``"cuda"``, ``"opencl"``, ``"cpu"`` or ``"check"``."""
    name: str
    is_gpu: bool
    number: int = dataclasses.field(repr=False)

    def __enter__(self) -> Device:
        _earlier.numbers.append(_core.current_device())
        use_device(self)
        return self

    def __exit__(self, *_: object) -> None:
        _core.use_device(_earlier.numbers.pop())


class _EarlierDevices(threading.local):
    def __init__(self) -> None:
        self.numbers: list[int] = []


_earlier = _EarlierDevices()


def device_with(number: int) -> Device:
    return Device(*_core.device_info(number), number)


def devices() -> list[Device]:
    """Every device of every back end, best first."""
    return [device_with(number) for number in _core.find_devices("all")]


def current_device() -> Device:
    """The device on which this thread's new streams live."""
    return device_with(_core.current_device())


def use_device(device: Device | str) -> None:
    """Chooses the device, or the first of a back end, for this thread's new streams."""
    if isinstance(device, str):
        available = devices()
        chosen = [each for each in available if each.backend == device]
        if not chosen:
            backends = ", ".join(dict.fromkeys(each.backend for each in available))
            raise ValueError(f"no device has the back end {device!r}; there are {backends}")
        device = chosen[0]
    _core.use_device(device.number)


def finish() -> None:
    """Waits for all work, and brings every shared array up to date."""
    _sharing.hand_over_all()
    _core.finish()


@dataclasses.dataclass(frozen=True)
class Stats:
    """The counters of the whole process. Subtract two to see what happened in between."""

    calls: int
    launches: int
    compiles: int
    bytes_uploaded: int
    bytes_downloaded: int
    bytes_stored: int
    transfers: int
    device_allocations: int
    peak_device_bytes: int
    plans_made: int
    plans_replayed: int
    calls_fused: int
    calls_swept: int
    calls_inlined: int
    calls_lifted: int
    calls_factored: int
    calls_in_rows: int
    calls_restricted: int
    calls_chained: int
    merges_failed: int
    calls_replayed: int
    calls_run_ahead: int

    def __sub__(self, earlier: Stats) -> Stats:
        return Stats(**{name: count - getattr(earlier, name) for name, count in vars(self).items()})


def stats() -> Stats:
    """What has been done so far. It does not wait, so call `finish` first."""
    return Stats(**_core.stats())


class Timer:
    """Times the work of the calls in a ``with`` block, even those whose results nobody reads."""

    def __init__(self) -> None:
        self._running: _core.Timer | None = None
        self._seconds = 0.0

    def __enter__(self) -> Timer:
        finish()
        self._running = _core.Timer()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self._seconds = self.seconds
        finally:
            self._running = None

    @property
    def seconds(self) -> float:
        """The time of the block. Inside it, this waits and gives the time so far."""
        if self._running is None:
            return self._seconds
        _sharing.hand_over_all()
        return self._running.seconds()


def start_profile() -> None:
    """Starts to time every launch. Call it before the first stream is made."""
    if not _core.start_profile():
        raise Error("start_profile() must come before the first stream; or set FRESHET_PROFILE=1")


def profile() -> str:
    """Waits, and reports where the time has gone and which calls did not merge, and why."""
    finish()
    if report := _core.profile_report():
        return report
    raise Error("nothing has been profiled; call start_profile() before the first stream is made")


def find_nvrtc() -> None:
    """Tells the runtime, and any program that this one starts, where NVIDIA's wheels are."""
    package = importlib.util.find_spec("nvidia")
    roots = package and package.submodule_search_locations
    folders = {
        file.parent for root in roots or () for file in Path(root).glob("*/lib/libnvrtc.so.*")
    }
    if folders:
        os.environ.setdefault("FRESHET_NVRTC_PATH", ":".join(map(str, sorted(folders))))
