//! Reading a call's result before the call has let go of its operands.

use ndweave_layout::{Result, Scalar};
use smallvec::SmallVec;

use super::{Access, issue};
use crate::{Array, host};

/// The value of a call's `result`, which has one element. The call's `operands` are not stored for
/// its sake, since they may be temporaries that only the call holds.
#[inline]
pub fn peek(result: &Array, operands: &[&Array]) -> Result<Scalar> {
    if !operands.is_empty() {
        issue(|runtime| {
            let read = [(result.buffer(), Access::Read)];
            let wanted = runtime.window.conflicts(read.into_iter());
            if wanted != 0 {
                let operands: SmallVec<[_; 4]> = operands.iter().map(|it| it.buffer()).collect();
                runtime.awaiting(|runtime| {
                    let launcher = &mut runtime.launcher;
                    (runtime.window).close_beside(wanted, &[], &operands, launcher, "read");
                });
            }
            Ok(())
        })?;
    }
    host::scalar(result)
}
