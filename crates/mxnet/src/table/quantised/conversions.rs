//! Converting between real values and quantised ones.

use ndweave_array::Array;
use ndweave_array::ops::quantised::{entropy_threshold, saturating_round};
use ndweave_layout::{DType, Extent, Result, ensure};
use smallvec::smallvec;

use super::{for_inference, without_gradient};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, define};
use crate::ranges::{Calibration, Levels, Range, end, expect_ends, with_range};
use crate::table::DATA;
use crate::table::sequence::extents;
use crate::{Meta, Operator, Outputs};

const RANGED: &[&str] = &["data", "min_range", "max_range"];

choices! {
    Bytes { Signed = "int8", Unsigned = "uint8" }
    Target { Auto = "auto", Signed = "int8", Unsigned = "uint8" }
    Real { Float = "float32" }
}

attributes! {
    Quantize { out_type: Bytes = "uint8" }
    Calibrated { out_type: Target = "int8", min_calib_range: Option<f64> = "None", max_calib_range: Option<f64> = "None" }
    Asymmetric { min_calib_range: Option<f64> = "None", max_calib_range: Option<f64> = "None" }
    Dequantize { _dtype as "out_type": Real = "float32" }
    Entropy { num_quantized_bins: usize = "255" }
}

/// The results of quantising `values`. The range that goes with signed integers is symmetric.
fn quantised(values: &Array, range: Range, dtype: DType, levels: Levels) -> Result<Outputs> {
    let integers = range.quantise(&values.cast(DType::F32)?, dtype, levels)?;
    match dtype {
        DType::I8 => Range::symmetric(range.magnitude()?)?.after(integers),
        _ => range.after(integers),
    }
}

fn is_quantised(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::U8)
}

fn expect_integers(data: &Meta) -> Result<()> {
    let dtype = data.dtype.unwrap_or(DType::I32);
    ensure!(
        is_quantised(dtype) || dtype == DType::I32,
        DType,
        "`data` must be the int8, uint8 or int32 of a quantised operator, not {dtype}"
    );
    Ok(())
}

impl Quantize {
    fn dtype(&self) -> DType {
        match self.out_type {
            Bytes::Signed => DType::I8,
            Bytes::Unsigned => DType::U8,
        }
    }

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        x[0].demand_dtype(Some(DType::F32));
        with_range(x[0].clone().of(self.dtype()), &x[1..])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        quantised(x[0], Range::given(&x[1..])?, self.dtype(), Levels::Whole)
    }
}

impl Calibrated {
    fn calibration(&self) -> Calibration {
        self.min_calib_range.zip(self.max_calib_range)
    }

    fn dtype(&self) -> DType {
        match (self.out_type, self.calibration()) {
            (Target::Unsigned, _) | (Target::Auto, Some((0.0.., _))) => DType::U8,
            _ => DType::I8,
        }
    }

    fn quantize_rule(&self, x: &[Meta]) -> Result<Metas> {
        x[0].demand_dtype(Some(DType::F32));
        let dtype = |given| {
            if is_quantised(given) {
                given
            } else {
                self.dtype()
            }
        };
        with_range(x[0].clone().retyped(dtype), &[])
    }

    fn quantize(&self, x: &[&Array]) -> Result<Outputs> {
        let given = x[0].dtype();
        if is_quantised(given) {
            // Without a calibration, each integer stands for itself.
            let most = Levels::Centred.of(given);
            let own = (if given == DType::I8 { -most } else { 0.0 }, most);
            return Range::fixed(self.calibration().unwrap_or(own))?.after(x[0].clone());
        }
        quantised(
            x[0],
            Range::of(x[0], self.calibration())?,
            self.dtype(),
            Levels::Centred,
        )
    }

    fn requantize_rule(&self, x: &[Meta]) -> Result<Metas> {
        expect_integers(&x[0])?;
        with_range(x[0].clone().of(self.dtype()), &x[1..])
    }

    fn requantize(&self, x: &[&Array]) -> Result<Outputs> {
        let values = Range::given(&x[1..])?.dequantise(x[0])?;
        let greatest = Range::of(&values, self.calibration())?.magnitude()?;
        let least = greatest.zeros_like()?;
        quantised(
            &values,
            Range { least, greatest },
            self.dtype(),
            Levels::Whole,
        )
    }
}

