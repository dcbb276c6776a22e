import os
import time


def test_two_hosts_give_the_bits_of_one_process(jobs, start, family):
    alone = jobs.run(0, "heat", "start.npy", "alone.npy", 40)
    done = jobs.run_on_two_hosts(family, "heat", "start.npy", "saved/last.npy", 40)
    assert jobs.bytes_of("saved/last.npy") == jobs.bytes_of("alone.npy")
    assert alone.stderr in done.stderr
    assert jobs.names_in("saved") == ["last.npy"]
    # The halos cross the wire, but the far host's half of the file does not.
    assert start[:40].nbytes <= int(jobs.bytes_of("traffic")) < start.nbytes / 2


def test_each_host_saves_to_a_disk_of_its_own(jobs, start):
    jobs.run(0, "heat", "start.npy", "alone.npy", 8)
    jobs.run_on_two_hosts(None, "heat", "start.npy", "local/last.npy", 8)
    for folder in "local", "far":
        assert jobs.names_in(folder) == ["last.npy"]
        assert jobs.bytes_of(f"{folder}/last.npy") == jobs.bytes_of("alone.npy")


def test_a_rank_on_the_far_host_dies_during_a_save(jobs, start):
    jobs.run_on_two_hosts(None, "cut-short", "dies", 3, succeeds=False)
    assert jobs.bytes_of("saved/last.npy") == b"the last checkpoint"
    # No other machine can tell that its owner is dead, so the draft goes once it is a day old.
    for draft in jobs.folder.glob("saved/.*"):
        os.utime(draft, (time.time() - 25 * 3600,) * 2)
    jobs.run(0, "heat", "start.npy", "saved/last.npy", 0)
    assert jobs.names_in("saved") == ["last.npy"]
