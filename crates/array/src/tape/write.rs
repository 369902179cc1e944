//! Recorded writes. Each gives its view base a new node, whose inputs are the value that was written
//! and the view base's node before.

use ndweave_layout::{Layout, Result};

use super::node::{Edge, NodeOutput, OutputMeta};
use super::{NodeBuilder, is_recording, unrecorded};
use crate::Array;

const VALUE: usize = 0;
const EARLIER: usize = 1;

/// A write to some of a target's elements, as the backward pass has to undo it. Both functions get
/// the gradient of the target after the write, and the saved arrays.
pub(crate) trait Undo: Send + Sync + 'static {
    /// The gradient of the value, in an array of its own.
    fn read(&self, gradient: &Array, saved: &[Array]) -> Result<Array>;

    /// Turns `gradient` into that of the target before the write.
    fn clear(&self, gradient: &Array, saved: &[Array]) -> Result<()>;
}

impl Array {
    /// Comes before every write to an array that a user has seen.
    #[inline(always)]
    pub(crate) fn prepare_to_write(&self) -> Result<()> {
        self.check_writable()?;
        self.preserve_saved_values()
    }

    /// Whether a write to this array goes on the tape, whatever is written.
    #[inline]
    pub(crate) fn records_writes(&self) -> bool {
        is_recording() && self.base_output().is_some()
    }

    /// Whether assigning another view of these very elements is still a write to the tape, as it is
    /// if one of the two is detached.
    pub(crate) fn would_change_history(&self, alias: &Self) -> bool {
        let number = |output_ref: NodeOutput| output_ref.node.number;
        is_recording()
            && self.base_output().map(number) != alias.edge().map(|edge| number(edge.output_ref))
    }

    /// What the view base's next node covers. If it has had no node yet, that is the whole buffer.
    fn meta_after(&self, earlier: Option<&NodeOutput>) -> OutputMeta {
        earlier
            .map(|output_ref| output_ref.meta().clone())
            .unwrap_or_else(|| {
                let dtype = match self.is_of_complex() {
                    true => self.dtype().to_complex(),
                    false => self.dtype(),
                };
                let elements = self.buffer().bytes / dtype.size();
                OutputMeta {
                    layout: Layout::dense([elements][..].into()),
                    dtype,
                    ..self.into()
                }
            })
    }
}

fn inputs(value: &Array, earlier: Option<NodeOutput>) -> smallvec::SmallVec<[Option<Edge>; 2]> {
    [value.edge(), earlier.map(Edge::whole)].into()
}

/// Runs `write`, which assigns `value` to the whole of `target`, as a step of the tape.
pub(crate) fn record_assignment(
    target: &Array,
    value: &Array,
    undo: impl Undo,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let earlier = target.base_output();
    let whole = target.meta_after(earlier.as_ref());
    if target.size() < whole.layout.size() || target.dtype() != whole.dtype {
        return record_update(target, value, &[], undo, write);
    }
    unrecorded(write)?;
    let (view_base, inputs) = (target.view_base(), inputs(value, earlier));
    // A variable that is refilled with constants is that variable still.
    if inputs[VALUE].is_none() && view_base.is_variable() {
        view_base.advance(None);
        return Ok(());
    }
    let mut entry = NodeBuilder::new("assign", inputs, &[]);
    entry.gradient(VALUE, [], |output_grad, []| Ok(output_grad.clone()));
    let node = entry.finish_with([target.into()].into())?;
    view_base.advance(Some(NodeOutput { node, output: 0 }));
    Ok(())
}

/// Runs `write`, which changes elements of `target` by way of `value`, and records it if either is
/// on the tape. The backward pass works in place, so its cost is that of the write.
pub(crate) fn record_update(
    target: &Array,
    value: &Array,
    needed: &[&Array],
    undo: impl Undo,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_recorded = target.size() > 0 && (target.records_writes() || super::watches([value]));
    unrecorded(write)?;
    if !is_recorded {
        return Ok(());
    }
    let (earlier, layout) = (target.base_output(), target.layout().clone());
    let (meta, dtype) = (target.meta_after(earlier.as_ref()), target.dtype());
    let mut entry = NodeBuilder::new("assign", inputs(value, earlier), &[]);
    entry.gradients(needed, move |pass, saved| {
        pass.undo_write((&layout, dtype), [VALUE, EARLIER], &undo, saved)
    });
    let node = entry.finish_with([meta].into())?;
    target
        .view_base()
        .advance(Some(NodeOutput { node, output: 0 }));
    Ok(())
}
