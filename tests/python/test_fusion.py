"""Which steps share a kernel, and what is stored, as the trace shows it."""

import pytest
from support import run


def trace(program):
    """The kernels that a program over the ready matrices `a`, `b` and `c` sends off."""
    code = f"""
        a, b, c = (nd.array(np.ones((200, 300))) for _ in "abc")
        nd.waitall()
        print("start", file=sys.stderr, flush=True)
        exec({program!r})
    """
    lines = run(code, NDWEAVE_TRACE="1").stderr.partition("start\n")[2].splitlines()
    return [line.removeprefix("ndweave: ") for line in lines]


class TestFusion:
    def test_nothing_runs_until_it_is_needed(self):
        assert trace("r = a * b + c; r.shape, r.dtype, r.context, r[0]") == []

    def test_a_chain(self):
        assert trace("r = nd.exp(a * b + c[0]) - 1; r.wait_to_read()") == [
            "mul + add + exp + sub over (200, 300), 3 read and 1 written [read]"
        ]

    @pytest.mark.parametrize("axis", [None, 0, 1])
    def test_a_trailing_reduction(self, axis):
        assert trace(f"((a - b) ** 2).sum({axis}).wait_to_read()") == [
            "sub + square + sum over (200, 300), 2 read and 1 written [read]"
        ]

    def test_several_outputs(self):
        assert trace("r = a + b; s = r * c; nd.flush()") == [
            "add + mul over (200, 300), 3 read and 2 written [flush]"
        ]

    def test_in_place_updates(self):
        assert trace("a *= 2; a += b; a -= c; nd.waitall()") == [
            "mul + add + sub over (200, 300), 3 read and 1 written [waitall]"
        ]

    def test_a_stencil(self):
        [kernel] = trace(
            "c[1:-1, 1:-1] = (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) / 4\n"
            "nd.waitall()"
        )
        assert kernel.count("add") == 3
        assert kernel.endswith(" over (198, 298), 2 read and 1 written [waitall]")

    def test_dot_reads_a_transpose_in_place(self):
        [kernel] = trace("r = nd.dot(a.T, b); nd.waitall()")
        assert kernel.startswith("matmul of (300, 200) and (200, 300)")

    def test_a_dropped_result_is_never_computed(self):
        assert trace("nd.exp(a); r = a + b; nd.waitall()") == ["add over (200, 300) [waitall]"]

    def test_a_read_sends_off_only_what_it_needs(self):
        assert trace("r = a + b; s = nd.exp(c); r.wait_to_read()") == ["add over (200, 300) [read]"]

    def test_the_window_is_bounded(self):
        [kernel] = trace("for _ in range(100): a += 1")
        assert kernel.count("add") == 64
        assert kernel.endswith("[step budget]")

    @pytest.mark.parametrize("add", ["r += ", "r = r + "])
    def test_a_loop_adds_its_terms_before_it_has_made_them_all(self, add):
        kernels = trace(
            "x = nd.ones((2000, 2000)); r = x * 0; nd.waitall()\n"
            f"for k in range(20): {add}nd.cumsum(x, axis=1)[::-1]\n"
            "nd.waitall()"
        )
        assert sum(it.count("cumsum") for it in kernels) == 20
        assert max(it.count("add") for it in kernels) <= 10

    def test_rolls_along_many_short_axes_do_not_all_merge(self):
        program = "x = mx.np.ones((2,) * 16); nd.waitall(); r = mx.np.roll(x, 1, tuple(range(16)))"
        assert len(trace(program + "; nd.waitall()")[1:]) >= 3

    def test_small_steps_leave_the_window_when_it_closes(self):
        kernels = trace("u = a + 1\nfor j in range(1, 300): u[:, j] = u[:, j - 1] * 2 + u[:, j]")
        assert kernels[-1].endswith("[small]")

    def test_a_long_function_stores_only_its_result(self):
        [kernel] = trace(
            "def f(t):\n"
            "    for k in range(100): t.append(t[-1] * t[-2] + k * t[-3] / 2)\n"
            "    return t[-1]\n"
            "r = f([a, b, c]); nd.waitall()"
        )
        assert kernel.count("add") == 100
        assert kernel.endswith("3 read and 1 written [waitall]")

    def test_named_results_are_stored_once_they_are_read(self):
        program = "x = a + b; y = x * a; z = y - x; r = nd.sort(z); y.wait_to_read()"
        assert [it for it in trace(program) if " over " in it] == [
            "add + mul + sub over (200, 300), 2 read and 1 written [sort]",
            "add + mul over (200, 300), 2 read and 2 written [read]",
        ]

    def test_a_cheap_result_is_computed_for_each_slice_that_is_read(self):
        program = "f = a * b; r = f[1:] - f[:-1]; del f; nd.waitall()"
        assert trace(program) == ["mul + mul + sub over (199, 300), 2 read and 1 written [waitall]"]

    def test_the_tape_computes_cheap_values_again(self):
        program = (
            "a.attach_grad(); nd.waitall()\n"
            "with mx.autograd.record(): r = a * nd.tanh(a + a * a * a) * a\n"
            "nd.waitall()"
        )
        assert trace(program)[-1].endswith("1 read and 1 written [waitall]")

    def test_rolls_join_a_kernel(self):
        program = (
            "a = a.as_np_ndarray(); r = mx.np.roll(a, 1, 0) + mx.np.roll(a, -1, 1); nd.waitall()"
        )
        assert trace(program) == [
            "copy + copy + add over (200, 300), 1 read and 1 written [waitall]"
        ]

    def test_a_gather_joins_a_kernel(self):
        program = "t = a[0] + 0; nd.waitall(); r = t.take(b * 2) + c; nd.waitall()"
        assert trace(program)[-1].endswith(
            "gather + add over (200, 300), 3 read and 1 written [waitall]"
        )

    def test_a_joined_array_is_not_stored(self):
        program = (
            "u = nd.ones((900, 300)); nd.waitall(); r = nd.concat(-u, u, dim=0) * 2; nd.waitall()"
        )
        assert sorted(trace(program)[1:]) == [
            "copy + mul over (900, 300), 2 read and 1 written [waitall]",
            "neg + copy + mul over (900, 300), 2 read and 1 written [waitall]",
        ]

    @pytest.mark.parametrize(
        "middle", ["nd.cumsum(u * 2, axis=1)", "nd.random.uniform(shape=u.shape)"]
    )
    def test_running_sums_and_random_numbers_join_rows(self, middle):
        program = (
            f"u = nd.ones((900, 300)); nd.waitall(); v = {middle}; r = v / v.sum(1, keepdims=True)"
        )
        [kernel] = trace(program + "; del v; nd.waitall()")[1:]
        assert kernel.startswith("row by row")
        assert kernel.endswith(" 1 written [waitall]")

    def test_a_pipeline_of_stencils_keeps_its_temporaries_in_slabs(self):
        [kernel] = trace(
            "u = nd.ones((1900, 300)); nd.waitall()\n"
            "for _ in range(3): u = nd.sin(u[2:] + u[1:-1] * u[:-2])\n"
            "nd.waitall()"
        )[1:]
        assert kernel.count(", then ") == 2
        assert kernel.endswith("1 read and 1 written [waitall]")

    def test_a_shared_array_is_adopted_once_nothing_else_refers_to_it(self):
        program = "n = np.ones(9000); {}; r = mx.np.asarray(n); del n; r = r * 2 + 1; nd.waitall()"
        assert trace(program.format("pass")) == [
            "mul + add over (9000,), 1 read and 1 written [waitall]"
        ]
        for keep in (
            "k = n",
            "k = n[1:]",
            "k = memoryview(n)",
            "import weakref; k = weakref.ref(n)",
        ):
            assert len(trace(program.format(keep))) == 2

    def test_a_large_stencil_updates_its_array_in_one_pass(self):
        program = "u = nd.ones((2000, 300)); nd.waitall(); u[1:-1] = u[2:] + u[:-2]; nd.waitall()"
        assert trace(program)[1:] == [
            "row by row, add over (1998, 300), then copy over (1998, 300), "
            "1 read and 1 written [waitall]"
        ]

    def test_updates_that_share_an_operand_store_no_temporaries(self):
        kernels = trace(
            "weights = [nd.array(np.ones((200, 300))) for _ in range(60)]\n"
            "for w in weights: w -= nd.sqrt(w * a + 1) / b\n"
            "nd.waitall()"
        )
        assert sum(int(it.split(" written")[0].split()[-1]) for it in kernels) == 60

    def test_small_steps_run_at_once(self):
        assert trace("v = a.reshape(-1); r = v[:2048] + 1; s = v[:2049] * 2") == [
            "add over (2048,) [small]"
        ]
