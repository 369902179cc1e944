//! A user's elementwise operator behaves as a built-in one.

use ndweave_array::autograd::{Backward, record};
use ndweave_array::fused::FusedOp;
use ndweave_array::runtime::{JitPolicy, Settings, configure, launched};
use ndweave_array::{Array, DType, ErrorKind, Result, Storage, array, waitall};

use crate::common::DEFAULT;
use crate::{assert_refused, tests};

static MIX: FusedOp<3> = FusedOp::new("mix", |[a, b, weight]| {
    (a * weight).tanh() + (1.0 - weight) * b.exp() / (2.0 + a.square())
});

fn mix(a: &Array, b: &Array, weight: &Array) -> Result<Array> {
    Ok((a * weight).tanh()? + (1.0 - weight) * b.exp()? / (2.0 + a.square()?))
}

fn variable(array: Array) -> Result<Array> {
    array.attach_grad().map(|()| array)
}

/// The derivatives of the first `N` orders of an elementwise function.
fn derivatives<const N: usize>(
    f: impl Fn(&Array) -> Result<Array>,
    x: &Array,
) -> Result<[Array; N]> {
    record(|| {
        let (mut latest, mut all) = (f(x)?, Vec::new());
        for _ in 0..N {
            latest = Backward::new()
                .head(&latest)
                .create_graph(true)
                .grad(&[x])?
                .remove(0);
            all.push(latest.clone());
        }
        Ok(all.try_into().unwrap())
    })
}

/// Compares each method's values and gradients with those of the method of `Array`.
macro_rules! compare_methods {
    ($x:expr, $y:expr; $($unary:ident)*; $($binary:ident)*) => {
        $(compare_methods!(@one $x, $y, $unary, |[a, _]| a.$unary(), |a, _| a.$unary());)*
        $(compare_methods!(@one $x, $y, $binary, |[a, b]| a.$binary(b), |a, b| a.$binary(b));)*
    };
    (@one $x:expr, $y:expr, $name:ident, $own:expr, $builtin:expr) => {{
        static OP: FusedOp<2> = FusedOp::new("op", $own);
        let both: [fn(&Array, &Array) -> Result<Array>; 2] = [|a, b| OP.call(a, b), $builtin];
        let [own, builtin] = both.map(|f| value_and_gradients(f, $x, $y));
        assert_eq!(own?, builtin?, stringify!($name));
    }};
}

/// As text, in which NaN equals itself.
fn value_and_gradients(
    f: fn(&Array, &Array) -> Result<Array>,
    x: &Array,
    y: &Array,
) -> Result<String> {
    let (x, y) = (variable(x.copy()?)?, variable(y.copy()?)?);
    let value = record(|| f(&x, &y))?;
    value.backward()?;
    let all = [value, x.grad().unwrap() + 0, y.grad().unwrap() + 0];
    Ok(format!("{:?}", Array::stack(&all, 0)?.to_vec::<f32>()?))
}

