//! Complex exponentials, logarithms, and trigonometric and hyperbolic functions, with the special
//! values of the Array API standard, which are C's. The formulas for `tanh` and the inverses are
//! Kahan's. The sign of a zero picks the side of a branch cut.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use super::Pair;
use super::arithmetic::{is_infinite, is_not_finite, unless};
use crate::{Function, Value};

impl<'a> Pair<'a> {
    /// `None` for a function that only takes real numbers.
    pub(super) fn call(self, function: Function) -> Option<Self> {
        Some(match function {
            Function::Exp => self.exp(),
            Function::Expm1 => self.expm1(),
            Function::Log => self.log(),
            Function::Log2 => self.log().map(|it| it * LOG2_E),
            Function::Log10 => self.log().map(|it| it * LOG10_E),
            Function::Log1p => self.log1p(),
            Function::Sinh => self.sinh(),
            Function::Cosh => self.cosh(),
            Function::Tanh => self.tanh(),
            Function::Asinh => self.asinh(),
            Function::Acosh => self.acosh(),
            Function::Atanh => self.atanh(),
            Function::Sin => self.times_i().sinh().over_i(),
            Function::Cos => self.times_i().cosh(),
            Function::Tan => self.times_i().tanh().over_i(),
            Function::Asin => self.times_i().asinh().over_i(),
            Function::Acos => self.acos(),
            Function::Atan => self.times_i().atanh().over_i(),
            _ => return None,
        })
    }

    fn cos_and_sin(self) -> [Value<'a>; 2] {
        [Function::Cos, Function::Sin].map(|it| self.im.call(it))
    }

    /// Whether `exp(x)` could overflow, although its product with a sine might not.
    fn is_steep(self, x: Value<'a>) -> Value<'a> {
        x.gt(self.limits().max.ln() - 1.0)
    }

    pub(super) fn exp(self) -> Self {
        let (Self { re: x, im: y }, [cos, sin]) = (self, self.cos_and_sin());
        let is_steep = self.is_steep(x);
        let size = unless(x, is_steep, x * 0.5).call(Function::Exp);
        let again = is_steep.select(size, 1.0);
        let has_no_angle = is_not_finite(y) & is_infinite(x);
        let im = unless(size * sin * again, has_no_angle & x.lt(0.0), 0.0);
        Self::new(
            unless(size * cos * again, has_no_angle, size),
            unless(im, y.eq(0.0), y),
        )
    }

    fn expm1(self) -> Self {
        let (Self { re: x, im: y }, Self { re, im }) = (self, self.exp());
        // `cos(y) - 1` is `-2 sin²(y / 2)`, which keeps its digits.
        let half_sine = (y * 0.5).call(Function::Sin);
        let near_zero =
            x.call(Function::Expm1) * y.call(Function::Cos) - 2.0 * half_sine * half_sine;
        Self::new(unless(re - 1.0, x.abs().lt(1.0), near_zero + 0.0), im)
    }

    fn log_of_abs(self) -> Value<'a> {
        let scale = self.safe_scale(|it| it);
        self.map(|it| it * scale).abs().call(Function::Log) - self.safe_scale(f64::ln)
    }

    pub(super) fn log(self) -> Self {
        let (x, y) = (self.re.abs(), self.im.abs());
        // Near the unit circle, the rounding of the magnitude would be all of its logarithm.
        let (larger, smaller) = (x.max(y), x.min(y));
        let excess = (larger - 1.0) * (larger + 1.0) + smaller * smaller;
        let near = excess.call(Function::Log1p) * 0.5;
        let re = unless(self.log_of_abs(), excess.abs().lt(0.5), near);
        Self::new(re, self.im.atan2(self.re))
    }

    fn log1p(self) -> Self {
        let Self { re: x, im: y } = self;
        let Self { re, im } = Self::new(1.0 + x, y).log();
        let near_zero = (x * (2.0 + x) + y * y).call(Function::Log1p) * 0.5;
        Self::new(unless(re, x.abs().max(y.abs()).lt(0.5), near_zero), im)
    }

    /// The hyperbolic sine and cosine of the real part, and a factor that both have yet to get.
    fn sinh_and_cosh(self) -> [Value<'a>; 3] {
        let (x, is_steep) = (self.re, self.is_steep(self.re.abs()));
        let root = (x.abs() * 0.5).call(Function::Exp);
        let sinh = unless(x.call(Function::Sinh), is_steep, (root * 0.5).copysign(x));
        let cosh = unless(x.call(Function::Cosh), is_steep, root * 0.5);
        [sinh, cosh, is_steep.select(root, 1.0)]
    }

