"""A process that a rank starts is no rank, whatever variables it is given."""


def test_a_script_may_start_the_rank(jobs, family):
    line = '"$FRESHET_BUILD/tests/cluster_program" count; exit'
    assert jobs.run(2, "-c", line, program="sh", family=family).stdout == b"2\n2\n"


def test_a_child_with_a_copy_of_the_environment_runs_alone(jobs, family):
    jobs.run_script(
        2,
        """
        import subprocess
        program = os.environ["FRESHET_BUILD"] + "/tests/cluster_program"

        def count_by(line):
            return int(subprocess.check_output(["sh", "-c", line, program], env=dict(os.environ)))

        if rank == 0:  # before it joins, and as an orphan
            assert count_by('(while [ -e /proc/$$/exe ]; do sleep 0.01; done; "$0" count) &') == 1
        assert fr.ranks() == 2
        if rank == 1:
            assert count_by('"$0" count; exit') == 1
        """,
        family=family,
    )
