//! Starting pending work, and waiting for all of it.

use ndweave_layout::Result;

use crate::runtime;

/// Starts all pending work, without waiting for it.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::ones(&[1000, 1000], DType::F32)?.exp()?;
/// flush(); // `a` is computed while this thread does something else
/// assert!(a.min(..)?.item::<f32>()? > 2.7);
/// # Ok::<(), Error>(())
/// ```
pub fn flush() {
    runtime::flush();
}

/// Waits for all work that has been issued, by any thread.
///
/// The error covers every failure that no call has returned yet, so each is reported once.
///
/// ```
/// # use ndweave_array::*;
/// let (a, index) = (Array::ones(&[3], DType::F32)?, Array::from_slice(&[7], &[1])?);
/// let _ = a.take(&index, 0, IndexMode::Checked)?;
/// assert_eq!(waitall().unwrap_err().kind(), ErrorKind::Index);
/// waitall()?;
/// # Ok::<(), Error>(())
/// ```
pub fn waitall() -> Result<()> {
    runtime::waitall()
}
