//! The library's methods as functions with positional arguments. Python gives them NumPy's signatures.

use ndweave_array::formula::Arg;
use ndweave_array::ops::WHERE;
use ndweave_array::ops::binary::CLIP;
use ndweave_array::ops::gather::Selection;
use ndweave_array::ops::reduce::{np_max, np_min};
use ndweave_array::ops::stats::quantiles_in;
use ndweave_array::ops::ufunc::{self, check_fits, check_same_kind, with_default_float};
use ndweave_array::{
    Array, Axes, Basis, IndexMode, Order, Side, UniqueOptions, random, with_device,
};
use ndweave_layout::{DType, Result, error, rules};
use pyo3::prelude::*;

use super::composed::{self, Sublist, float_dtype, multiply, quantile_method, sublists};
use super::values::{Extents, Given, Ints, Number, Object, Place, Plain, Returned, Type, Value};
use crate::error::guard;

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) => $body:expr;)*) => {
        $(
            #[pyfunction]
            fn $name<'py>(py: Python<'py>, $($argument: $type),*) -> PyResult<Object<'py>> {
                guard(|| $body)?.into_object(py)
            }
        )*

        pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            Ok(())
        }
    };
}

fn axes(axis: Option<Ints>, keepdims: bool) -> Axes {
    let axes = axis.map_or((..).into(), |axes| Axes::from(&axes[..]));
    if keepdims { axes.keepdims() } else { axes }
}

fn index_mode(name: &str) -> Result<IndexMode> {
    match name {
        "raise" => Ok(IndexMode::Checked),
        "wrap" => Ok(IndexMode::Wrap),
        "clip" => Ok(IndexMode::Clip),
        _ => Err(error!(
            Value,
            "`mode` is 'raise', 'wrap' or 'clip', not {name:?}"
        )),
    }
}

fn either<T>(is_first: bool, first: T, second: T) -> T {
    if is_first { first } else { second }
}

fn order(descending: bool) -> Order {
    either(descending, Order::Descending, Order::Ascending)
}

fn basis(full: bool) -> Basis {
    either(full, Basis::Full, Basis::Thin)
}

fn arrays(given: Vec<Given>) -> Vec<Array> {
    given.into_iter().map(|it| it.0).collect()
}

/// A float result for `a`, in the default float if `a` is not of floats.
fn float_for(a: &Array, result: Array) -> Result<Array> {
    result.into_dtype(float_dtype(a.dtype()))
}

fn reduce_as(name: &str, a: &Array, axes: Axes) -> Result<Array> {
    match name {
        "sum" => a.sum(axes),
        "prod" => a.prod(axes),
        "max" => np_max(a, axes),
        "min" => np_min(a, axes),
        "mean" => float_for(a, a.mean(axes)?),
        "any" => a.any(axes),
        "all" => a.all(axes),
        "count_nonzero" => a.count_nonzero(axes),
        "norm" => float_for(a, a.norm_l2(axes)?),
        _ => Err(error!(Value, "there is no reduction {name:?}")),
    }
}

fn draw_from(name: &str, parameters: &[Value], shape: &[usize], dtype: DType) -> Result<Array> {
    match (name, parameters) {
        ("uniform", [low, high]) => random::uniform(&**low, &**high, shape, dtype),
        ("normal", [mean, scale]) => random::normal(&**mean, &**scale, shape, dtype),
        ("exponential", [scale]) => random::exponential(&**scale, shape, dtype),
        ("gamma", [alpha, scale]) => random::gamma(&**alpha, &**scale, shape, dtype),
        ("poisson", [mean]) => random::poisson(&**mean, shape, dtype),
        ("negative_binomial", [k, p]) => random::negative_binomial(&**k, &**p, shape, dtype),
        _ => Err(error!(Value, "there is no distribution {name:?}")),
    }
}

