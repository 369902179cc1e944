"""What ndweave keeps from MXNet, what it corrects, and what it adds."""

import io
import math
import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import FUSED, SMALL, array, assert_same, failure, run

both_sizes = pytest.mark.parametrize("size", [SMALL, FUSED])


@pytest.fixture(params=[False, True], ids=["legacy", "np_shape"])
def either_mode(request):
    with mx.np_shape(request.param):
        yield


def matrix():
    return nd.arange(12).reshape(3, 4)


class TestKept:
    def test_array_makes_float32_except_from_an_ndarray(self):
        for source in ([1, 2], np.arange(2), np.ones(2), np.ones(2, bool)):
            assert nd.array(source).dtype is np.float32
        assert nd.array(nd.ones(2, dtype="int8")).dtype is np.int8

    @pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "uint8"])
    def test_comparisons_argmax_and_scalars_take_the_arrays_dtype(self, dtype):
        a = nd.array([1, 3, 2], dtype=dtype)
        assert_same(a > 1, np.array([0, 1, 1], dtype))
        assert_same(a.argmax(0), np.array([1], dtype))
        assert_same(a * 2.5, np.array([1, 3, 2], dtype) * np.array(2.5).astype(dtype))

    def test_integer_division_truncates(self):
        assert (nd.array([7, -7], dtype="int32") / 2).tolist() == [3, -3]

    def test_a_full_reduction_has_one_axis(self, either_mode):
        assert matrix().sum().shape == matrix().max().shape == matrix().norm().shape == (1,)

    def test_one_element_has_no_axes_only_under_np_shape(self, either_mode):
        assert nd.arange(3)[2].shape == (() if mx.is_np_shape() else (1,))

    def test_default_axes(self):
        assert nd.concat(matrix(), matrix()).shape == (3, 8)
        assert [part.shape for part in nd.split(matrix(), 2)] == [(3, 2)] * 2
        assert nd.zeros((2, 3, 4)).flatten().shape == (2, 12)

    @pytest.mark.parametrize(
        ("codes", "reverse", "shape"),
        [
            ((0, -1), False, (6, 35)),
            ((0, -1), True, (5, 42)),
            ((-1, 0), False, (42, 5)),
            ((-1, 0), True, (30, 7)),
            ((0, -2, 1), False, (6, 5, 7, 1)),
            ((-3, 0), False, (30, 7)),
            ((-4, -1, 2, -2), False, (3, 2, 5, 7)),
        ],
    )
    def test_reshape_codes(self, codes, reverse, shape):
        assert nd.zeros((6, 5, 7)).reshape(codes, reverse=reverse).shape == shape

    @pytest.mark.parametrize("columns", [4, FUSED])
    @pytest.mark.parametrize(
        ("expression", "is_view"),
        [
            ("a[1]", True),
            ("a[1:]", True),
            ("a[1, 1:3]", True),
            ("a.reshape(-1)", True),
            ("a.detach()", True),
            ("a[::2]", False),
            ("a[:, 1]", False),
            ("a[[0, 1]]", False),
            ("a.T", False),
            ("a.asnumpy()", False),
            ("nd.reshape(a, (-1,))", False),
        ],
    )
    def test_views_and_copies(self, expression, is_view, columns):
        a = nd.zeros((3, columns))
        result = eval(expression, {"a": a, "nd": nd})
        result += 1
        assert bool(a.any()) == is_view
        a[:] = 7
        assert np.unique(np.asarray(result)).tolist() == [7 if is_view else 1]

    def test_take_and_pick_clip(self):
        assert nd.take(nd.array([4, 5, 6]), nd.array([-1, 9])).tolist() == [4, 6]
        assert nd.pick(matrix(), nd.array([-1, 9, 1])).tolist() == [0, 7, 9]

    def test_round_sends_halves_away_from_zero(self):
        assert nd.array([-2.5, -0.5, 0.5, 2.5]).round().tolist() == [-3, -1, 1, 3]


