//! Recorded writes. Each gives its family a new node, whose inputs are the value that was written
//! and the family's node before.

use ndweave_layout::{Layout, Result};

use super::node::{Edge, Frame, Port};
use super::{Entry, is_recording, unrecorded};
use crate::Array;

const VALUE: usize = 0;
const EARLIER: usize = 1;

/// A write to some of a target's elements, as the backward pass has to undo it. Both functions get
/// the gradient of the target after the write, and the kept arrays.
pub(crate) trait Undo: Send + Sync + 'static {
    /// The gradient of the value, in an array of its own.
    fn read(&self, gradient: &Array, kept: &[Array]) -> Result<Array>;

    /// Turns `gradient` into that of the target before the write.
    fn clear(&self, gradient: &Array, kept: &[Array]) -> Result<()>;
}

impl Array {
    /// Comes before every write to an array that a user has seen.
    #[inline]
    pub(crate) fn prepare_to_write(&self) -> Result<()> {
        self.check_writable()?;
        self.spare_kept_values()
    }

    /// Whether a write to this array goes on the tape, whatever is written.
    #[inline]
    pub(crate) fn records_writes(&self) -> bool {
        is_recording() && self.family_port().is_some()
    }

    /// Whether assigning another view of these very elements is still a write to the tape, as it is
    /// if one of the two is detached.
    pub(crate) fn would_change_history(&self, alias: &Self) -> bool {
        let number = |port: Port| port.node.number;
        is_recording()
            && self.family_port().map(number) != alias.edge().map(|edge| number(edge.port))
    }

    /// The frame of the family's next node. A family of constants may reach the whole buffer.
    fn frame_after(&self, earlier: Option<&Port>) -> Frame {
        earlier.map(|port| port.frame().clone()).unwrap_or_else(|| {
            let elements = self.buffer().bytes / self.dtype().size();
            Frame {
                layout: Layout::dense([elements][..].into()),
                ..self.into()
            }
        })
    }
}

fn inputs(value: &Array, earlier: Option<Port>) -> smallvec::SmallVec<[Option<Edge>; 2]> {
    [value.edge(), earlier.map(|port| Edge { port, view: None })].into()
}

/// Runs `write`, which assigns `value` to the whole of `target`, as a step of the tape.
pub(crate) fn record_assignment(
    target: &Array,
    value: &Array,
    undo: impl Undo,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let earlier = target.family_port();
    if target.size() < target.frame_after(earlier.as_ref()).layout.size() {
        return record_update(target, value, &[], undo, write);
    }
    unrecorded(write)?;
    let (family, inputs) = (target.family(), inputs(value, earlier));
    // A variable that is refilled with constants is that variable still.
    if inputs[VALUE].is_none() && family.is_variable() {
        family.advance(None);
        return Ok(());
    }
    let mut entry = Entry::new("assign", inputs, &[]);
    entry.gradient(VALUE, [], |seed, []| Ok(seed.clone()));
    let node = entry.finish_with([target.into()].into())?;
    family.advance(Some(Port { node, output: 0 }));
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
    let (earlier, layout) = (target.family_port(), target.layout().clone());
    let frame = target.frame_after(earlier.as_ref());
    let mut entry = Entry::new("assign", inputs(value, earlier), &[]);
    entry.gradients(needed, move |pass, kept| {
        pass.undo_write(&layout, [VALUE, EARLIER], &undo, kept)
    });
    let node = entry.finish_with([frame].into())?;
    target.family().advance(Some(Port { node, output: 0 }));
    Ok(())
}
