//! Matrix products of any shapes and strides, against plain loops.

mod common;

use common::{Random, Tensor, check};
use ndweave_kernel::Primitive;

/// A stack of matrices that may be transposed, padded, stepped, reversed or broadcast.
fn matrices(random: &mut Random, shape: [usize; 3]) -> Tensor {
    let (inner, outer) = random.pick(&[(2, 1), (1, 2)]);
    let mut strides = [0; 3];
    strides[inner] = random.pick(&[1, 1, 1, 1, 1, 1, 2, -1, 0]);
    let padding = if shape[outer] <= 300 {
        random.pick(&[0, 0, 3, 600])
    } else {
        0
    };
    let line = 2 * shape[inner] as isize + padding;
    strides[outer] = random.pick(&[shape[inner] as isize, line, -line]);
    strides[0] = random.pick(&[0, line * shape[outer] as isize]);
    let reach = |axis: usize| (shape[axis] - 1) * strides[axis].unsigned_abs();
    Tensor {
        shape: shape.to_vec(),
        strides: strides.to_vec(),
        offset: (0..3).filter(|&axis| strides[axis] < 0).map(reach).sum(),
        ..random.tensor(&[1 + (0..3).map(reach).sum::<usize>()])
    }
}

#[test]
fn any_shapes_and_strides_match_plain_loops() {
    let (mut random, mut cases) = (Random(7), 0);
    while cases < 700 {
        let [m, n, k] = [(); 3].map(|()| {
            let longest = random.pick(&[1, 4, 14, 70, 70, 300, 1300, 12_000]);
            random.between(1, longest)
        });
        let batch = random.pick(&[1, 1, 1, 3]);
        if batch * (m + 8) * (n + 8) * (k + 8) > 12_000_000 {
            continue;
        }
        let (a, b) = (
            matrices(&mut random, [batch, m, k]),
            matrices(&mut random, [batch, k, n]),
        );
        let at = |tensor: &Tensor, [layer, row, column]: [usize; 3]| {
            let strides = &tensor.strides;
            let offset = layer as isize * strides[0]
                + row as isize * strides[1]
                + column as isize * strides[2];
            tensor.values[tensor.offset.wrapping_add_signed(offset)]
        };
        let (mut expected, mut magnitude) = (Tensor::zeros(&[batch, m, n]), 0.0f64);
        for (index, sum) in expected.values.iter_mut().enumerate() {
            let (layer, row, column) = (index / n / m, index / n % m, index % n);
            for term in 0..k {
                *sum += at(&a, [layer, row, term]) * at(&b, [layer, term, column]);
                magnitude = magnitude.max(sum.abs());
            }
        }
        check(
            &Primitive::Matmul,
            &[&a, &b],
            &expected,
            2.0 * magnitude * (k as f64).sqrt().max(k as f64 / 16.0),
        );
        cases += 1;
    }
}
