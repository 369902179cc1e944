//! Generators with a state of their own.

use ndweave_layout::{DType, Result};

use super::state::{host_bits, state_for, swap_state};
use super::{continuous, discrete};
use crate::Array;
use crate::ops::Operand;
use crate::runtime::entropy;

/// A random number generator with its own state. It neither uses nor disturbs the one that the
/// [functions](super) share, so its numbers do not depend on what other code or threads draw.
///
/// It gives the numbers that those functions give after [`seed`](super::seed) with the same seed. A
/// clone repeats them.
///
/// ```
/// # use ndweave_array::{*, random::Generator};
/// let (mut rng, mut again) = (Generator::new(7), Generator::new(7));
/// let noise = rng.normal(0, 1, &[2, 3], DType::F32)?;
/// random::uniform(0, 1, &[100], DType::F32)?; // makes no difference to either
/// assert!(noise.array_equal(&again.normal(0, 1, &[2, 3], DType::F32)?)?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generator {
    /// Philox's counter and key.
    state: (u64, u32),
}

impl Generator {
    /// A generator whose numbers follow from the seed.
    pub fn new(seed: u64) -> Self {
        Self {
            state: state_for(seed),
        }
    }

    /// A generator that gives other numbers in every run.
    ///
    /// ```
    /// # use ndweave_array::random::Generator;
    /// assert_ne!(Generator::from_entropy(), Generator::from_entropy());
    /// ```
    pub fn from_entropy() -> Self {
        Self::new(entropy())
    }

    /// A new generator that is seeded from this one, such as one for each thread.
    ///
    /// ```
    /// # use ndweave_array::random::Generator;
    /// let mut rng = Generator::new(7);
    /// let (first, second) = (rng.spawn(), rng.spawn());
    /// assert!(first != second && first == Generator::new(7).spawn());
    /// ```
    #[must_use]
    pub fn spawn(&mut self) -> Self {
        let bits = self.scope(|| host_bits(1).ok()?.next());
        Self::new(bits.expect("one counter can always be reserved"))
    }

    /// Runs `body`, in which everything random on this thread draws on this generator. That
    /// includes dropout, the order of an epoch, and MXNet's operators.
    ///
    /// ```
    /// # use ndweave_array::{*, random::Generator};
    /// let (data, batch) = (Array::arange(0, 100, 1, DType::I32)?, Array::empty(&[5], DType::I32)?);
    /// let pick = tensor::shuffler(&data, &batch)?;
    /// let sample = || pick.run_random()?.to_vec::<i32>();
    /// assert_eq!(Generator::new(7).scope(sample)?, Generator::new(7).scope(sample)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scope<R>(&mut self, body: impl FnOnce() -> R) -> R {
        /// Takes the state back from the thread, even if `body` panics.
        struct Restore<'a> {
            generator: &'a mut Generator,
            outer: Option<(u64, u32)>,
        }
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                if let Some(state) = swap_state(self.outer) {
                    self.generator.state = state;
                }
            }
        }
        let _restore = Restore {
            outer: swap_state(Some(self.state)),
            generator: self,
        };
        body()
    }
}

/// Defines a method for each function, with arguments for its example.
macro_rules! methods {
    ($($module:ident::$function:ident$(<$life:lifetime>)?($($parameter:ident: $Type:ty),*), $example:literal;)*) => {
        impl Generator {$(
            #[doc = concat!("As [`random::", stringify!($function), "`](super::", stringify!($function), ").")]
            ///
            /// ```
            /// # use ndweave_array::{*, random::Generator};
            /// let mut rng = Generator::new(7);
            #[doc = concat!("let x = rng.", stringify!($function), "(", $example, ")?;")]
            /// assert_eq!(x.shape(), [3]);
            /// # Ok::<(), Error>(())
            /// ```
            pub fn $function$(<$life>)?(&mut self, $($parameter: $Type),*) -> Result<Array> {
                self.scope(|| $module::$function($($parameter),*))
            }
        )*}
    };
}

methods! {
    continuous::uniform<'a>(low: impl Into<Operand<'a>>, high: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "-1, 1, &[3], DType::F32";
    continuous::normal<'a>(mean: impl Into<Operand<'a>>, deviation: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "0, 0.1, &[3], DType::F32";
    continuous::exponential<'a>(scale: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "2, &[3], DType::F32";
    continuous::gamma<'a>(alpha: impl Into<Operand<'a>>, beta: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "2, 3, &[3], DType::F32";
    discrete::poisson<'a>(mean: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "4, &[3], DType::F32";
    discrete::negative_binomial<'a>(k: impl Into<Operand<'a>>, p: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "3, 0.5, &[3], DType::F32";
    discrete::generalized_negative_binomial<'a>(mean: impl Into<Operand<'a>>, dispersion: impl Into<Operand<'a>>, shape: &[usize], dtype: DType),
        "4, 0.5, &[3], DType::F32";
    discrete::randint(low: i64, high: i64, shape: &[usize], dtype: DType), "1, 7, &[3], DType::U8";
    discrete::multinomial(weights: &Array, count: usize), "&array![0.2, 0.8], 3";
    discrete::permutation(count: usize), "3";
    discrete::shuffle(array: &Array), "&array![10, 20, 30]";
}
