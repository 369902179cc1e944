//! Hooks: actions that run when a backward pass reaches a recorded call.

use std::sync::Arc;

use ndweave_layout::Result;

use super::node::GradientRule;
use crate::Array;

/// Has each backward pass run `action` once it has differentiated the call that computed `output`.
/// That call has just been recorded. If it was not, or leads to no variable, this does nothing.
pub fn on_backward(output: &Array, action: impl Fn() -> Result<()> + Send + Sync + 'static) {
    let Some(edge) = output
        .edge()
        .filter(|edge| edge.output_ref.node.requires_grad)
    else {
        return;
    };
    edge.output_ref.node.with_body(|body| {
        // Only a backward pass shares the plan, and none can have reached so new a call.
        Arc::get_mut(&mut body.as_mut()?.info)?
            .rules
            .push(GradientRule {
                saved: 0..0,
                backward: Box::new(move |_, _| action()),
            });
        Some(())
    });
}
