//! The composed operators as Rust calls them: what only their Rust forms do, and what they refuse.
//! Python's tests compare the same code with NumPy over every dtype.

use ndweave_array::{
    Array, Axes, Bins, DType, ErrorKind, Padding, QuantileMethod, Result, Side, autograd,
};

fn vector(values: &[f64]) -> Array {
    Array::from_slice(values, &[values.len()]).unwrap()
}

fn counting(shape: &[usize]) -> Array {
    let size: usize = shape.iter().product();
    let values = Array::arange(0, size, 1, DType::F64).unwrap();
    values.reshape(shape).unwrap()
}

#[test]
fn padding_repeats_its_pattern_at_any_width() -> Result<()> {
    let cases = [
        (Padding::Edge, [0., 0., 0., 0., 0., 1., 2., 2., 2., 2., 2.]),
        (
            Padding::Reflect,
            [0., 1., 2., 1., 0., 1., 2., 1., 0., 1., 2.],
        ),
        (
            Padding::Symmetric,
            [2., 2., 1., 0., 0., 1., 2., 2., 1., 0., 0.],
        ),
        (Padding::Wrap, [2., 0., 1., 2., 0., 1., 2., 0., 1., 2., 0.]),
    ];
    for (padding, widest) in cases {
        for (before, after) in (0..=4).zip((0..=4).rev()) {
            let padded = counting(&[3]).pad(&[(before, after)], padding)?;
            assert_eq!(
                padded.to_vec::<f64>()?,
                widest[4 - before..7 + after],
                "{padding:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn depth_to_space_undoes_space_to_depth() -> Result<()> {
    let images = counting(&[2, 3, 4, 6]);
    let deep = images.space_to_depth(2)?;
    assert_eq!(deep.shape(), [2, 12, 2, 3]);
    assert_eq!(
        deep.depth_to_space(2)?.to_vec::<f64>()?,
        images.to_vec::<f64>()?
    );
    Ok(())
}

#[test]
fn even_bins_count_as_their_edges_do() -> Result<()> {
    // Tenths are not exact in binary, so many of these lie a rounding away from an edge.
    let values = counting(&[10, 10]).mul(0.1)?.sub(1)?;
    let weights = counting(&[10, 10]);
    for bins in [
        Bins::Count(33),
        Bins::Range {
            count: 70,
            low: 0.,
            high: 7.,
        },
    ] {
        let even = values.histogram(bins, Some(&weights))?;
        let searched = values.histogram(Bins::Edges(&even.edges), Some(&weights))?;
        assert_eq!(
            even.counts.to_vec::<f64>()?,
            searched.counts.to_vec::<f64>()?
        );
    }
    Ok(())
}

#[test]
fn statistics_of_float32_stay_float32() -> Result<()> {
    let a = counting(&[2, 3]).astype(DType::F32)?;
    let row = a.at(1)?;
    let results = [
        a.median(Axes::from(1).keepdims())?,
        a.average(&row, 1)?,
        a.corrcoef()?,
        a.interp(&row, &row)?,
        a.histogram(Bins::Count(2), None)?.edges,
    ];
    assert_eq!(results.each_ref().map(Array::dtype), [DType::F32; 5]);
    assert_eq!(results[0].shape(), [2, 1]);
    Ok(())
}

#[test]
fn einsum_contracts_a_chain_without_its_largest_product() -> Result<()> {
    // Taken from the left, the first product would need eight terabytes.
    let long = Array::ones(&[], DType::F64)?.broadcast_to(&[1 << 20])?;
    let scaled = Array::einsum("i,j,j->i", &[&long; 3])?;
    assert_eq!(scaled.at(-1)?.item::<f64>()?, f64::from(1 << 20));
    Ok(())
}

#[test]
fn composed_operators_have_gradients() -> Result<()> {
    let x = vector(&[4., 1., 2., 9.]);
    x.attach_grad()?;
    let loss = autograd::record(|| {
        x.median(..)?
            .add(Array::einsum("i,i", &[&x, &x.roll(1, 0)?])?)
    })?;
    loss.backward()?;
    assert_eq!(x.grad().unwrap().to_vec::<f64>()?, [10.5, 6., 10.5, 6.]);
    Ok(())
}

#[test]
fn a_refusal_names_the_operator_and_the_kind_of_mistake() {
    use ErrorKind::{Argument, Axis, Shape, Value};
    let (v, m) = (&vector(&[2., 0., 1.]), &counting(&[2, 3]));
    let i = &v.astype(DType::I64).unwrap();
    let cases = [
        (Array::einsum("i1", &[m]), "einsum", Value),
        (Array::einsum("ii", &[m]), "einsum", Shape),
        (Array::einsum("i->ii", &[v]), "einsum", Value),
        (Array::einsum("i,i", &[v]), "einsum", Value),
        (m.tensordot(m, &[0], &[1]), "tensordot", Shape),
        (m.dot(m), "dot", Shape),
        (v.trace(), "trace", Axis),
        (v.roll(1, 1), "roll", Axis),
        (counting(&[0]).pad(&[(1, 0)], Padding::Wrap), "pad", Value),
        (v.repeat_each(&-i, 0), "repeat", Value),
        (v.depth_to_space(2), "depth_to_space", Shape),
        (
            Array::ravel_multi_index(&[i, i], &[3, 2]),
            "ravel_multi_index",
            Value,
        ),
        (
            Array::ravel_multi_index(&[i], &[3, 3]),
            "ravel_multi_index",
            Shape,
        ),
        (
            v.quantile(f64::NAN, .., QuantileMethod::Linear),
            "quantile",
            Value,
        ),
        (m.average(v, ..), "average", Argument),
        (m.average(v, 0), "average", Shape),
        (v.cov(1), "cov", Shape),
        (v.bincount(None, 0), "bincount", Argument),
        (v.histogram_bin_edges(0, None), "histogram", Value),
        (m.digitize(v, Side::After), "digitize", Value),
        (v.interp_periodic(v, v, 0.), "interp", Value),
    ];
    for (result, operator, kind) in cases {
        let error = result.unwrap_err();
        assert_eq!(
            (error.operator(), error.kind()),
            (operator, kind),
            "{error}"
        );
    }
}

#[test]
fn a_fused_gradient_is_zero_where_a_constant_meets_an_infinite_slope() -> Result<()> {
    use ndweave_array::fused::FusedOp;
    static ROOT: FusedOp<1> = FusedOp::new("root", |[x]| x.relu().sqrt());
    let x = vector(&[-1., 4.]);
    x.attach_grad()?;
    autograd::record(|| ROOT.call(&x))?.backward()?;
    assert_eq!(x.grad().unwrap().to_vec::<f64>()?, [0., 0.25]);
    Ok(())
}

#[test]
fn statistics_do_not_overflow_on_the_way_to_a_finite_result() -> Result<()> {
    let read = |it: Array| it.astype(DType::F64)?.to_vec::<f64>();
    let row = vector(&[-200., 0., 200.])
        .astype(DType::F16)?
        .reshape(&[1, 3])?;
    assert_eq!(row.cov(1)?.dtype(), DType::F16);
    assert_eq!(read(row.cov(1)?)?, [40000.]);
    assert_eq!(read(row.mul(10)?.corrcoef()?)?, [1.]);
    for (size, dtype) in [(3e38, DType::F32), (4e4, DType::F16)] {
        assert_eq!(
            read(vector(&[-size, size]).astype(dtype)?.median(..)?)?,
            [0.]
        );
    }
    Ok(())
}

#[test]
fn lexsort_refuses_keys_of_different_shapes() {
    let outcome = Array::lexsort(&[counting(&[2]), counting(&[3])], 0);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn centred_rmsprop_stays_finite_under_a_steady_gradient() -> Result<()> {
    use ndweave_array::optim::{Optimiser, RmsProp, RmsPropOptions};
    let slopes = Array::arange(1, 200, 1, DType::F32)?.mul(0.37)?;
    let weight = Array::zeros(slopes.shape(), DType::F32)?;
    weight.attach_grad()?;
    let options = RmsPropOptions::from(0.001).decay(0.7).centred(true);
    let mut optimiser = RmsProp::new([weight.clone()], options)?;
    for _ in 0..80 {
        autograd::record(|| weight.mul(&slopes))?.backward()?;
        optimiser.step()?;
    }
    assert!(weight.to_vec::<f32>()?.iter().all(|it| it.is_finite()));
    Ok(())
}

#[test]
fn resizing_to_one_pixel_takes_the_centre() -> Result<()> {
    let resized = |size| {
        ndweave_array::vision::resize_bilinear(&counting(&[1, 1, 3, 4]), size, false)?
            .to_vec::<f64>()
    };
    assert_eq!(resized([1, 1])?, [5.5]);
    assert_eq!(resized([1, 4])?, [4., 5., 6., 7.]);
    assert_eq!(resized([3, 1])?, [1.5, 5.5, 9.5]);
    Ok(())
}

#[test]
fn ctc_refuses_a_blank_target_and_lengths_out_of_range() -> Result<()> {
    use ndweave_array::nn::{CtcOptions, ctc_loss};
    let (logits, targets) = (counting(&[3, 1, 2]), vector(&[1., 0.]).reshape(&[1, 2])?);
    let loss = |steps, length, clips| {
        let options = CtcOptions::default().clips_targets(clips);
        ctc_loss(
            &logits,
            &targets,
            Some(&vector(&[steps])),
            Some(&vector(&[length])),
            options,
        )?
        .item::<f64>()
    };
    assert!(loss(3., 1., false)?.is_finite());
    for (steps, length, named) in [
        (3., 2., "blank"),
        (4., 1., "input_lengths"),
        (-1., 1., "input_lengths"),
        (3., 3., "target_lengths"),
        (3., -1., "target_lengths"),
    ] {
        let error = loss(steps, length, false).unwrap_err();
        assert!(error.message().contains(named), "{error}");
        loss(steps, length, true)?;
    }
    Ok(())
}
