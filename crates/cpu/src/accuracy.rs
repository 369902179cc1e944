//! Tests of the math routines against the C library. `tests/python/test_accuracy.py` compares `f64`
//! with mpmath.

use ndweave_kernel::math::*;

/// The greatest error in ULPs, over floats spread evenly through all bit patterns.
fn worst(routine: impl Fn(f32) -> Option<f32>, exact: fn(f64) -> f64) -> f64 {
    let stride = std::env::var("FLOAT_STRIDE").map_or(1021, |text| text.parse().unwrap());
    let special = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY];
    let floats = (0..=u32::MAX).step_by(stride).map(f32::from_bits);
    floats.chain(special).fold(0.0, |worst: f64, x| {
        let (Some(found), wanted) = (routine(x), exact(x.into())) else {
            return worst;
        };
        let rounded = wanted as f32;
        if found.to_bits() == rounded.to_bits() || found.is_nan() && wanted.is_nan() {
            return worst;
        }
        assert!(wanted != 0.0 || x < -100.0, "{x} gives {found}");
        let ulp = f64::from(rounded.abs().next_up() - rounded.abs());
        let error = (f64::from(found) - wanted).abs() / ulp;
        assert!(error.is_finite(), "{x} gives {found}, not {wanted}");
        worst.max(error)
    })
}

fn trusted((value, is_wrong): Partial<f32>) -> Option<f32> {
    (!is_wrong).then_some(value)
}

/// `FLOAT_STRIDE=1` tries every float.
#[test]
fn single_precision_is_within_its_bounds() {
    for (name, error, bound) in [
        ("exp", worst(|x| Some(exp(x)), f64::exp), 1.0),
        ("log", worst(|x| Some(log(x)), f64::ln), 1.0),
        ("tanh", worst(|x| Some(tanh(x)), f64::tanh), 3.0),
        ("erf", worst(|x| Some(erf(x)), libm::erf), 3.0),
        ("sin", worst(|x| trusted(sin(x)), f64::sin), 3.0),
        ("cos", worst(|x| trusted(cos(x)), f64::cos), 3.0),
    ] {
        println!("{name}: {error}");
        assert!(error <= bound, "{name} is {error} ULP off");
    }
}

#[test]
fn double_precision_is_nearly_always_the_c_librarys() {
    type RealFunction = fn(f64) -> f64;
    const COUNT: u64 = 100_000;
    let functions: [(&str, RealFunction, RealFunction, f64); 5] = [
        ("exp", exp, f64::exp, 700.0),
        ("sin", |x| sin(x).0, f64::sin, 4.0),
        ("sin", |x| sin(x).0, f64::sin, 1e9),
        ("cos", |x| cos(x).0, f64::cos, 1.0),
        ("cos", |x| cos(x).0, f64::cos, 1e9),
    ];
    for (name, routine, exact, reach) in functions {
        let distances = (0..COUNT).map(|counter| {
            let x = crate::philox::philox(counter, 3) as i64 as f64 / 2f64.powi(63) * reach;
            let distance = routine(x).to_bits().abs_diff(exact(x).to_bits());
            assert!(distance <= 1, "{name}({x}) is {distance} floats away");
            distance
        });
        let misses: u64 = distances.sum();
        assert!(misses < COUNT / 40, "{name} differs {misses} times");
    }
}

#[test]
fn a_trusted_remainder_is_exact() {
    let mut trusted_count = 0;
    for counter in 0..300_000 {
        let bits = crate::philox::philox(counter, 1);
        let b = f32::from_bits(bits as u32);
        let near_multiple = (b * (bits >> 44) as f32).next_down();
        for a in [f32::from_bits((bits >> 32) as u32), near_multiple, -b, 0.0] {
            if let Some(found) = trusted(remainder(a, b)) {
                assert_eq!(found.to_bits(), (a % b).to_bits(), "{a} % {b}");
                trusted_count += 1;
            }
        }
    }
    assert!(trusted_count > 900_000);
    assert_eq!(trusted(remainder(1.0, f32::INFINITY)), None);
}

/// How many floats lie between a trusted power and the C library's.
macro_rules! distance {
    ($x:expr, $y:expr) => {{
        let ((found, is_wrong), wanted) = (power($x, $y), $x.powf($y));
        let is_alike = is_wrong || found.is_nan() && wanted.is_nan();
        u64::from(!is_alike) * found.to_bits().abs_diff(wanted.to_bits()) as u64
    }};
}

#[test]
fn a_trusted_power_is_within_two_floats() {
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        2.0,
        -3.0,
        0.5,
        -2.5,
        1e-40,
        1e-310,
        1e30,
        -1e300,
        4097.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let edges = special.iter().flat_map(|&x| special.map(|y| (x, y)));
    let random = (0..400_000).map(|counter| {
        let [a, b] =
            [1, 2].map(|key| f64::from(crate::philox::philox(counter, key) as i32) / 2f64.powi(31));
        let (spread, reach) =
            [(0.01, 3000.0), (0.5, 90.0), (5.0, 20.0), (100.0, 8.0)][counter as usize % 4];
        ((a * spread).exp(), b * reach)
    });
    for (x, y) in edges.chain(random) {
        assert!(
            distance!(x, y) <= 2 && distance!(x as f32, y as f32) <= 2,
            "{x} to the {y}"
        );
    }
    assert!(!power(0f32, 2.2).1 && !power(-1.4f64, 40.0).1);
}

#[test]
fn a_power_that_is_a_float_is_exact() {
    for base in 1..5000u64 {
        for exponent in 0..60 {
            let Some(exact) = base.checked_pow(exponent) else {
                break;
            };
            let digits = 64 - (exact >> exact.trailing_zeros()).leading_zeros();
            assert!(
                digits > 53 || power(base as f64, exponent.into()).0 == exact as f64,
                "{base} to the {exponent}"
            );
            assert!(
                digits > 24 || power(base as f32, exponent as f32).0 == exact as f32,
                "{base} to the {exponent}"
            );
        }
    }
}
