//! Memory that ndweave shares with other libraries, in either direction.
//!
//! Such memory is *exposed*: other code may read and write it between any two calls. So work on it
//! finishes within the call that issues it, and the tape keeps copies in place of views of it.

mod borrowed;
pub mod dlpack;
mod export;
mod import;
mod owned;
mod raw;

pub use borrowed::SliceGuard;
pub use export::Export;
pub use import::Region;
pub(crate) use owned::check_bools;
pub use owned::{elements_mut, from_vec};

use crate::Array;
pub use crate::runtime::Ownership;

/// When an exchange makes a copy: the Array API's `copy` argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copying {
    /// What cannot be shared is an error.
    Never,
    /// Only what cannot be shared.
    IfNeeded,
    /// The result has memory of its own.
    Always,
}

impl From<Option<bool>> for Copying {
    fn from(copy: Option<bool>) -> Self {
        match copy {
            Some(false) => Self::Never,
            None => Self::IfNeeded,
            Some(true) => Self::Always,
        }
    }
}

/// Whether the array can be written: it repeats no elements, and neither it nor its memory is
/// read-only.
pub fn is_writable(array: &Array) -> bool {
    !array.is_read_only() && !array.buffer().is_read_only() && !array.layout().repeats_elements()
}
