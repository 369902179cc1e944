//! Two of MXNet's notions that the Rust API has as methods of `Array`: the none array, and the flag
//! that says a gradient is fresh.
//!
//! A method must be in its type's crate, or they would be in `mxnet`. No other module uses them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use ndweave_layout::{Result, error};

use crate::Array;
use crate::array::Contents;
use crate::autograd::not_a_variable;
use crate::tape::Variable;

static NONE: LazyLock<Arc<Contents>> = LazyLock::new(|| {
    let error = error!(Value, "an operand is the none array, which has no data");
    Arc::new(Contents::Error(error))
});

/// The version of a variable's gradient from which on it counts as fresh.
struct FreshFrom(AtomicU64);

fn fresh_from(variable: &Variable) -> Option<&AtomicU64> {
    let extension = (variable.extension).get_or_init(|| Box::new(FreshFrom(1.into())));
    extension.downcast_ref().map(|FreshFrom(version)| version)
}

impl Array {
    /// The placeholder that MXNet calls a none array. It has no data, and operators refuse it.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert!(Array::none().is_none() && Array::none().exp().is_err());
    /// ```
    pub fn none() -> Self {
        Self::without_data(NONE.clone())
    }

    /// Whether this is [`Array::none`].
    pub fn is_none(&self) -> bool {
        self.contents().is_some_and(|it| std::ptr::eq(it, &**NONE))
    }

    /// Whether a backward pass has written this variable's gradient since the flag was cleared.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let x = Array::ones(&[1], DType::F32)?;
    /// x.attach_grad()?;
    /// assert!(!x.has_fresh_grad());
    /// autograd::record(|| &x * 3).backward()?;
    /// assert!(x.has_fresh_grad());
    /// x.set_fresh_grad(false)?;
    /// assert!(!x.has_fresh_grad());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn has_fresh_grad(&self) -> bool {
        let is_fresh = |variable: &Variable| {
            let version = variable.version.load(Ordering::Relaxed);
            Some(version >= fresh_from(variable)?.load(Ordering::Relaxed))
        };
        (self.variable_node()).and_then(|node| is_fresh(node.variable()?)) == Some(true)
    }

    /// Sets the flag that [`Array::has_fresh_grad`] reads.
    pub fn set_fresh_grad(&self, is_fresh: bool) -> Result<()> {
        let set = |variable: &Variable| {
            let version = variable.version.load(Ordering::Relaxed);
            fresh_from(variable)?.store(version + u64::from(!is_fresh), Ordering::Relaxed);
            Some(())
        };
        let outcome = self.variable_node().and_then(|node| set(node.variable()?));
        outcome.ok_or_else(|| not_a_variable(self).named("set_fresh_grad"))
    }
}

/// The none array.
impl Default for Array {
    fn default() -> Self {
        Self::none()
    }
}
