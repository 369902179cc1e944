//! The library's methods as functions with positional arguments, for the functions of `ndweave.np`
//! that are written in Python. One that is only a call of an operator goes in `function_table.rs`.

use ndweave_array::elementwise::Arg;
use ndweave_array::elementwise::WHERE;
use ndweave_array::elementwise::binary::CLIP;
use ndweave_array::ops::gather::Selection;
use ndweave_array::ops::product::cross as cross_product;
use ndweave_array::ops::reduce::{max_sharing_ties, min_sharing_ties};
use ndweave_array::ops::stats::{corrcoef_unwidened, cov_unwidened, quantiles_in};
use ndweave_array::{
    Array, Axes, Basis, IndexMode, Order, Side, UniqueOptions, fft, ops, random, with_device,
};
use ndweave_layout::{DType, Result, error, rules};
use pyo3::prelude::*;

use super::composed::{self, Sublist, float_dtype, multiply, quantile_method, sublists};
use super::dialect::{self, check_fits, check_same_kind, with_default_float};
use super::fourier;
use super::values::{
    ArrayArg, DTypeArg, DeviceArg, IntoResultObject, IntsArg, Object, OperandArg, Plain, ScalarArg,
    ShapeArg,
};
use crate::error::guard;

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) => $body:expr;)*) => {
        $(
            // The parameters are NumPy's, however many it has.
            #[allow(clippy::too_many_arguments)]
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

pub fn axes(axis: Option<IntsArg>, keepdims: bool) -> Axes {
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

fn arrays(given: Vec<ArrayArg>) -> Vec<Array> {
    given.into_iter().map(|it| it.0).collect()
}

/// A float result for `a`, in the default float if `a` is not of floats.
pub fn float_for(a: &Array, result: Array) -> Result<Array> {
    match a.dtype().is_complex() {
        true => Ok(result),
        false => result.into_dtype(float_dtype(a.dtype())),
    }
}

pub fn reduce_as(name: &str, a: &Array, axes: Axes) -> Result<Array> {
    match name {
        "sum" => a.sum(axes),
        "prod" => a.prod(axes),
        "max" if dialect::is_mxnet_dialect() => a.max(axes),
        "max" => max_sharing_ties(a, axes),
        "min" if dialect::is_mxnet_dialect() => a.min(axes),
        "min" => min_sharing_ties(a, axes),
        "mean" => float_for(a, a.mean(axes)?),
        "any" => a.any(axes),
        "all" => a.all(axes),
        "count_nonzero" => a.count_nonzero(axes),
        "norm" => float_for(a, a.norm_l2(axes)?),
        _ => Err(error!(Value, "there is no reduction {name:?}")),
    }
}

fn draw_from(
    name: &str,
    parameters: &[OperandArg],
    shape: &[usize],
    dtype: DType,
) -> Result<Array> {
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
    as_np(a: ArrayArg) => Ok(a.0);
    constant(a: ArrayArg) => ndweave_array::autograd::constant(&a);
    set_mxnet_dialect(is_on: bool) => { dialect::set_mxnet_dialect(is_on); Ok(()) };
    is_mxnet_dialect() => Ok(Plain(dialect::is_mxnet_dialect()));
    set_read_only(a: ArrayArg, is_on: bool) => { ndweave_array::set_read_only(&a, is_on); Ok(()) };
    check_range(indices: ArrayArg, axis: usize, length: usize) =>
        ndweave_array::check_range(&indices, axis, length).map_err(|error| error.named("index"));
    shares_buffer(a: ArrayArg, b: ArrayArg) => Ok(Plain(a.shares_buffer(&b)));
    is_contiguous(a: ArrayArg) => Ok(Plain(a.is_contiguous()));
    is_recorded(a: ArrayArg) => Ok(Plain(ndweave_array::tape::watches([&*a])));
    dtype_name(dtype: DTypeArg) => Ok(Plain(dtype.name()));
    promote(a: DTypeArg, b: DTypeArg) => Ok(Plain(a.promote(*b).name()));

    empty(shape: ShapeArg, dtype: DTypeArg, device: DeviceArg) => with_device(*device, || Array::empty(&shape, *dtype));
    full(shape: ShapeArg, value: ScalarArg, dtype: DTypeArg, device: DeviceArg) => {
        check_fits(*value, *dtype).map_err(|error| error.named("full"))?;
        with_device(*device, || Array::full(&shape, *value, *dtype))
    };
    arange(start: ScalarArg, stop: ScalarArg, step: ScalarArg, dtype: DTypeArg, device: DeviceArg) =>
        with_device(*device, || Array::arange(*start, *stop, *step, *dtype));
    linspace(start: f64, stop: f64, count: usize, endpoint: bool, dtype: DTypeArg, device: DeviceArg) =>
        with_device(*device, || Array::linspace(start, stop, count, endpoint, *dtype));
    eye(shape: ShapeArg, k: i64, dtype: DTypeArg, device: DeviceArg) => with_device(*device, || Array::eye(shape[0], shape[1], k, *dtype));
    tri(shape: ShapeArg, k: i64, dtype: DTypeArg, device: DeviceArg) => with_device(*device, || Array::tri(shape[0], shape[1], k, *dtype));

    copy(a: ArrayArg) => a.copy();
    astype(a: ArrayArg, dtype: DTypeArg) => a.astype_in_layout(*dtype);
    to_device(a: ArrayArg, device: DeviceArg) => a.to_device(*device);
    reinterpret(a: ArrayArg, shape: ShapeArg, dtype: DTypeArg) => a.reinterpret(&shape, *dtype);
    whole_buffer(a: ArrayArg) => ndweave_array::whole_buffer(&a);
    store(result: ArrayArg, out: ArrayArg) => {
        rules::same(result.shape(), out.shape()).map_err(|error| error.named("out"))?;
        check_same_kind(result.dtype(), out.dtype()).map_err(|error| error.named("out"))?;
        out.assign(&*result)
    };

    reshape(a: ArrayArg, shape: IntsArg) => super::array::reshape(&a, &shape);
    permute(a: ArrayArg, axes: IntsArg) => a.permute(&axes);
    swap_axes(a: ArrayArg, first: isize, second: isize) => a.swap_axes(first, second);
    squeeze(a: ArrayArg, axes: IntsArg) => a.squeeze(&axes);
    flip(a: ArrayArg, axes: IntsArg) => a.flip(&axes);
    broadcast_to(a: ArrayArg, shape: ShapeArg) => a.broadcast_to(&shape);
    diagonal(a: ArrayArg, k: isize, rows: isize, columns: isize) => a.diagonal(k, rows, columns);
    concatenate(parts: Vec<ArrayArg>, axis: isize) => Array::concatenate(&arrays(parts), axis);
    stack(parts: Vec<ArrayArg>, axis: isize) => Array::stack(&arrays(parts), axis);
    repeat(a: ArrayArg, count: usize, axis: isize) => a.repeat(count, axis);
    repeat_each(a: ArrayArg, counts: ArrayArg, axis: isize) => a.repeat_each(&counts, axis);
    roll(a: ArrayArg, shift: isize, axis: isize) => a.roll(shift, axis);
    pad(a: ArrayArg, widths: ShapeArg, mode: &str, constants: Vec<(OperandArg, OperandArg)>) => composed::pad(&a, &widths, mode, constants);
    diag(a: ArrayArg, k: isize) => a.diag(k);

    select(condition: ArrayArg, yes: OperandArg, no: OperandArg) => with_default_float(WHERE.with(&[Arg::Array(&condition), yes.arg(), no.arg()])?).evaluate();
    clip(a: ArrayArg, low: OperandArg, high: OperandArg) => with_default_float(CLIP.with(&[Arg::Array(&a), low.arg(), high.arg()])?).evaluate();
    is_close(a: ArrayArg, b: OperandArg, relative: f64, absolute: f64) => a.is_close(&*b, relative, absolute);

    reduce(name: &str, a: ArrayArg, axis: Option<IntsArg>, keepdims: bool) => reduce_as(name, &a, axes(axis, keepdims));
    var(a: ArrayArg, axis: Option<IntsArg>, keepdims: bool, ddof: usize) => float_for(&a, a.var(axes(axis, keepdims), ddof)?);
    standard_deviation(a: ArrayArg, axis: Option<IntsArg>, keepdims: bool, ddof: usize) => float_for(&a, a.std(axes(axis, keepdims), ddof)?);
    cumsum(a: ArrayArg, axis: isize) => a.cumsum(axis);
    cumprod(a: ArrayArg, axis: isize) => a.cumprod(axis);
    running_extreme(a: ArrayArg, axis: isize, greatest: bool) => ops::running_extreme(&a, axis, greatest);
    correlate(a: ArrayArg, taps: ArrayArg, padding: usize, count: usize) => ops::product::correlate(&a, &taps, padding, count);
    diff(a: ArrayArg, times: usize, axis: isize) => a.diff(times, axis);
    argmax(a: ArrayArg, axis: isize) => a.argmax(axis);
    argmin(a: ArrayArg, axis: isize) => a.argmin(axis);
    sort(a: ArrayArg, axis: isize, descending: bool) => a.sort(axis, order(descending));
    argsort(a: ArrayArg, axis: isize, descending: bool) => a.argsort(axis, order(descending));
    partition_few(a: ArrayArg, axis: isize, count: usize, greatest: bool, positions: bool) => ops::partition_few(&a, axis, count, greatest, positions);
    search_sorted(a: ArrayArg, values: ArrayArg, after: bool) => a.search_sorted(&values, either(after, Side::After, Side::Before));
    lexsort(keys: Vec<ArrayArg>, axis: isize) => Array::lexsort(&arrays(keys), axis);
    unique(a: ArrayArg, axis: Option<isize>, distinct_nans: bool, indices: bool, inverse: bool, counts: bool) =>
        composed::unique(&a, UniqueOptions { axis, distinct_nans, indices, inverse, counts });

    quantiles(a: ArrayArg, q: Vec<f64>, axis: Option<IntsArg>, keepdims: bool, method: &str, dtype: DTypeArg, keeps_infinities: bool) =>
        quantiles_in(&a, &q, &axes(axis, keepdims), quantile_method(method)?, *dtype, keeps_infinities);
    average(a: ArrayArg, weights: ArrayArg, axis: Option<IntsArg>, keepdims: bool) => composed::average(&a, &weights, axes(axis, keepdims));
    cov(a: ArrayArg, ddof: i64) => cov_unwidened(&a.cast(float_dtype(a.dtype()))?, ddof);
    corrcoef(a: ArrayArg) => corrcoef_unwidened(&a.cast(float_dtype(a.dtype()))?);
    bincount(a: ArrayArg, weights: Option<ArrayArg>, min_length: usize) => a.bincount(weights.as_deref(), min_length);
    histogram_bin_edges(a: ArrayArg, count: usize, range: Option<(f64, f64)>) => float_for(&a, a.histogram_bin_edges(count, range)?);
    histogram(a: ArrayArg, edges: ArrayArg, weights: Option<ArrayArg>, density: bool) => composed::histogram(&a, &edges, weights.as_deref(), density);
    interp(a: ArrayArg, xp: ArrayArg, fp: ArrayArg) => a.interp(&xp, &fp);
    interp_periodic(a: ArrayArg, xp: ArrayArg, fp: ArrayArg, period: f64) => a.interp_periodic(&xp, &fp, period);

    take(a: ArrayArg, indices: ArrayArg, axis: isize, mode: &str) => a.take(&indices, axis, index_mode(mode)?);
    take_along_axis(a: ArrayArg, indices: ArrayArg, axis: isize) => a.take_along_axis(&indices, axis, IndexMode::Checked);
    put_along_axis(a: ArrayArg, indices: ArrayArg, value: OperandArg, axis: isize) => a.put_along_axis(&indices, &*value, axis);
    add_at(a: ArrayArg, indices: Vec<ArrayArg>, values: ArrayArg) => {
        let add = || Selection::leading(&a, arrays(indices))?.add("add.at", &values, IndexMode::Checked);
        add().map_err(|error| error.named("add.at"))
    };

    matmul(a: ArrayArg, b: ArrayArg) => a.matmul(&b);
    dot(a: ArrayArg, b: ArrayArg) => if a.ndim() == 0 || b.ndim() == 0 { multiply(&a, &b, Array::dot) } else { a.dot(&b) };
    cross(a: ArrayArg, b: ArrayArg, axis: isize) => multiply(&a, &b, |a, b| cross_product(a, b, axis));
    tensordot(a: ArrayArg, b: ArrayArg, of_a: IntsArg, of_b: IntsArg) => a.tensordot(&b, &of_a, &of_b);
    einsum(subscripts: &str, operands: Vec<ArrayArg>) => composed::einsum(&subscripts.parse()?, &operands);
    einsum_sublists(inputs: Vec<Sublist>, output: Option<Sublist>, operands: Vec<ArrayArg>) =>
        composed::einsum(&sublists(&inputs, output.as_ref()), &operands);

    solve(a: ArrayArg, b: ArrayArg) => a.solve(&b);
    inverse(a: ArrayArg) => a.inverse();
    det(a: ArrayArg) => a.det();
    slogdet(a: ArrayArg) => a.slogdet().map(<[_; 2]>::from);
    cholesky(a: ArrayArg) => a.cholesky();
    qr(a: ArrayArg, full: bool) => a.qr(basis(full)).map(<[_; 2]>::from);
    eigh(a: ArrayArg) => a.eigh().map(<[_; 2]>::from);
    eigvalsh(a: ArrayArg) => a.eigvalsh();
    svd(a: ArrayArg, full: bool) => a.svd(basis(full)).map(<[_; 3]>::from);
    svdvals(a: ArrayArg) => a.svdvals();
    eig(a: ArrayArg) => a.eig().map(<[_; 2]>::from);
    eigvals(a: ArrayArg) => a.eigvals();

    from_parts(re: ArrayArg, im: ArrayArg) => re.complex(&*im);
    transform(name: &str, a: ArrayArg, length: Option<usize>, axis: isize, norm: Option<&str>) => fourier::along(name)?(&a, length, axis, fourier::norm(norm)?);
    transform_axes(name: &str, a: ArrayArg, lengths: Option<ShapeArg>, axes: Option<IntsArg>, norm: Option<&str>) =>
        fourier::over(name)?(&a, lengths.as_ref().map(|it| &it[..]), axes.as_ref().map(|it| &it[..]), fourier::norm(norm)?);
    fftfreq(length: usize, spacing: f64, is_half: bool, device: DeviceArg) =>
        with_device(*device, || if is_half { fft::rfftfreq(length, spacing) } else { fft::fftfreq(length, spacing) });
    fftshift(a: ArrayArg, axes: Option<IntsArg>, is_inverse: bool) =>
        (if is_inverse { fft::ifftshift } else { fft::fftshift })(&a, axes.as_ref().map(|it| &it[..]));

    random_state(seed: u64) => Ok(Plain(random::state_for(seed)));
    swap_random_state(state: Option<(u64, u32)>) => Ok(Plain(random::swap_state(state)));
    draw(name: &str, parameters: Vec<OperandArg>, shape: ShapeArg, dtype: DTypeArg) => draw_from(name, &parameters, &shape, *dtype);
    randint(low: i64, high: i64, shape: ShapeArg, dtype: DTypeArg) => random::randint(low, high, &shape, *dtype);
    multinomial(weights: ArrayArg, count: usize) => random::multinomial(&weights, count);
    shuffle(a: ArrayArg) => random::shuffle(&a);
}