impl Asymmetric {
    /// The scale and the shift have the shape and dtype of a range's ends.
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        x[0].demand_dtype(Some(DType::F32));
        with_range(x[0].clone().of(DType::U8), &[])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let values = x[0].cast(DType::F32)?;
        let range = Range::of(&values, self.min_calib_range.zip(self.max_calib_range))?;
        let (width, most) = (
            range.greatest.sub(&range.least)?,
            Levels::Whole.of(DType::U8),
        );
        let scale = width
            .eq(0)?
            .select(1, width.full_like(most)?.div(&width)?)?;
        let shift = range.greatest.mul(&scale)?.neg()?.add(most)?;
        let integers = saturating_round(&values.mul(&scale)?.add(&shift)?, DType::U8)?;
        Ok(smallvec![integers, scale, shift])
    }
}

impl Entropy {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let [bins] = extents(&x[0], "hist", "(bins,)")?;
        x[1].expect(
            "hist_edges",
            &[bins.plus(1.into())],
            Some("one more than the bins"),
        )?;
        Ok(smallvec![end(), end()])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let best = entropy_threshold(x[0], x[1], self.num_quantized_bins)?;
        let result = |value: f64| Array::full(&[1], value, DType::F32);
        Ok(smallvec![result(best.magnitude)?, result(best.divergence)?])
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_contrib_quantize"], RANGED, "8-bit integers for `data`, and the ends of their range. The greater magnitude of `min_range` and `max_range` becomes 127, or 255 in uint8.")
            .example("x, nd.array([0]), nd.array([5])", "[[[51, 102], [153, 204]], [0.0], [5.0]]")
            .several(Quantize::rule, for_inference(Quantize::run)),
        define(&["_contrib_quantize_v2"], DATA,
            "As `quantize`, for the calibrated range or else that of `data`, whose end becomes 127.5 or 255.5. 'auto' is uint8 for a calibrated range without negative numbers. 8-bit `data` stays as it is.")
            .example("x", "[[[32, 64], [96, 127]], [-4.0], [4.0]]")
            .several(Calibrated::quantize_rule, for_inference(Calibrated::quantize)),
        define(&["_contrib_quantize_asym"], DATA, "`data * scale + shift` as uint8, then `scale` and `shift`. They take the calibrated range, or else that of `data`, to 0 and 255.")
            .example("x", "[[[0, 85], [170, 255]], [85.0], [-85.0]]")
            .several(Asymmetric::rule, for_inference(Asymmetric::run)),
        define(&["_contrib_dequantize"], RANGED, "The float32 values that quantised integers stand for: the reverse of `quantize_v2`.")
            .example("x.astype('int8'), nd.array([-255]), nd.array([255])", "[[2.0, 4.0], [6.0, 8.0]]")
            .one(
                |_: &Dequantize, x| expect_integers(&x[0]).and_then(|()| expect_ends(&x[1..])).map(|()| x[0].clone().of(DType::F32)),
                |_, x, _| without_gradient(x, |x| Range::given(&x[1..])?.dequantise(x[0])),
            ),
        define(&["_contrib_requantize"], RANGED, "The int32 sums of a quantised layer as 8-bit integers, for the calibrated range or else that of their values, and the ends of that range.")
            .example("x.astype('int32'), nd.array([-2**31]), nd.array([2**31])", "[[[32, 64], [95, 127]], [-4.0], [4.0]]")
            .several(Calibrated::requantize_rule, for_inference(Calibrated::requantize)),
        define(&["_contrib_calibrate_entropy"], &["hist", "hist_edges"],
            "The edge of a histogram that is symmetric about 0 at which saturating and quantising lose the least information, and their Kullback-Leibler divergence. The call waits for the histogram.")
            .example("nd.array([0, 1, 0]), nd.array([-3, -1, 1, 3]), 3", "[[3.0], [0.0]]")
            .several(Entropy::rule, for_inference(Entropy::run)),
    ]
}
