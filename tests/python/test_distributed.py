"""`ndweave.distributed`, on ranks that `mpiexec` starts on this machine. They run `ranks.py`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import ndweave as mx
import numpy as np
import pytest
from ndweave import distributed, nd
from ndweave.distributed._plan import BUCKET_BYTES, Request, buckets
from support import HANG_SECONDS, ROOT, run, run_python

RANKS, EXAMPLE = Path(__file__).with_name("ranks.py"), ROOT / "examples/data_parallel.py"


def mpiexec(count, *arguments, **variables):
    launcher = [Path(sys.executable).with_name("mpiexec"), "-localhost", "127.0.0.1"]
    limits = {"MPIEXEC_TIMEOUT": str(HANG_SECONDS), "NDWEAVE_NUM_THREADS": "1"}
    return subprocess.run(
        [*launcher, "-n", str(count), sys.executable, *map(str, arguments)],
        env=os.environ | limits | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS + 10,
    )


def passes(cases, **variables):
    done = mpiexec(3, RANKS, *cases.split(), **variables)
    assert (done.returncode, done.stdout.split()) == (0, cases.split()), done.stderr


@pytest.mark.servers
def test_results():
    passes("""
        every_dtype_and_reduction pieces views_and_edges program_order sparse store module
        a_call_returns_before_other_ranks_make_theirs memory_that_numpy_sees
        an_exit_that_is_caught work_is_left_queued
    """)


@pytest.mark.servers
def test_order_and_buckets():
    passes("""
        overlap buckets_ignore_timing_and_reads some_gradients_are_left_out
        one_rank_reads_a_gradient_before_the_rest_are_issued
        a_gradient_depends_on_one_that_was_reduced ranks_use_their_variables_in_different_orders
        forks the_script_finalises
    """)


@pytest.mark.servers
def test_gluon_trains_across_ranks():
    passes("gluon_trainer")


@pytest.mark.servers
def test_the_serial_engine():
    passes("views_and_edges program_order sparse forks", NDWEAVE_ENGINE="serial")


@pytest.mark.servers
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("raises", r"KeyError: 'lost'\nndweave: rank 1 ends the job: it did not catch KeyError"),
        ("exits", r"rank 1 ends the job: it called sys.exit\(3\)"),
        ("leaves", r"rank 0 calls allreduce\('sum'\) with float32 \(2,\), but rank 1 has left"),
        ("is_killed", r"BAD TERMINATION|Killed"),
        ("is_interrupted", r"rank 1 ends the job: it did not catch KeyboardInterrupt"),
        ("has_a_failed_array", r"rank 1 calls allreduce.* that array failed: take: .*7"),
        ("has_another_shape", r"float32 \(3, 2\), but rank 1 .* float32 \(2, 3\)"),
        ("has_another_dtype", r"broadcast\(root=0\) with float32 \(2,\), but rank 1 .* int32"),
        ("makes_another_call", r"(?s)caught.*caught.*allreduce\('sum'\).*allreduce\('max'\)"),
    ],
)
def test_a_rank_that_fails_ends_the_job(case, message):
    done = mpiexec(2, RANKS, case)
    output = done.stdout + done.stderr
    assert done.returncode != 0
    assert "TIMED OUT" not in output
    assert re.search(message, output), output


@pytest.mark.servers
@pytest.mark.parametrize("others_call", [True, False])
def test_a_rank_ends_before_it_has_started_mpi(others_call):
    code = f"""if True:
        import os
        from ndweave import distributed, nd
        if {others_call} and os.environ["PMI_RANK"] == "0":
            distributed.allreduce(nd.ones(1))
    """
    done = mpiexec(2, "-c", code)
    assert (done.returncode != 0, "rank 1 has left" in done.stderr) == (others_call, others_call)


@pytest.mark.servers
def test_four_ranks_end_with_the_weights_of_one_process(tmp_path):
    alone = run_python(EXAMPLE, "--steps", 100, "--save", tmp_path / "alone").stdout
    done = mpiexec(4, EXAMPLE, "--steps", 100, "--save", tmp_path / "rank{}")
    assert done.returncode == 0, done.stderr
    assert all(float(re.search(r"(\S+)%", output)[1]) > 90 for output in (alone, done.stdout))
    assert len({(tmp_path / f"rank{rank}").read_bytes() for rank in range(4)}) == 1
    for ours, whole in zip(nd.load(tmp_path / "rank0"), nd.load(tmp_path / "alone"), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), whole.asnumpy(), rtol=0, atol=1e-4)


@pytest.mark.servers
def test_the_launcher_of_another_mpi_is_noticed():
    code = "import pytest; pytest.raises(mx.MXNetError, mx.distributed.size).match('sees one')"
    run(code, OMPI_COMM_WORLD_SIZE="4")


@pytest.mark.servers
def test_plain_srun_is_noticed_and_a_batch_script_is_not_taken_for_it():
    code = "import pytest; pytest.raises(mx.MXNetError, mx.distributed.size).match('srun.*--mpi')"
    run(code, SLURM_NTASKS="4", SLURM_STEP_NUM_TASKS="4")
    assert run("print(mx.distributed.size())", SLURM_NTASKS="4").stdout == "1\n"


def test_mpi4py_is_needed_only_when_it_is_used():
    run("""
        import pytest
        assert "mpi4py" not in sys.modules
        sys.modules["mpi4py"] = None
        mx.kv.create("local").rank
        for use in (mx.distributed.rank, lambda: mx.kv.create("mpi")):
            with pytest.raises(ImportError, match=r"pip install 'ndweave\\[mpi\\]'"):
                use()
    """)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: distributed.allreduce(np.ones(2)), "expected an NDArray or a list"),
        (lambda: distributed.broadcast([nd.ones(1), None]), "not NoneType"),
        (lambda: distributed.allgather([nd.ones(1)]), "expected an NDArray, not list"),
        (lambda: distributed.allreduce(nd.ones(1), "average"), "is one of sum, mean"),
        (lambda: distributed.allreduce(nd.ones(1, dtype="int8"), "mean"), "does not fit in int8"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_a_bucket_has_one_dtype_and_goes_when_its_last_array_is_ready():
    half = BUCKET_BYTES // 2
    arrays = [("f4", half), ("i1", 1), ("f4", half), ("f4", 4), ("f8", 2 * half)]
    requests = [Request("", "allreduce", "sum", (), *array) for array in arrays]
    assert buckets(requests, [0, 1, 2, 3, 4]) == [[1], [0, 2], [3], [4]]
    assert buckets(requests, [4, 3, 2, 1, 0]) == [[4], [1], [3, 2, 0]]
