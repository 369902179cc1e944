//! The casts and checks of automatic mixed precision.

use ndweave_array::Array;
use ndweave_layout::{DType, Result, ensure};

use super::DATA;
use crate::attribute::attributes;
use crate::operator::{Metas, define};
use crate::{Arity, Meta, Operator};

attributes! {
    Cast { dtype: DType }
    Together { num_outputs: usize, cast_narrow: bool = "False" }
    Finite { init_output: bool = "True" }
    AllFinite { num_arrays: usize = "1", init_output: bool = "True" }
}

fn is_mixed(dtype: &DType) -> bool {
    matches!(dtype, DType::F32 | DType::F16 | DType::BF16)
}

/// Checks an attribute that repeats the number of arrays.
pub(super) fn check_count(name: &str, count: usize, x: &[Meta]) -> Result<()> {
    ensure!(
        count == x.len(),
        Value,
        "`{name}` is {count}, but there are {} arrays",
        x.len()
    );
    Ok(())
}

impl Together {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        check_count("num_outputs", self.num_outputs, x)?;
        let dtypes: Option<Vec<_>> = x.iter().map(|array| array.dtype).collect();
        let common = dtypes.and_then(|dtypes| {
            (dtypes.into_iter().filter(is_mixed)).reduce(|common, next| match self.cast_narrow {
                true if next == DType::F32 => common,
                true => next,
                false => common.promote(next),
            })
        });
        let cast = |array: &Meta| Meta {
            dtype: array.dtype.and_then(|dtype| {
                if is_mixed(&dtype) {
                    common
                } else {
                    Some(dtype)
                }
            }),
            ..array.clone()
        };
        Ok(x.iter().map(cast).collect())
    }
}

/// Without `resets`, the answer is combined with what `out` holds, so a 0 there stays 0.
fn all_finite(x: &[&Array], resets: bool, out: &[&Array]) -> Result<Array> {
    let mut all = x[0].is_finite()?.all(..)?;
    for array in &x[1..] {
        all = all.logical_and(array.is_finite()?.all(..)?)?;
    }
    match out {
        [earlier] if !resets => all.logical_and(*earlier),
        _ => Ok(all),
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["amp_cast"], DATA, "A copy in `dtype` if `data` is float32, float16 or bfloat16, and otherwise in its own dtype.")
            .example("x, 'float16'", "[[1.0, 2.0], [3.0, 4.0]]")
            .one(|a: &Cast, x| Ok(x[0].clone().retyped(|dtype| if is_mixed(&dtype) { a.dtype } else { dtype })), |_, x, _| Ok(x[0].clone())),
        define(&["amp_multicast"], DATA, "Copies, in which the float32, float16 and bfloat16 arrays all have the widest of their dtypes, or the narrowest.")
            .arity(Arity::Variadic).example("x[0], x[1].astype('float16'), num_outputs=2", "[[1.0, 2.0], [3.0, 4.0]]")
            .several(Together::rule, |_, x| Ok(x.iter().map(|&array| array.clone()).collect())),
        define(&["all_finite"], DATA, "1 if no element is NaN or infinite, and otherwise 0. Without `init_output`, an `out` that is 0 stays so.")
            .example("x", "[1.0]").one_seeing_out(|_: &Finite, _| Ok(Meta::known(&[1], DType::F32)), |a, x, _, out| all_finite(x, a.init_output, out)),
        define(&["multi_all_finite"], DATA, "`all_finite` of several arrays together.").arity(Arity::Variadic).example("x, x / 0, num_arrays=2", "[0.0]").one_seeing_out(
            |a: &AllFinite, x| check_count("num_arrays", a.num_arrays, x).map(|()| Meta::known(&[1], DType::F32)),
            |a, x, _, out| all_finite(x, a.init_output, out),
        ),
    ]
}
