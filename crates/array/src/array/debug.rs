//! Describing an array without its values, as error messages do.

use std::fmt;

use ndweave_layout::Tuple;

use super::Array;

/// Shows the shape, dtype and device, and does not wait.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.check_exists("") {
            Ok(()) if self.is_sparse() => {
                let (storage, shape) = (self.storage(), Tuple(self.shape()));
                write!(
                    f,
                    "<Array {storage} {shape} {} @{}>",
                    self.dtype(),
                    self.device()
                )
            }
            Ok(()) => write!(
                f,
                "<Array {} {} @{}>",
                Tuple(self.shape()),
                self.dtype(),
                self.device()
            ),
            Err(error) => write!(f, "<Array: {error}>"),
        }
    }
}
