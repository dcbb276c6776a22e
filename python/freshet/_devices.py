"""Devices, and what they have been doing."""

from __future__ import annotations

import dataclasses
import glob
import importlib.util
import os
import threading

from . import _core, _sharing
from ._errors import Error


@dataclasses.dataclass(frozen=True)
class Device:
    """A GPU or the CPU. In ``with device:``, this thread's new streams live on it."""

    backend: str
    """``"cuda"``, ``"opencl"``, ``"cpu"`` or ``"check"``."""
    name: str
    """Devices that share a name have their index after it: ``"NVIDIA H100 #1"``."""
    is_gpu: bool
    index: int
    """Its place among its back end's devices: the 1 of ``"cuda:1"``."""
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
    """Chooses the device for this thread's new streams, also as ``"cuda"`` or ``"cuda:1"``."""
    if isinstance(device, str):
        available = {f"{each.backend}:{each.index}": each for each in devices()}
        chosen = [each for id, each in available.items() if device in (id, each.backend)]
        if not chosen:
            raise ValueError(
                f"no device has the back end or id {device!r}; there are {', '.join(available)}"
            )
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
    calls_recomputed: int
    calls_lifted: int
    calls_factored: int
    calls_in_rows: int
    calls_restricted: int
    calls_chained: int
    merges_failed: int
    calls_replayed: int
    calls_run_ahead: int
    exchanges: int
    bytes_exchanged: int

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


def profile(*, all: bool = False) -> str:
    """Waits, and reports where the time has gone and how to save the most.

    With `all`, it adds the lesser losses, and every reason why calls did not merge.
    """
    finish()
    if report := _core.profile_report(all):
        return report
    raise Error("nothing has been profiled; call start_profile() before the first stream is made")


def find_nans(on: bool = True, *, infinities: bool = True) -> None:
    """From now on, the first call that makes a NaN or an infinity from finite operands is an error.

    `Error` is raised by the next `Stream.numpy` or `finish`. It names the call, the kernel, the
    line, the instance and the operands. The search then ends, until this is called again.
    """
    _core.find_nans(on, infinities)


def find_nvrtc() -> None:
    """Tells the runtime, and any program that this one starts, where NVIDIA's wheels are."""
    package = importlib.util.find_spec("nvidia")
    roots = package and package.submodule_search_locations
    folders = {
        os.path.join(root, os.path.dirname(file))
        for root in roots or ()
        for file in glob.glob("*/lib/libnvrtc.so.*", root_dir=root)
    }
    if folders:
        os.environ.setdefault("FRESHET_NVRTC_PATH", ":".join(sorted(folders)))
