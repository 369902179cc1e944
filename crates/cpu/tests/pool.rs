//! Pooling and its adjoint, against plain loops.

mod common;

use common::{Random, Tensor, check, windows};
use ndweave_kernel::{PoolMode, Primitive, WindowParams};

fn check_both_kinds(random: &mut Random, planes: usize, axes: &[(WindowParams, usize, usize)]) {
    let shape = |size: fn(&(WindowParams, usize, usize)) -> usize| -> Vec<_> {
        [planes].into_iter().chain(axes.iter().map(size)).collect()
    };
    let (image, values) = (
        random.tensor(&shape(|axis| axis.1)),
        random.tensor(&shape(|axis| axis.2)),
    );
    // Few different values, so that there are ties.
    let palette = [
        0.0,
        1.0,
        -2.0,
        3.0,
        4.0,
        f64::INFINITY,
        f64::NAN,
        f64::NEG_INFINITY,
        f64::NEG_INFINITY,
    ];
    let palette = &palette[random.pick(&[0, 0, 0, 6])..random.pick(&[7, 7, 9])];
    let mut guide = image.clone();
    guide.values.fill_with(|| random.pick(palette));

    let (area, windows) = (image.strides[0] as usize, windows(axes));
    let [mut sums, mut chosen, mut greatest] = [(); 3].map(|()| Tensor::zeros(&values.shape));
    let [mut spread, mut routed] = [(); 2].map(|()| Tensor::zeros(&image.shape));
    for (at, &value) in values.values.iter().enumerate() {
        let mut best = None;
        for &(_, offset) in &windows[at % windows.len()] {
            let offset = at / windows.len() * area + offset;
            sums.values[at] += image.values[offset];
            spread.values[offset] += value;
            let next = guide.values[offset];
            if best
                .is_none_or(|(_, best): (_, f64)| !best.is_nan() && (next > best || next.is_nan()))
            {
                best = Some((offset, next));
            }
        }
        if let Some((offset, best)) = best {
            (chosen.values[at], greatest.values[at]) = (image.values[offset], best);
            routed.values[offset] += value;
        }
    }

    let window_params = || axes.iter().map(|axis| axis.0).collect();
    let roundings = 2.0
        * axes
            .iter()
            .map(|axis| axis.0.kernel_size as f64)
            .product::<f64>();
    check(
        &Primitive::Pool(PoolMode::Sum, window_params()),
        &[&image],
        &sums,
        roundings,
    );
    check(
        &Primitive::Pool(PoolMode::Max, window_params()),
        &[&guide],
        &greatest,
        0.0,
    );
    check(
        &Primitive::Pool(PoolMode::Max, window_params()),
        &[&image, &guide],
        &chosen,
        0.0,
    );
    check(
        &Primitive::Unpool(PoolMode::Sum, window_params()),
        &[&values],
        &spread,
        roundings,
    );
    check(
        &Primitive::Unpool(PoolMode::Max, window_params()),
        &[&values, &guide],
        &routed,
        roundings,
    );
}

#[test]
fn any_geometry_matches_plain_loops() {
    let mut random = Random(3);
    for _ in 0..600 {
        let (rank, longest) = random.pick(&[(1, 70), (1, 3000), (2, 9), (2, 20), (2, 70), (3, 9)]);
        let axes: Vec<_> = (0..rank).map(|_| random.axis(longest)).collect();
        let planes = random.between(1, 5);
        check_both_kinds(&mut random, planes, &axes);
    }
}

#[test]
fn the_layers_of_networks_match_plain_loops() {
    let mut random = Random(4);
    let layers = [
        (112, 3, 2, 1),
        (28, 2, 2, 0),
        (13, 2, 2, 0),
        (8, 2, 2, 0),
        (35, 3, 1, 1),
        (55, 3, 2, 0),
        (7, 7, 1, 0),
        (40, 40, 1, 0),
        (17, 5, 3, 0),
    ];
    for (side, taps, stride, padding) in layers.into_iter().cycle().take(4 * layers.len()) {
        let axis_params = WindowParams {
            kernel_size: taps,
            stride,
            dilation: 1,
            padding,
        };
        let axis = (axis_params, side, (side + 2 * padding - taps) / stride + 1);
        check_both_kinds(&mut random, 1 + 20_000 / (side * side), &[axis; 2]);
    }
}

#[test]
fn a_window_far_larger_than_the_image_costs_no_more_than_the_image() {
    let axis_params = WindowParams {
        kernel_size: usize::MAX,
        stride: 1 << 62,
        dilation: 1,
        padding: 1 << 62,
    };
    let window_params = || [axis_params; 2].into_iter().collect();
    let image = Tensor::new(&[2, 2], vec![1.0, 4.0, 2.0, 3.0]);
    let sums = Tensor::new(&[1, 3], vec![10.0, 10.0, 0.0]);
    check(
        &Primitive::Pool(PoolMode::Sum, window_params()),
        &[&image],
        &sums,
        0.0,
    );
    let routed = Tensor::new(&[2, 2], vec![0.0, 20.0, 0.0, 0.0]);
    check(
        &Primitive::Unpool(PoolMode::Max, window_params()),
        &[&sums, &image],
        &routed,
        0.0,
    );
}
