"""Living in Python's process."""

import importlib.util
import json
import linecache
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from common import m, ramp, same

import freshet as fr

ROOT = Path(__file__).parents[2]


def test_waits_release_the_gil_and_answer_ctrl_c(run_script):
    script = """
    import os, signal, threading
    m = fr.Module('''
        kernel void spin(uint n, out uint x<>) { for (x = 1; n != 0; n--) x = x * x + 1; }
        reduce void most(uint x<>, reduce uint t<>) { t = max(t, x); }''')
    x = fr.zeros(1, np.uint32)
    m.spin(1, x), x.numpy(), int(m.most(x)), m.spin(1, x), int(m.most(x))
    m.spin(2**32 - 1, x)
    for wait in (x.finish, x.numpy, fr.finish, lambda: int(m.most(x))):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            wait()
        except KeyboardInterrupt:
            print(x.is_ready(), flush=True)
    os._exit(0)  # rather than wait for the kernel
    """
    assert run_script(script).stdout.split() == ["False"] * 4


def test_a_fork_raises_and_a_spawn_works(run_script):
    script = """
    import multiprocessing

    @fr.kernel
    def twice(x: fr.In[float]) -> float:
        return 2 * x

    if __name__ == "__main__":
        shared = fr.from_dlpack(np.ones(2, np.float32))
        x = twice(shared)
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                try:
                    print(pool.apply(twice, ([1, 2],)).numpy())
                except fr.Error as error:
                    print(error)
        import os, sys
        sys.stdout.flush()
        if os.fork() == 0:
            for use in (x.numpy, lambda: twice(x, x), fr.finish):
                try:
                    use()
                except fr.Error:
                    print("refused")
        else:
            print(os.wait()[1], x.numpy())
    """
    lines = run_script(script).stdout.splitlines()
    assert "was forked" in lines[0] and lines[1:] == ["[2. 4.]", *["refused"] * 3, "0 [2. 2.]"]


def test_nothing_is_opened_or_left_running_before_it_is_needed(run_script):
    script = """
    import os, sys, threading

    @fr.kernel
    def twice(x: fr.In[float]) -> float:
        return 2 * x

    def has_translator():
        return "freshet._translate.entry" in sys.modules

    if os.fork() == 0:
        print(has_translator())
        x = fr.stream([1, 2], fr.float32)
        print(has_translator(), threading.active_count(), twice(x).numpy())
    else:
        sys.exit(os.wait()[1] != 0)
    """
    assert run_script(script).stdout.splitlines() == ["False", "True 1 [2. 4.]"]


def test_translating_is_no_pause_in_a_loop(run_script):
    script = """
    import time

    class Slow:
        @property
        def one(self):
            if fr.stats().calls == 1:
                time.sleep(0.05)
                plans.append(fr.stats().plans_made)
            return 1

    slow, plans, x = Slow(), [], fr.zeros(8192)

    @fr.kernel
    def first(a: fr.In[float]) -> float:
        return a + 1

    @fr.kernel
    def second(a: fr.In[float]) -> float:
        return a + slow.one

    first(x, x)
    second(x, x)
    print(plans[0], float(x[0]))
    """
    assert run_script(script, FRESHET_PLAN="auto").stdout.split() == ["0", "2.0"]


@pytest.mark.parametrize("variable", ["FRESHET_BACKEND", "FRESHET_PLAN"])
def test_a_bad_setting_is_an_exception(run_script, variable):
    script = "try: fr.zeros(1)\nexcept fr.Error as error: print(error)"
    assert f"{variable} is 'nonsense'" in run_script(script, **{variable: "nonsense"}).stdout


def test_only_a_failure_that_python_never_saw_spoils_the_exit_status(run_script):
    script = "x = fr.zeros(1)\nfr.Module('kernel void put(out float a[]) { a[1] = 1; }').put(x)\n"
    assert run_script(script + "try: x.numpy()\nexcept fr.Error: pass").stderr == ""
    assert "kernel 'put'" in run_script(script, status=1).stderr


def test_redefining_a_kernel_keeps_memory_flat(run_script):
    script = """
    import ctypes

    class Heap(ctypes.Structure):
        _fields_ = [(f"f{i}", ctypes.c_size_t) for i in range(10)]

    heap = ctypes.CDLL(None).mallinfo2
    heap.restype = Heap
    x, kept, used = fr.zeros(8192), fr.zeros(8192), []
    for k in range(int(__import__("os").environ.get("REDEFINITIONS", 400))):
        @fr.kernel
        def set(out: fr.Out[float]):
            out = k
        set(kept if k == 5 else x)
        assert float(x[0]) == (4 if k == 5 else k)
        used.append(heap().f7)
    assert float(kept[0]) == 5
    print(max(used[-130:]) - max(used[:-130]))
    """
    # The interpreter, since a real back end would compile for many seconds.
    assert int(run_script(script, FRESHET_BACKEND="check").stdout) < 300_000