tests! {
    fn it_gives_the_bits_of_the_same_operators_on_arrays() {
        for machine_code in [JitPolicy::Never, JitPolicy::Always] {
            configure(Settings { machine_code, ..DEFAULT });
            for (dtype, size) in [(DType::F32, 7), (DType::F32, 5000), (DType::F64, 5000)] {
                let a = Array::linspace(-3., 3., size, true, dtype)?;
                let (b, weight) = (array![[0.5], [-1.]].astype(dtype)?, Array::full(&[], 0.3, dtype)?);
                assert!(MIX.call(&a, &b, 0.3)?.array_equal(&mix(&a, &b, &weight)?)?);
            }
        }
    }

    fn each_method_matches_its_namesake() {
        let (x, y) = (&array![-0.75f32, 0.25, 1.5], &array![2f32, -3., 0.5]);
        compare_methods!(x, y;
            abs sign square reciprocal floor ceil trunc round sqrt rsqrt cbrt exp expm1 log log2 log10
            log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfinv gamma lgamma
            relu sigmoid;
            maximum minimum hypot atan2 logaddexp copysign pow);
        compare_methods!(@one x, y, rem, |[a, b]| a % b, |a, b| a.rem(b));
        compare_methods!(@one x, y, neg, |[a, b]| -a - b, |a, b| Ok(-a - b));
        compare_methods!(@one x, y, clip, |[a, b]| a.clip(0., b), |a, b| a.clip(0, b));
    }

    fn it_shares_a_kernel_with_its_neighbours() {
        let a = Array::linspace(0., 1., 50_000, true, DType::F32)?;
        waitall()?;
        let before = launched();
        let result = MIX.call(&a * 2, a.sin()?, 0.5)? + 1;
        result.wait_to_read()?;
        assert_eq!(launched() - before, 1);
    }

    fn dtypes_follow_those_of_exp_and_errors_name_the_operator() {
        static SAME: FusedOp<1> = FusedOp::new("same", |[x]| x);
        for &dtype in DType::REAL.iter() {
            let a = Array::ones(&[2], dtype)?;
            assert_eq!(MIX.call(&a, &a, &a)?.dtype(), a.exp()?.dtype());
            assert!(SAME.call(&a)?.array_equal(&a)?);
        }
        assert_eq!(MIX.call(0, 0, 0)?.item::<f64>()?, 0.5);
        assert_eq!(MIX.call(array![0f32; 0], 0, 0)?.shape(), [0]);
        assert_eq!(SAME.call(array![[0f32, 2.]].to_storage(Storage::Csr)?)?.to_vec::<f32>()?, [0., 2.]);
        assert_refused(MIX.call(array![1, 2], array![1, 2, 3], 0), ErrorKind::Shape, "mix");
    }

    fn gradients_sum_over_broadcast_axes() {
        let gradients = |f: &dyn Fn(&Array, &Array, &Array) -> Result<Array>| {
            let all = [array![0.1, -0.4, 2.], array![[0.5], [-1.]], array![0.3]];
            all.iter().try_for_each(Array::attach_grad)?;
            record(|| f(&all[0], &all[1], &all[2]))?.backward()?;
            Ok::<_, ndweave_array::Error>(all.map(|it| it.grad().unwrap()))
        };
        for (own, expected) in gradients(&|a, b, c| MIX.call(a, b, c))?.iter().zip(gradients(&mix)?) {
            assert!(own.shape() == expected.shape() && own.allclose(&expected, 1e-12, 0.)?);
        }
    }

    fn derived_and_given_gradients_have_every_order() {
        static DERIVED: FusedOp<1> = FusedOp::new("derived", |[x]| (2.0 * x).exp());
        static GIVEN: FusedOp<1> =
            FusedOp::with_gradient("given", |[x]| (2.0 * x).exp(), |_, y, g| [2.0 * y * g]);
        let x = variable(array![-1., 0.5])?;
        for op in [&DERIVED, &GIVEN] {
            for (order, derivative) in derivatives::<4>(|x| op.call(x), &x)?.iter().enumerate() {
                assert!(derivative.allclose((2 << order) * (&x * 2).exp()?, 1e-12, 0.)?);
            }
        }
    }

    fn branches_constants_and_unused_operands_have_clean_gradients() {
        static SAFE_ROOT: FusedOp<2> = FusedOp::new("root", |[x, _]| x.gt(0.).select(x.sqrt(), 0.));
        static SEVEN: FusedOp<1> = FusedOp::new("seven", |[x]| x.constant(7.));
        static FROZEN: FusedOp<1> = FusedOp::new("frozen", |[x]| x * x.stop_gradient());
        for size in [1, 3000] {
            let (x, unused) = (variable(array![-1f32, 4.].tile(&[size])?)?, variable(array![1f32])?);
            let gradient = |f: &dyn Fn() -> Result<Array>| {
                record(f)?.backward()?;
                x.grad().unwrap().slice(..2)?.to_vec::<f32>()
            };
            assert_eq!(gradient(&|| SAFE_ROOT.call(&x, &unused))?, [0., 0.25]);
            assert_eq!(unused.grad().unwrap().item::<f32>()?, 0.);
            assert_eq!(gradient(&|| SEVEN.call(&x))?, [0., 0.]);
            assert_eq!(gradient(&|| FROZEN.call(&x))?, [-1., 4.]);
            assert!(SEVEN.call(&x)?.allclose(7, 0., 0.)?);
        }
    }

    fn six_operands_fit_beside_the_result_and_its_gradient() {
        static WIDE: FusedOp<6> = FusedOp::with_gradient(
            "wide",
            |[a, b, c, d, e, f]| a + b + c + d + e + f,
            |[a, b, c, d, e, f], y, g| [g * y / (a + b + c + d + e + f); 6],
        );
        let x = variable(array![1f32, 2.])?;
        record(|| WIDE.call(&x, &x, &x, &x, &x, &x))?.backward()?;
        assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [6., 6.]);
    }

    fn a_panic_in_the_definition_reaches_the_caller_and_harms_nothing() {
        static BROKEN: FusedOp<1> = FusedOp::new("broken", |_| std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(|| BROKEN.call(1).map(drop)).is_err());
        assert_eq!(MIX.call(0, 0, 0)?.item::<f64>()?, 0.5);
    }
}
