//! The vector loops of the eigenvalue problem. Their sums do not depend on alignment.

use faer::traits::pulp::{Arch, Simd, WithSimd};

/// Defines a function that is compiled for each instruction set, which its body has as `simd`.
macro_rules! vectorized {
    ($(#[$doc:meta])* $name:ident($simd:ident, $($argument:ident: $type:ty),*) -> $result:ty $body:block) => {
        $(#[$doc])*
        pub fn $name<'a>($($argument: $type),*) -> $result {
            struct SimdCall<'a> { $($argument: $type),* }
            impl WithSimd for SimdCall<'_> {
                type Output = $result;

                #[inline(always)]
                fn with_simd<S: Simd>(self, $simd: S) -> $result {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            Arch::new().dispatch(SimdCall { $($argument),* })
        }
    };
}

vectorized! {
    /// Adds the columns times their `factors` to `sums`, and gives their products with `vector`.
    /// So a symmetric matrix is read once for both its halves.
    spread_and_gather(simd, columns: [&'a [f64]; 4], factors: [f64; 4], vector: &'a [f64], sums: &'a mut [f64]) -> [f64; 4] {
        let ((wide_vector, rest), (wide_sums, last_sums)) = (S::as_simd_f64s(vector), S::as_mut_simd_f64s(sums));
        let (count, done) = (wide_vector.len(), vector.len() - rest.len());
        let [a, b, c, d] = columns;
        let wide = [
            &S::as_simd_f64s(a).0[..count],
            &S::as_simd_f64s(b).0[..count],
            &S::as_simd_f64s(c).0[..count],
            &S::as_simd_f64s(d).0[..count],
        ];
        let mut products = [simd.splat_f64s(0.0); 4];
        for (row, sum) in wide_sums[..count].iter_mut().enumerate() {
            let mut total = *sum;
            for at in 0..4 {
                products[at] = simd.mul_add_e_f64s(wide[at][row], wide_vector[row], products[at]);
                total = simd.mul_add_e_f64s(wide[at][row], simd.splat_f64s(factors[at]), total);
            }
            *sum = total;
        }
        let mut totals = [0.0; 4];
        for at in 0..4 {
            totals[at] = simd.reduce_sum_f64s(products[at]);
            for ((value, other), sum) in columns[at][done..].iter().zip(rest).zip(&mut *last_sums) {
                totals[at] += value * other;
                *sum += value * factors[at];
            }
        }
        totals
    }
}

vectorized! {
    /// The sum of `weight² / (pole - origin - offset)`, and its slope in `offset`.
    pole_sum(simd, poles: &'a [f64], weights: &'a [f64], origin: f64, offset: f64) -> [f64; 2] {
        let ((wide_poles, poles), (wide_weights, weights)) = (S::as_simd_f64s(poles), S::as_simd_f64s(weights));
        let (mut value, mut slope) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        for (&pole, &weight) in wide_poles.iter().zip(wide_weights) {
            let gap = simd.sub_f64s(simd.sub_f64s(pole, simd.splat_f64s(origin)), simd.splat_f64s(offset));
            let ratio = simd.div_f64s(weight, gap);
            value = simd.mul_add_e_f64s(ratio, weight, value);
            slope = simd.mul_add_e_f64s(ratio, ratio, slope);
        }
        let (mut value, mut slope) = (simd.reduce_sum_f64s(value), simd.reduce_sum_f64s(slope));
        for (pole, weight) in poles.iter().zip(weights) {
            let ratio = weight / (pole - origin - offset);
            (value, slope) = (value + ratio * weight, slope + ratio * ratio);
        }
        [value, slope]
    }
}