class TestCorrected:
    @both_sizes
    def test_an_overlapping_assignment_reads_first(self, size):
        x = nd.arange(size)
        x[1:] = x[:-1]
        assert x.tolist() == [0, *range(size - 1)]

    @pytest.mark.parametrize("side", [3, 100])
    def test_out_may_be_an_operand_of_dot_or_transpose(self, rng, side):
        x = rng.integers(-3, 4, (side, side)).astype("float32")
        a = array(x)
        assert nd.dot(a, a, out=a) is a
        assert_same(nd.transpose(a, out=a), (x @ x).T)

    def test_masks_select(self):
        assert nd.array([4, 5, 6])[np.array([False, True, True])].tolist() == [5, 6]

    def test_negative_index_lists_write(self):
        x = nd.zeros((2, 2))
        x[[-1], [-2]] = 9
        assert x.tolist() == [[0, 0], [9, 0]]

    def test_an_index_from_data_is_checked(self):
        error = failure(lambda: nd.scatter_nd(nd.ones(1), nd.array([[123456]]), (4,)))
        assert "123456" in str(error)

    def test_sizes_that_overflow_are_errors(self):
        for call in (
            lambda: nd.zeros((2**40, 2**40)),
            lambda: nd.ones(4).tile(2**62),
            lambda: nd.ones(4).repeat(2**62),
            lambda: nd.ones(4).reshape(2**62 + 1, 4),
            lambda: nd.one_hot(nd.ones(4), 2**62),
            lambda: nd.arange(0, 1e30),
        ):
            assert isinstance(failure(call), ValueError)

    @both_sizes
    @pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
    def test_integer_division_never_traps(self, size, dtype):
        least = int(np.iinfo(dtype).min)
        a, zero = nd.full(size, least, dtype=dtype), nd.zeros(size, dtype=dtype)
        for result in (a / 0, a / zero, a // zero, a % zero, a % (zero - 1)):
            assert result.tolist() == [0] * size
        assert (a / (zero - 1)).tolist() == (a // -1).tolist() == [least] * size

    def test_accumulators_are_wide(self):
        assert_same(nd.full(70_000, 2, dtype="float16").mean(), np.array([2], "float16"))
        assert_same(nd.array([250, 250], dtype="uint8").mean(), np.array([250], "uint8"))

    def test_scalars_are_exact(self):
        big = 2**55 + 1
        assert nd.full((1,), big, dtype="int64").item() == big
        assert (nd.ones(1, dtype="int64") + big).item() == big + 1
        assert nd.array([2**64 - 1, 1], dtype="uint64").tolist() == [2**64 - 1, 1]

    @pytest.mark.parametrize(
        ("dtype", "length", "result"),
        [
            ("uint8", 256, "uint8"),
            ("uint8", 257, "uint16"),
            ("float16", 2049, "float16"),
            ("float16", 2050, "float32"),
            ("float32", 2**24 + 2, "float64"),
        ],
    )
    def test_argmax_widens_to_hold_every_index(self, dtype, length, result):
        a = nd.zeros(length, dtype=dtype)
        a[-1] = 1
        assert_same(a.argmax(0), np.array([length - 1], result))

    def test_mixed_dtypes_compute(self):
        assert_same(nd.ones(1) + nd.ones(1, dtype="float64"), np.array([2.0]))
        for dtype in ("int32", "float16"):
            assert_same(nd.dot(*[nd.ones(3, dtype=dtype)] * 2), np.array([3], dtype))

    def test_nan_survives_relu_and_sorts_last(self):
        a = nd.array([3, math.nan, -1])
        assert_same(a.relu(), np.array([3, math.nan, 0], "float32"))
        assert_same(a.sort(), np.array([-1, 3, math.nan], "float32"))

    def test_empty_and_zero_dim_arrays(self, either_mode):
        assert nd.zeros((0, 4)).shape == (0, 4)
        assert nd.zeros((0, 4)).sum(axis=0).tolist() == [0] * 4
        assert nd.arange(0).shape == (0,)
        assert_same(nd.ones(()) + 1, np.float32(2))

    def test_more_than_two_billion_elements(self):
        code = """
            size = 2**31 + 10
            a = nd.zeros(size, dtype="uint8")
            a[-3] = 5
            a += 1
            print(a.size == len(a) == size, a[2**31 + 6 :].tolist(), a[:: 2**31 + 7].tolist())
            print(a.max().item(), a.astype("int64").sum().item() - size)
            print(a[[size - 3]].item(), a.reshape(2, -1)[1, -3].item(), size - a.argmax().item())
        """
        assert run(code).stdout == "True [1, 6, 1, 1] [1, 6]\n6 5\n6 6 3\n"

    def test_a_zero_dim_array_is_saved_readably(self, either_mode):
        nd.save(file := io.BytesIO(), nd.full((), 3))
        assert_same(nd.load_frombuffer(file.getvalue())[0], np.float32(3))

    def test_a_pickle_loads_in_the_other_shape_mode(self, either_mode):
        pickled = pickle.dumps(matrix())
        with mx.np_shape(not mx.is_np_shape()):
            assert_same(pickle.loads(pickled), matrix().asnumpy())


class TestAdded:
    def test_operators(self):
        a = nd.array([6, -7], dtype="int32")
        assert (a @ a).item() == 85
        assert (a // 2).tolist() == [3, -4]
        assert [x.tolist() for x in (a & 3, a | 1, a ^ 2, ~a)] == [
            [2, 1],
            [7, -7],
            [4, -5],
            [-7, 6],
        ]

    def test_bitwise_operators_combine_float_comparisons(self):
        a = nd.arange(4)
        assert ((a > 0) & ~(a > 2) | (a == 9)).tolist() == [0, 1, 1, 0]

    def test_python_values(self):
        a = nd.array([2.75])
        assert (float(a), int(a), a.item(), a.tolist(), a.nbytes) == (2.75, 2, 2.75, [2.75], 4)
        assert type(a.item()) is float
        assert type(a.asscalar()) is np.float32

    def test_asarray(self):
        x = np.asarray(matrix())
        assert (x.dtype, x.tolist()) == (np.float32, matrix().tolist())
        assert np.asarray(matrix(), dtype="int8").dtype == np.int8

    def test_numpy_operands_on_either_side(self):
        a, x = nd.array([1, 2]), np.array([3, 5], "float32")
        assert_same(a - x, np.array([-2, -3], "float32"))
        assert_same(x - a, np.array([2, 3], "float32"))
        assert_same(np.float32(2) * a + np.int64(1), np.array([3, 5], "float32"))

    @both_sizes
    def test_a_numpy_operand_is_copied_at_the_call(self, size):
        x = np.ones(size, "float32")
        results = nd.zeros(size) + x, nd.array(x)
        x[:] = 5
        assert [result.max().item() for result in results] == [1, 1]

    def test_functions(self):
        a = nd.array([0, 4])
        assert (a.std().item(), a.var().item(), bool(a.any()), bool(a.all())) == (2, 4, True, False)
        assert nd.matmul(a, a).item() == 16
        assert nd.isnan(a / a).tolist() == [1, 0]
        assert nd.allclose(a, a * (1 + 1e-6)) is True
        assert nd.allclose(a, a + 0.1) is False


class TestSpellings:
    def test_repr(self):
        assert repr(nd.ones((1, 2))) == "\n[[1. 1.]]\n<NDArray 1x2 @cpu(0)>"

    def test_a_flag_may_be_an_integer(self):
        assert matrix().sum(axis=0, keepdims=1).shape == (1, 4)
        assert matrix().reshape((-1, 0), reverse=1).shape == (3, 4)
        assert matrix().astype("int8", copy=0).dtype is np.int8

    def test_a_star_import_leaves_any_and_all_alone(self):
        scope = {}
        exec("from ndweave.ndarray import *", scope)
        assert {"zeros", "dot", "any", "all"} & set(scope) == {"zeros", "dot"}


@pytest.mark.parametrize(
    ("bounds", "dtype", "want"),
    [
        ((0, 5, 1.5), "int32", [0, 1, 2, 3]),
        ((-2.5, 3, 1.5), "int64", [-2, -1, 0, 1]),
        ((-2.5, 3, 1.5), "uint8", [254, 255, 0, 1]),
        ((5, 0, -1.5), "int8", [5, 4, 3, 2]),
        ((0, 2, 0.5), "int32", [0, 0, 0, 0]),
        ((0, 2, 0.5), "float16", [0, 0.5, 1, 1.5]),
    ],
)
def test_a_range_of_integers_cuts_its_start_and_its_step_first(bounds, dtype, want):
    assert nd.arange(*bounds, dtype=dtype).tolist() == want
