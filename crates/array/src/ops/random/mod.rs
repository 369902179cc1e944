//! Random arrays, on the current device.
//!
//! The functions here draw on one generator that all threads share. A [`Generator`] has the same
//! functions as methods, with a state of its own.
//!
//! The algorithm is Philox, which computes its bits from a counter. Each call reserves one counter
//! for each element, so a seed gives the same numbers however the work is fused or shared out.
//!
//! A parameter is a number, or an array that broadcasts to the shape. A bad one is not refused by
//! the call: as with any failure that may depend on data, reading the result returns the error.
//!
//! ```
//! # use ndweave_array::*;
//! let draw = || random::uniform(0, 1, &[5], DType::F32)?.to_vec::<f32>();
//! random::seed(7);
//! let (first, second) = (draw()?, draw()?);
//! random::seed(7);
//! assert!(draw()? == first && first != second);
//! # Ok::<(), Error>(())
//! ```

mod continuous;
mod discrete;
mod generator;
mod sampling;
mod state;

pub use continuous::{exponential, gamma, normal, uniform};
pub use discrete::{
    generalized_negative_binomial, multinomial, negative_binomial, permutation, poisson, randint,
    shuffle,
};
pub use generator::Generator;
pub(crate) use state::host_bits;
pub use state::{seed, state_for, swap_state};
