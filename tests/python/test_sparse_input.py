"""Sparse arrays from users, SciPy and files, and what is said when one has to become dense."""

import copy
import io
import pickle
import struct

import ndweave as mx
import numpy as np
import pytest
import scipy.sparse
from ndweave import nd
from ndweave.ndarray.sparse import CSRNDArray, RowSparseNDArray, csr_matrix, row_sparse_array
from support import assert_same, run

VALUES = np.array([[0, 1.5, 0, 2], [0, 0, 0, 0], [-3, 0, 0, 4]])


def parts(x):
    return [x.data.tolist(), x.indices.tolist(), x.indptr.tolist()]


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_kind_of_scipy_matrix_is_taken(kind, layout):
    source = getattr(scipy.sparse, f"{layout}_{kind}")(VALUES)
    for make in (csr_matrix, nd.sparse.array, nd.array):
        assert type(make(source)) is CSRNDArray
        assert_same(make(source), VALUES)
    assert type(row_sparse_array(source)) is RowSparseNDArray
    assert_same(row_sparse_array(source, dtype="int8"), VALUES.astype("int8"))
    assert (csr_matrix(source).asscipy() != source).nnz == 0


def test_scipy_and_coordinates_are_put_in_order_and_left_alone():
    source = scipy.sparse.csr_matrix(([1.0, 2, 4, 8], [2, 0, 2, 1], [0, 3, 3, 4]), (3, 3))
    want = [[2, 5, 8], [0, 2, 1], [0, 2, 2, 3]]
    assert parts(csr_matrix(source)) == want
    assert source.indices.tolist() == [2, 0, 2, 1]
    assert parts(csr_matrix(([8, 1, 2, 4], ([2, 0, 0, 0], [1, 2, 0, 2])))) == want


def test_dtypes_shapes_and_contexts_follow_the_source():
    ints = np.array([1, 2], "int32")
    assert csr_matrix((ints, [0, 4], [0, 2])).shape == (1, 5)
    assert row_sparse_array((ints[:, None], [0, 4])).shape == (5, 1)
    made = [csr_matrix((ints, [0, 1], [0, 2])), csr_matrix([[1, 2]]), csr_matrix(VALUES)]
    assert [x.dtype for x in made] == [np.int32, np.float32, np.float64]
    assert row_sparse_array((2, 3, 4), ctx=mx.cpu(1)).context == mx.cpu(1)
    moved = csr_matrix(VALUES).as_in_context(mx.cpu(2))
    assert (moved.stype, moved.context, moved.data.context) == ("csr", mx.cpu(2), mx.cpu(2))


def test_parts_are_copies_in_both_directions():
    data, indices = nd.array([1, 2]), nd.array([0, 1], dtype="int64")
    x = csr_matrix((data, indices, [0, 2]))
    for part in (data, indices, x.data, x.indices, x.indptr):
        part[:] = 99
    assert x.tolist() == [[1, 2]]


FAULTS = [
    (([0, 3], [0, 1, 2]), IndexError, "column 3 in row 1, which is out of range for 3"),
    (([-1, 0], [0, 1, 2]), IndexError, "column -1 in row 0"),
    (([2, 1], [0, 2, 2]), ValueError, "column 1 follows column 2 in row 0"),
    (([1, 1], [0, 0, 2]), ValueError, "column 1 follows column 1 in row 1"),
    (([0, 1], [1, 1, 2]), ValueError, "`indptr` must start with 0, not 1"),
    (([0, 1], [0, 9, 2]), ValueError, "row 1 starts at 9 and ends at 2"),
    (([0, 1], [0, -1, 2]), ValueError, "row 0 starts at 0 and ends at -1"),
    (([0, 1], [0, 1, 7]), ValueError, "must end with the number of `indices`, 2, not 7"),
    (([0, 2],), IndexError, "row 2, which is out of range for 2 rows"),
    (([1, 0],), ValueError, "row 0 follows row 1"),
]
USES = """x.check_format(); x.asnumpy(); x * 2; x + x; x.sum(); x[1:]; x.T; x.tostype('csr');
x.tostype('row_sparse'); x.astype('int32'); nd.dot(x, nd.ones((3, 2))); nd.dot(x, x, True);
nd.dot(nd.ones((2, 2)), x); nd.take(x, nd.array([0])); nd.concat(x, x, dim=0); pickle.dumps(x);
nd.sparse.retain(x, nd.array([0])); nd.sgd_update(nd.ones((2, 3)), x, lr=1); x.copy().asnumpy();
x.copyto(nd.ones((2, 3))); nd.save(io.BytesIO(), x); nd.softmax(x)"""