def test_unloading_keeps_results_and_other_kernels():
    x, middle, last = fr.stream(ramp(8192)), fr.zeros(8192), fr.zeros(8192)
    fr.Module("kernel void halve(float a<>, out float b<>) { b = a / 2; }").halve(x, middle)
    m.axpy(1, middle, x, last)
    last.finish()
    for i in range(70):
        fr.Module(f"kernel void unused(out int b<>) {{ b = {i}; }}")
    m.axpy(2, middle, last, last)
    assert same(middle, ramp(8192) / 2) and same(last, 2.5 * ramp(8192))


def test_threads_share_kernels():
    def work(i):
        x, one = fr.zeros(64), fr.stream(np.ones(64, np.float32))
        for _ in range(50):
            m.axpy(i, one, x, x)
            totals[i] = float(m.total(x))

    totals = [0] * 4
    threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    [each.start() for each in threads], [each.join() for each in threads]
    assert totals == [0, 3200, 6400, 9600]


def test_the_counters_are_those_of_cpp():
    header = (ROOT / "include/freshet/stats.h").read_text()
    assert list(vars(fr.stats())) == re.findall(r"uint64_t (\w+);", header)


def test_the_profile_names_kernels_and_python_lines(run_script):
    script = """
    fr.start_profile()
    m, x = fr.Module("kernel void marker(out float b<>) { b += 1; }"), fr.zeros(9)
    for _ in range(300):
        m.marker(x)
        x.numpy()
    print(fr.profile(all=True))
    """
    done = run_script(script)
    assert "marker" in done.stdout and done.stderr == ""
    if fr.current_device().backend == "cpu":  # a GPU gives no advice about so small a download
        assert re.search("script.py:6: 'marker' .* write at line 7", done.stdout)


@pytest.mark.parametrize("order", ["freshet torch jax numba", "numba jax torch freshet"])
def test_other_compilers_share_the_process(tmp_path, order):
    if not all(map(importlib.util.find_spec, order.split())):
        pytest.skip("it needs PyTorch, JAX and Numba")
    uses = {
        "freshet": "int(freshet.Module('kernel int f(int x<>) { return x + 1; }').f([1]))",
        "torch": "(torch.ones(1) + 1).item()",
        "jax": "jax.jit(lambda x: x + 1)(1)",
        "numba": "numba.njit(lambda x: x + 1)(1)",
    }
    script = "".join(f"import {name}\nassert {uses[name]} == 2\n" for name in order.split() * 2)
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


def test_the_installed_package_stands_alone(tmp_path):
    if "FRESHET_BUILD" not in os.environ:
        pytest.skip("it needs the build folder")
    install = ["cmake", "--install", os.environ["FRESHET_BUILD"], "--component", "python"]
    subprocess.run([*install, "--prefix", tmp_path], check=True, capture_output=True)
    script = """if True:
        import freshet as fr
        print(fr.Module("kernel float f(float x<>) { return x + 1; }").f([1]).numpy())
        print(*{line.split()[-1] for line in open("/proc/self/maps")})"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PATH": ""}

    def output_of(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], env=environment, cwd="/", text=True
        ).split()

    result, *files = output_of("-c", script)
    names = ("libbrook", "libfreshet", "libfmt", "libtbb.", "libLLVM")
    ours = [each for each in map(Path, files) if each.name.startswith(names)]
    assert result == "[2.]" and ours and all(each.is_relative_to(tmp_path) for each in ours)
    assert fr.__version__ in output_of("-m", "freshet", "--version")


def test_the_notebook_runs(tmp_path, monkeypatch):
    """Each cell has a name of its own in `linecache`, which is how IPython keeps its source."""
    pytest.importorskip("matplotlib").use("agg")
    pytest.importorskip("matplotlib.pyplot").close("all")  # those of earlier tests
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    cells = json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"]
    for number, cell in enumerate(each for each in cells if each["cell_type"] == "code"):
        name, text = f"<cell-{number}>", "".join(cell["source"])
        monkeypatch.setitem(linecache.cache, name, (len(text), None, cell["source"], name))
        exec(compile(text, name, "exec"), names)
    assert len(names["plt"].get_fignums()) == 3