    fn sinh(self) -> Self {
        let (Self { re: x, im: y }, [cos, sin]) = (self, self.cos_and_sin());
        let [sinh, cosh, rest] = self.sinh_and_cosh();
        let keeps_x = is_not_finite(y) & (x.eq(0.0) | is_infinite(x));
        Self::new(
            unless(sinh * cos * rest, keeps_x, x),
            unless(cosh * sin * rest, y.eq(0.0), y),
        )
    }

    fn cosh(self) -> Self {
        let (Self { re: x, im: y }, [cos, sin]) = (self, self.cos_and_sin());
        let [sinh, cosh, rest] = self.sinh_and_cosh();
        let re = unless(
            cosh * cos * rest,
            is_not_finite(y) & is_infinite(x),
            x.abs(),
        );
        let im = unless(sinh * sin * rest, is_not_finite(y) & x.eq(0.0), x);
        Self::new(re, unless(im, y.eq(0.0), y * x.constant(1.0).copysign(x)))
    }

    fn tanh(self) -> Self {
        let Self { re: x, im: y } = self;
        let (tan, sinh) = (y.call(Function::Tan), x.call(Function::Sinh));
        let secant_squared = 1.0 + tan * tan;
        let below = 1.0 + secant_squared * sinh * sinh;
        let near = Self::new(
            secant_squared * x.call(Function::Cosh) * sinh / below,
            tan / below,
        );
        // Further out the real part rounds to ±1, and the squares above would soon overflow.
        let is_far = x.abs().gt(2.0 - self.limits().epsilon.ln() / 2.0);
        let sign = x.constant(1.0).copysign(x);
        let decay = 4.0 * tan / secant_squared * (x.abs() * -2.0).call(Function::Exp);
        let Self { re, im } = near.unless(is_far, Self::new(sign + y * 0.0, decay));
        let limit = Self::new(sign, x.constant(0.0).copysign(y));
        Self::new(unless(re, x.eq(0.0), x), unless(im, y.eq(0.0), y)).unless(is_infinite(x), limit)
    }

    /// Whether 1 is lost beside the value, whose other part may be NaN if one is infinite.
    fn is_large(self) -> Value<'a> {
        let bound = self.limits().epsilon.recip();
        self.re.abs().gt(bound) | self.im.abs().gt(bound)
    }

    /// The roots of 1 less the value, and of 1 plus it.
    fn roots_beside_one(self) -> [Self; 2] {
        let Self { re: x, im: y } = self;
        [Self::new(1.0 - x, -y), Self::new(1.0 + x, y)].map(Self::sqrt)
    }

    fn asinh(self) -> Self {
        let (Self { re: x, im: y }, [a, b]) = (self, self.times_i().roots_beside_one());
        let re = (a.re * b.im - b.re * a.im).call(Function::Asinh);
        let near = Self::new(re, y.atan2(a.re * b.re - a.im * b.im));
        let far = Self::new((self.log_of_abs() + LN_2).copysign(x), y.atan2(x.abs()));
        let Self { re, im } = near.unless(self.is_large(), far);
        Self::new(re, unless(im, y.eq(0.0), y))
    }

    fn acos(self) -> Self {
        let (Self { re: x, im: y }, [a, b]) = (self, self.roots_beside_one());
        let im = (b.re * a.im - b.im * a.re).call(Function::Asinh);
        let near = Self::new(2.0 * a.re.atan2(b.re), im);
        let far = Self::new(y.abs().atan2(x), -(self.log_of_abs() + LN_2).copysign(y));
        let Self { re, im } = near.unless(self.is_large(), far);
        Self::new(unless(re, x.eq(0.0), FRAC_PI_2), im)
    }

    fn acosh(self) -> Self {
        let Self { re, im } = self.acos();
        Self::new(im.abs(), re.copysign(self.im))
    }

    fn atanh(self) -> Self {
        let (Self { re: x, im: y }, size) = (self, self.re.abs());
        let gap = 1.0 - size;
        let re = (4.0 * size / (gap * gap + y * y)).call(Function::Log1p) * 0.25;
        // Beside a pole the square of `y` can vanish, while its logarithm is modest.
        let is_at_pole = gap.eq(0.0) & y.abs().lt(self.limits().epsilon);
        let re = unless(re, is_at_pole, (LN_2 - y.abs().call(Function::Log)) * 0.5);
        let near = Self::new(re, (y + y).atan2(gap * (1.0 + size) - y * y) * 0.5);
        let half = self.map(|it| it * 0.5).abs();
        let far_re = unless(size * 0.25 / half / half, is_infinite(half), 0.0);
        let far = Self::new(
            far_re,
            unless(
                x.constant(FRAC_PI_2).copysign(y),
                y.is_nan() | x.is_nan() & y.abs().lt(f64::INFINITY),
                f64::NAN,
            ),
        );
        let Self { re, im } = near.unless(self.is_large(), far);
        Self::new(unless(re.copysign(x), x.eq(0.0), x), im)
    }
}