@pytest.mark.parametrize(("indices", "kind", "message"), FAULTS)
def test_raw_parts_are_kept_and_every_use_names_their_fault(indices, kind, message):
    make, values = (csr_matrix, [1, 2]) if indices[1:] else (row_sparse_array, np.ones((2, 3)))
    x = make((values, *indices), (2, 3))
    assert x.indices.tolist() == indices[0]
    for use in USES.split(";"):
        with pytest.raises(kind, match=message) as caught:
            eval(use.strip())
        assert isinstance(caught.value, mx.MXNetError)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("csr_matrix(([1], [0, 1], [0, 2]))", r"`indices` must have the shape \(1,\)"),
        ("csr_matrix(([1], [0], [0, 1]), (2, 2))", r"`indptr` must have the shape \(3,\)"),
        ("csr_matrix(([], [], [0]))", "give `shape`"),
        ("csr_matrix(([1], ([0], [5])), (2, 2))", "column 5 is out of range"),
        ("csr_matrix(VALUES, (2, 2))", r"`shape` is \(2, 2\), but the source has \(3, 4\)"),
        ("csr_matrix((2, 3, 4))", "a csr array has 2 axes"),
        ("csr_matrix(([1],))", "none of them"),
        ("row_sparse_array(([[1, 2]], [0]), (2, 3))", r"\(1, 2\) are not rows of .* \(2, 3\)"),
        ("nd.sparse.array(VALUES)", "must be sparse"),
        ("nd.zeros((2, 2), stype='coo')", "not a storage type"),
        ("nd.sparse.retain(row_sparse_array((2, 2)), nd.array([2]))", "index 2 is out of range"),
        ("csr_matrix(VALUES)[3]", "index 3 is out of range"),
        ("csr_matrix(VALUES)[[0, 3]]", "index 3 is out of range"),
        ("nd.save('never.npz', csr_matrix(VALUES))", "only .params can hold it"),
    ],
)
def test_bad_input_is_refused(code, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mx.MXNetError, match=message):
        eval(code)
    assert not list(tmp_path.iterdir())


def test_an_operator_without_a_sparse_form_warns_once_at_the_line_that_called_it():
    done = run("""
        x = nd.eye(2).tostype("csr")
        print(nd.flip(x, 0).tolist(), nd.exp(x).stype, x.reshape(4).tolist())
        nd.flip(x, 1), nd.exp(x.tostype("row_sparse")), x + 1
        x[0, 1] = 5
        print(x.stype, x.data.tolist())
    """)
    assert (
        done.stdout
        == "[[0.0, 1.0], [1.0, 0.0]] default [1.0, 0.0, 0.0, 1.0]\ncsr [1.0, 5.0, 1.0]\n"
    )
    lines = [line.split(": ")[:3] for line in done.stderr.splitlines() if "Warning" in line]
    assert [line[1:] for line in lines] == [
        ["RuntimeWarning", name] for name in ("reverse", "exp", "reshape", "assign")
    ]
    assert [line[0] for line in lines] == ["<string>:7"] * 3 + ["<string>:9"]


def saved(arrays):
    nd.save(file := io.BytesIO(), arrays)
    return file.getvalue()


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
@pytest.mark.parametrize("values", [VALUES, VALUES.astype("int8") * 0, VALUES[:0], VALUES[:, :0]])
def test_files_and_pickles_keep_the_storage(stype, values, tmp_path):
    x = nd.array(values, dtype=values.dtype).tostype(stype) * 1
    with mx.np_shape(True):
        nd.save(tmp_path / "a", {"before": nd.ones(()), "x": x, "after": nd.ones(2)})
    copies = [nd.load(tmp_path / "a")["x"], nd.load(tmp_path / "a", only=["x"])["x"]]
    copies += [*nd.load_frombuffer(saved(x)), pickle.loads(pickle.dumps(x)), copy.deepcopy(x)]
    for it in copies:
        assert type(it) is type(x)
        assert_same(it, values)


def with_indices(indptr, indices):
    """A file whose 2 by 3 matrix has the values 1, 2 and 4, and this structure."""
    good = saved(csr_matrix(([1, 2, 4], [0, 1, 2], [0, 2, 3])))
    return good.replace(struct.pack("<6q", 0, 2, 3, 0, 1, 2), struct.pack("<6q", *indptr, *indices))


def test_a_file_with_columns_out_of_order_or_unused_values_is_put_right():
    (x,) = nd.load_frombuffer(with_indices([0, 2, 2], [2, 0, 77]))
    assert parts(x) == [[2, 1], [0, 2], [0, 2, 2]]


@pytest.mark.parametrize(
    ("indptr", "indices", "message"),
    [([0, 2, 3], [0, 1, 3], "column 3"), ([0, 4, 3], [0, 1, 2], "must not decrease")],
)
def test_a_file_with_any_other_fault_is_refused(indptr, indices, message):
    with pytest.raises(ValueError, match=f"load: array 0 is damaged: .*{message}"):
        nd.load_frombuffer(with_indices(indptr, indices))


def test_real_mxnet_reads_our_sparse_arrays_and_we_read_its_results(real_mxnet, tmp_path):
    ours = [csr_matrix(VALUES), row_sparse_array(VALUES), csr_matrix((3, 4), dtype="float64")]
    nd.save(tmp_path / "ours", ours)
    code = "a = nd.load(sys.argv[1]); b = [x * a[0].tostype('default').tostype(x.stype) for x in a]"
    real_mxnet(f"{code}; nd.waitall(); nd.save(sys.argv[2], b)", tmp_path / "ours", tmp_path / "b")
    for theirs, x in zip(nd.load(tmp_path / "b"), ours, strict=True):
        assert theirs.stype == x.stype
        assert_same(theirs, x.asnumpy() * VALUES)
