import os

import numpy as np
import pytest


def ramp(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def bodies(layout):
    records = np.zeros((7, 2), layout)
    records["kind"], records["mass"], records["place"] = ramp(7, 2), -ramp(7, 2), ramp(7, 2, 3)
    return records


@pytest.mark.parametrize("ranks", [2, 5])
def test_every_kind_of_file(jobs, ranks):
    misfit = ramp(11, 2, dtype=np.int32)
    misfit[10, 1] = 256
    given = {
        "line": ramp(13),
        "two-rows": ramp(2, 9),
        "one-row": np.asfortranarray(ramp(1, 6, 5)),
        "columns": np.asfortranarray(ramp(11, 7, dtype=np.int64)),
        "cube": np.asfortranarray(ramp(7, 3, 1, 4)),
        "number": np.float32(3),
        "empty": ramp(0, 4),
        "swapped": ramp(9, 2, dtype=">f8"),
        "flags": ramp(12, dtype=int) % 3 == 0,
        "complex": np.asfortranarray(ramp(6, 5) * (1 + 2j)),
        "vectors": np.asfortranarray(ramp(9, 4, 3, dtype=np.int16)),
        "bodies": np.asfortranarray(bodies([("place", ">f4", 3), ("mass", "f4"), ("kind", "i8")])),
        "image": ramp(8, 5, 3, dtype=np.uint8),
    }
    for name, array in (given | {"misfit": misfit}).items():
        np.save(jobs.folder / name, array)
    (jobs.folder / "truncated.npy").write_bytes(jobs.bytes_of("line.npy")[:-1])
    jobs.run(ranks, "copies")

    expected = given | {
        "number": [3],
        "complex": np.stack([given["complex"].real, given["complex"].imag], -1),
        "bodies": bodies(np.dtype([("kind", "i1"), ("mass", "f8"), ("place", "f4", 3)], True)),
        "domain": given["columns"][3:10, 2:6],
        "row": given["columns"][5:6],
        "zeros": np.zeros((5, 3)),
    }
    for name, array in expected.items():
        assert np.array_equal(np.load(jobs.folder / f"{name}.out"), array), name
    errors = [
        "cannot load 'missing.npy': No such file or directory",
        "cannot load 'truncated.npy': it is truncated: its shape (13,) takes 52 bytes, but 51 "
        "follow the header",
        f"cannot load 'misfit.npy': on rank {ranks - 1}, element [10][1] is 256, which does not "
        "fit uint8",
        "cannot save 'nowhere/grid.out': No such file or directory",
    ]
    assert [notes.splitlines() for notes in jobs.notes()] == [errors] * ranks

    written = {path: path.read_bytes() for path in jobs.folder.glob("*.[op][un][tg]")}
    assert len(written) == len(expected) + 1
    jobs.run(0, "copies")
    assert written == {path: path.read_bytes() for path in written}


def test_archives(jobs):
    cube = np.asfortranarray(ramp(7, 3, 1, 4))
    np.savez_compressed(jobs.folder / "archive", cube=cube, line=ramp(9))
    jobs.run(3, "member")
    if "without libzip" in "".join(jobs.notes()):
        pytest.skip("needs libzip")
    assert np.array_equal(np.load(jobs.folder / "member.out"), cube)
    jobs.run_script(
        2,
        """
        assert fr.load_npz("archive.npz", "line").numpy().tolist() == list(range(9))
        with pytest.raises(fr.FileError, match="name one of"):
            fr.load_npz("archive.npz")
        """,
    )


def test_a_run_restarts_with_any_number_of_ranks(jobs, start, family):
    alone = jobs.run(0, "heat", "start.npy", "alone.npy", 27)
    jobs.run(3, "heat", "start.npy", "saved/last.npy", 17, family=family, split="auto")
    for notes in jobs.notes():
        uploaded, downloaded, exchanged = map(int, notes.split())
        assert max(uploaded, downloaded) <= start[: len(start) // 3 + 1].nbytes
        assert 0 < exchanged <= 2 * start[:17].nbytes
    again = jobs.run(2, "heat", "saved/last.npy", "saved/last.npy", 10, family=family, split="auto")
    assert jobs.bytes_of("saved/last.npy") == jobs.bytes_of("alone.npy")
    assert alone.stderr in again.stderr
    assert jobs.names_in("saved") == ["last.npy"]


@pytest.mark.parametrize("victim", [0, 2])
def test_a_failed_save_is_an_error_on_all_ranks(jobs, start, victim):
    jobs.run(3, "cut-short", "fails", victim)
    where = f"on rank {victim}, " if victim else ""
    assert jobs.notes() == [f"cannot save 'saved/last.npy': {where}File too large\n"] * 3
    assert jobs.bytes_of("saved/last.npy") == b"the last checkpoint"
    assert jobs.names_in("saved") == ["last.npy"]


def test_a_rank_dies_during_a_save(jobs, start, family):
    jobs.run(3, "cut-short", "dies", 1, family=family, succeeds=False)
    assert jobs.bytes_of("saved/last.npy") == b"the last checkpoint"
    try:
        os.close(os.open(jobs.folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:  # a draft needs a name here, and the next save clears it away
        jobs.run(0, "heat", "start.npy", "saved/last.npy", 0)
    assert jobs.names_in("saved") == ["last.npy"]


def test_a_pipe_gets_the_file_once(jobs, start):
    jobs.run(0, "heat", "start.npy", "alone.npy", 0)
    assert jobs.run(3, "heat", "start.npy", "/dev/stdout", 0).stdout == jobs.bytes_of("alone.npy")


def test_python(jobs):
    jobs.run_script(
        3,
        """
        def ramp(*shape):
            return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)

        def check(array, dtype=None, view=...):
            if rank == 2:
                np.save("in.npy", array)
            loaded = fr.load_npy("in.npy", dtype)
            expected = fr.stream(array, dtype)
            assert (loaded.shape, loaded.dtype) == (expected.shape, expected.dtype)
            fr.save_npy("out.npy", loaded[view])
            saved, wanted = np.load("out.npy"), expected[view].numpy()
            assert saved.dtype == wanted.dtype and np.array_equal(saved, wanted)

        records = np.zeros(8, [("a\\n", "i1"), ("z", ">c8", 2), ("\\u03b1", [("b", "?")])])
        records["a\\n"], records["z"] = ramp(8), ramp(8, 2) * 1j
        for array in ramp(2, 5), ramp(1, 1, 7, 2), ramp(7, 4).T, np.float16(2), ramp(0, 3), records:
            check(array)
        check(records, [("z", "c16", 2)])
        check(ramp(3, 4, 5).T, fr.half3)
        check(ramp(3), fr.float3)
        check(ramp(5, 2, 2), np.dtype([("row", "f4", (2, 2))]))
        for view in 3, (slice(1, 4), 2), (1, 2, 0):
            check(ramp(5, 4, 3), None, view)

        np.save(f"large{rank}.npy", ramp(600, 500))
        before = fr.stats()
        fr.save_npy(f"own{rank}.npy", fr.load_npy(f"large{rank}.npy"))
        moved = fr.stats() - before
        assert moved.bytes_uploaded == moved.bytes_downloaded == 200 * 500 * 4
        assert np.array_equal(np.load(f"own{rank}.npy"), ramp(600, 500))

        np.save(f"{rank}.npy", ramp(5, 2) + rank // 2)
        if rank == 0:
            np.save("texts.npy", ["1", "2", "three"])
        for cause, attempt in {
            "rank 2 finds other contents": lambda: fr.load_npy(f"{rank}.npy"),
            "on rank 1, No such file": lambda: fr.load_npy("in.npy" * (1 + rank % 2)),
            "on rank 2, could not convert": lambda: fr.load_npy("texts.npy", np.float32),
            "on rank 1, No such": lambda: fr.save_npy("no/" * rank + "in.npy", fr.zeros(9)),
        }.items():
            with pytest.raises(fr.FileError, match=cause):
                attempt()
        assert np.load("in.npy").shape == (5, 4, 3)
        """,
    )
    assert not list(jobs.folder.glob(".*"))


def test_a_save_on_one_rank_does_not_hang(jobs):
    script = "a = fr.zeros(9)\nif rank == 0:\n    fr.save_npy('a.npy', a)"
    done = jobs.run_script(2, script, succeeds=False)
    assert b"different ways" in done.stderr
    assert not (jobs.folder / "a.npy").exists()
