//! What a call does besides computing its results, as its definition declares.

use super::Given;

/// When an operator draws random numbers.
pub(super) type Draws = dyn Fn(Given<'_>, bool) -> bool + Send + Sync;

/// Whoever would run a call twice, or ahead of time, has to respect these.
#[derive(Default)]
pub(super) struct Effects {
    /// Given the attributes and whether it is training. `None` for never.
    pub draws: Option<Box<Draws>>,
    pub changes_inputs: bool,
    /// Whether its second input is a label, which only its gradient reads.
    pub is_loss: bool,
}