functions! {
    as_np(a: Given) => Ok(a.0);
    set_mxnet_dialect(is_on: bool) => { ufunc::set_mxnet_dialect(is_on); Ok(()) };
    is_mxnet_dialect() => Ok(Plain(ufunc::is_mxnet_dialect()));
    set_read_only(a: Given, is_on: bool) => { ndweave_array::set_read_only(&a, is_on); Ok(()) };
    check_range(indices: Given, axis: usize, length: usize) =>
        ndweave_array::check_range(&indices, axis, length).map_err(|error| error.named("index"));
    shares_buffer(a: Given, b: Given) => Ok(Plain(a.shares_buffer(&b)));
    is_contiguous(a: Given) => Ok(Plain(a.is_contiguous()));
    is_watched(a: Given) => Ok(Plain(ndweave_array::tape::watches([&*a])));
    promote(a: Type, b: Type) => Ok(Plain(a.promote(*b).name()));

    empty(shape: Extents, dtype: Type, device: Place) => with_device(*device, || Array::empty(&shape, *dtype));
    full(shape: Extents, value: Number, dtype: Type, device: Place) => {
        check_fits(*value, *dtype).map_err(|error| error.named("full"))?;
        with_device(*device, || Array::full(&shape, *value, *dtype))
    };
    arange(start: Number, stop: Number, step: Number, dtype: Type, device: Place) =>
        with_device(*device, || Array::arange(*start, *stop, *step, *dtype));
    linspace(start: f64, stop: f64, count: usize, endpoint: bool, dtype: Type, device: Place) =>
        with_device(*device, || Array::linspace(start, stop, count, endpoint, *dtype));
    eye(shape: Extents, k: i64, dtype: Type, device: Place) => with_device(*device, || Array::eye(shape[0], shape[1], k, *dtype));
    tri(shape: Extents, k: i64, dtype: Type, device: Place) => with_device(*device, || Array::tri(shape[0], shape[1], k, *dtype));

    copy(a: Given) => a.copy();
    astype(a: Given, dtype: Type) => a.astype_in_layout(*dtype);
    to_device(a: Given, device: Place) => a.to_device(*device);
    reinterpret(a: Given, shape: Extents, dtype: Type) => a.reinterpret(&shape, *dtype);
    whole_buffer(a: Given) => ndweave_array::whole_buffer(&a);
    store(result: Given, out: Given) => {
        rules::same(result.shape(), out.shape()).map_err(|error| error.named("out"))?;
        check_same_kind(result.dtype(), out.dtype()).map_err(|error| error.named("out"))?;
        out.assign(&*result)
    };

    reshape(a: Given, shape: Ints) => super::array::reshape(&a, &shape);
    permute(a: Given, axes: Ints) => a.permute(&axes);
    swap_axes(a: Given, first: isize, second: isize) => a.swap_axes(first, second);
    squeeze(a: Given, axes: Ints) => a.squeeze(&axes);
    flip(a: Given, axes: Ints) => a.flip(&axes);
    broadcast_to(a: Given, shape: Extents) => a.broadcast_to(&shape);
    diagonal(a: Given, k: isize, rows: isize, columns: isize) => a.diagonal(k, rows, columns);
    concatenate(parts: Vec<Given>, axis: isize) => Array::concatenate(&arrays(parts), axis);
    stack(parts: Vec<Given>, axis: isize) => Array::stack(&arrays(parts), axis);
    tile(a: Given, counts: Extents) => a.tile(&counts);
    repeat(a: Given, count: usize, axis: isize) => a.repeat(count, axis);
    repeat_each(a: Given, counts: Given, axis: isize) => a.repeat_each(&counts, axis);
    roll(a: Given, shift: isize, axis: isize) => a.roll(shift, axis);
    pad(a: Given, widths: Extents, mode: &str, constants: Vec<(Value, Value)>) => composed::pad(&a, &widths, mode, constants);
    diag(a: Given, k: isize) => a.diag(k);
    tril(a: Given, k: i64) => a.tril(k);
    triu(a: Given, k: i64) => a.triu(k);

    select(condition: Given, yes: Value, no: Value) => with_default_float(WHERE.with(&[Arg::Array(&condition), yes.arg(), no.arg()])?).evaluate();
    clip(a: Given, low: Value, high: Value) => with_default_float(CLIP.with(&[Arg::Array(&a), low.arg(), high.arg()])?).evaluate();
    is_close(a: Given, b: Value, relative: f64, absolute: f64) => a.is_close(&*b, relative, absolute);

    reduce(name: &str, a: Given, axis: Option<Ints>, keepdims: bool) => reduce_as(name, &a, axes(axis, keepdims));
    var(a: Given, axis: Option<Ints>, keepdims: bool, ddof: usize) => float_for(&a, a.var(axes(axis, keepdims), ddof)?);
    deviation(a: Given, axis: Option<Ints>, keepdims: bool, ddof: usize) => float_for(&a, a.std(axes(axis, keepdims), ddof)?);
    cumsum(a: Given, axis: isize) => a.cumsum(axis);
    cumprod(a: Given, axis: isize) => a.cumprod(axis);
    diff(a: Given, times: usize, axis: isize) => a.diff(times, axis);
    argmax(a: Given, axis: isize) => a.argmax(axis);
    argmin(a: Given, axis: isize) => a.argmin(axis);
    sort(a: Given, axis: isize, descending: bool) => a.sort(axis, order(descending));
    argsort(a: Given, axis: isize, descending: bool) => a.argsort(axis, order(descending));
    search_sorted(a: Given, values: Given, after: bool) => a.search_sorted(&values, either(after, Side::After, Side::Before));
    lexsort(keys: Vec<Given>, axis: isize) => Array::lexsort(&arrays(keys), axis);
    digitize(a: Given, edges: Given, after: bool) => a.digitize(&edges, either(after, Side::After, Side::Before));
    isin(a: Given, others: Given) => a.isin(&others);
    unique(a: Given, axis: Option<isize>, distinct_nans: bool, indices: bool, inverse: bool, counts: bool) =>
        composed::unique(&a, UniqueOptions { axis, distinct_nans, indices, inverse, counts });

    quantiles(a: Given, q: Vec<f64>, axis: Option<Ints>, keepdims: bool, method: &str, dtype: Type) =>
        quantiles_in(&a, &q, &axes(axis, keepdims), quantile_method(method)?, *dtype);
    average(a: Given, weights: Given, axis: Option<Ints>, keepdims: bool) => composed::average(&a, &weights, axes(axis, keepdims));
    cov(a: Given, ddof: i64) => a.cast(float_dtype(a.dtype()))?.cov(ddof);
    corrcoef(a: Given) => a.cast(float_dtype(a.dtype()))?.corrcoef();
    bincount(a: Given, weights: Option<Given>, min_length: usize) => a.bincount(weights.as_deref(), min_length);
    histogram_bin_edges(a: Given, count: usize, range: Option<(f64, f64)>) => float_for(&a, a.histogram_bin_edges(count, range)?);
    histogram(a: Given, edges: Given, weights: Option<Given>, density: bool) => composed::histogram(&a, &edges, weights.as_deref(), density);
    interp(a: Given, xp: Given, fp: Given) => a.interp(&xp, &fp);
    interp_periodic(a: Given, xp: Given, fp: Given, period: f64) => a.interp_periodic(&xp, &fp, period);

    flat_nonzero(a: Given) => a.flat_nonzero();
    nonzero(a: Given) => a.nonzero();
    unravel_index(a: Given, shape: Extents) => a.unravel_index(&shape);
    take(a: Given, indices: Given, axis: isize, mode: &str) => a.take(&indices, axis, index_mode(mode)?);
    take_along_axis(a: Given, indices: Given, axis: isize) => a.take_along_axis(&indices, axis, IndexMode::Checked);
    put_along_axis(a: Given, indices: Given, value: Value, axis: isize) => a.put_along_axis(&indices, &*value, axis);
    add_at(a: Given, indices: Vec<Given>, values: Given) => {
        let add = || Selection::leading(&a, arrays(indices))?.add("add.at", &values, IndexMode::Checked);
        add().map_err(|error| error.named("add.at"))
    };

    matmul(a: Given, b: Given) => a.matmul(&b);
    dot(a: Given, b: Given) => if a.ndim() == 0 || b.ndim() == 0 { multiply(&a, &b, Array::dot) } else { a.dot(&b) };
    tensordot(a: Given, b: Given, of_a: Ints, of_b: Ints) => a.tensordot(&b, &of_a, &of_b);
    inner(a: Given, b: Given) => a.inner(&b);
    outer(a: Given, b: Given) => multiply(&a, &b, Array::outer);
    kron(a: Given, b: Given) => multiply(&a, &b, Array::kron);
    einsum(subscripts: &str, operands: Vec<Given>) => composed::einsum(&subscripts.parse()?, &operands);
    einsum_sublists(inputs: Vec<Sublist>, output: Option<Sublist>, operands: Vec<Given>) =>
        composed::einsum(&sublists(&inputs, output.as_ref()), &operands);

    solve(a: Given, b: Given) => a.solve(&b);
    inverse(a: Given) => a.inverse();
    det(a: Given) => a.det();
    slogdet(a: Given) => a.slogdet().map(<[_; 2]>::from);
    cholesky(a: Given) => a.cholesky();
    qr(a: Given, full: bool) => a.qr(basis(full)).map(<[_; 2]>::from);
    eigh(a: Given) => a.eigh().map(<[_; 2]>::from);
    eigvalsh(a: Given) => a.eigvalsh();
    svd(a: Given, full: bool) => a.svd(basis(full)).map(<[_; 3]>::from);
    svdvals(a: Given) => a.svdvals();

    random_state(seed: u64) => Ok(Plain(random::state_for(seed)));
    swap_random_state(state: Option<(u64, u32)>) => Ok(Plain(random::swap_state(state)));
    draw(name: &str, parameters: Vec<Value>, shape: Extents, dtype: Type) => draw_from(name, &parameters, &shape, *dtype);
    randint(low: i64, high: i64, shape: Extents, dtype: Type) => random::randint(low, high, &shape, *dtype);
    multinomial(weights: Given, count: usize) => random::multinomial(&weights, count);
    shuffle(a: Given) => random::shuffle(&a);
}
