//! What a call does besides computing its results, as its definition declares.

use super::Given;

/// Decides whether a call draws random numbers.
pub(super) type Draws = dyn Fn(Given<'_>, bool) -> bool + Send + Sync;

/// An executor reads these before it runs a call a second time, and constant folding before it runs
/// one ahead of time.
#[derive(Default)]
pub(super) struct Effects {
    /// Says from the attributes and the training mode whether a call is random. `None` if none is.
    pub draws: Option<Box<Draws>>,
    pub changes_inputs: bool,
    /// Whether its second input is a label, which only its gradient reads.
    pub is_loss: bool,
}
