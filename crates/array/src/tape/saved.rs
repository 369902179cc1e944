//! Saved arrays: the values that gradient rules need, and how they survive a write.
//!
//! Saving an array copies nothing. Its buffer only notes which nodes have saved a view of it, and a later
//! write to the buffer first gives those nodes copies.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ndweave_layout::{DType, Layout, Result};
use smallvec::SmallVec;

use super::node::{Edge, lock};
use super::view_base::ViewBase;
use super::{Node, TracedCall, unrecorded};
use crate::Array;
use crate::array::AutogradMeta;
use crate::runtime::{Attachment, SavedMark};

/// What a saved array was, for a backward pass that is itself recorded.
#[derive(Clone)]
pub(crate) enum SavedAs {
    Constant,
    Input(Edge),
    Output(usize),
}

#[derive(Clone)]
pub(crate) struct SavedArray {
    /// It comes first, so that the handle is the last to let go of the buffer.
    mark: Option<SavedMark>,
    /// It has no autograd metadata, or a node that saves its own output would keep itself alive.
    pub values: Array,
    pub role: SavedAs,
}

impl SavedArray {
    pub fn new(array: &Array, role: SavedAs) -> Result<Self> {
        // Nothing announces a write to exposed memory, and a copy of a sparse array is free.
        let values = match array.buffer().is_exposed() || array.is_sparse() {
            true => array.copy_unrecorded()?,
            false => array.with_autograd_meta(array.autograd_meta().off_tape()),
        };
        let mark = SavedMark::new(values.buffer());
        Ok(Self { mark, values, role })
    }
}

#[derive(Default)]
struct BufferHistory {
    /// The nodes that have saved views of the buffer.
    savers: SmallVec<[Weak<Node>; 2]>,
    view_base: Option<Arc<ViewBase>>,
    /// Names the present contents, once a graph has asked. A write clears it.
    number: Option<u64>,
    /// The call that gave a constant its present values.
    call: Option<Arc<TracedCall>>,
}

/// What the tape attaches to a buffer.
#[derive(Default)]
pub(crate) struct TapeState(Mutex<BufferHistory>);

impl TapeState {
    pub(crate) fn add_saver(&self, node: &Arc<Node>) {
        let savers = &mut lock(&self.0).savers;
        if savers
            .last()
            .is_some_and(|last| last.as_ptr() == Arc::as_ptr(node))
        {
            return;
        }
        // A buffer that is never written would otherwise list every node that ever saved it.
        if savers.len() == savers.capacity() {
            savers.retain(|saver| saver.strong_count() > 0);
            savers.reserve(savers.len());
        }
        savers.push(Arc::downgrade(node));
    }

    /// A number that tells the buffer's present contents from any others, and the call that made them.
    pub(crate) fn provenance(&self) -> (u64, Option<Arc<TracedCall>>) {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let history = &mut *lock(&self.0);
        let number = history
            .number
            .get_or_insert_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
        (*number, history.call.clone())
    }

    /// The contents are about to change, so a graph must take them for other values.
    pub(crate) fn forget_contents(&self) {
        let _call = {
            let history = &mut *lock(&self.0);
            history.number = None;
            history.call.take()
        };
    }

    pub(crate) fn set_call(&self, call: Option<Arc<TracedCall>>) {
        // Bound to a name, so that it is dropped after the lock is released.
        let _earlier = std::mem::replace(&mut lock(&self.0).call, call);
    }

    pub(crate) fn view_base(&self) -> Option<Arc<ViewBase>> {
        lock(&self.0).view_base.clone()
    }

    pub(crate) fn view_base_or_new(&self) -> Arc<ViewBase> {
        lock(&self.0).view_base.get_or_insert_default().clone()
    }
}

impl Attachment for TapeState {
    /// A worker may be the last to let go of the buffer itself, and must not be the one to drop a
    /// tape, which can own Python objects.
    fn on_last_handle(&self) {
        let _history = {
            let history = &mut *lock(&self.0);
            (history.view_base.take(), history.call.take())
        };
    }
}

impl Array {
    /// Comes before every write. The tape takes its own copy of what it has saved from the buffer.
    #[inline(always)]
    pub(crate) fn preserve_saved_values(&self) -> Result<()> {
        self.buffer()
            .attachment::<TapeState>()
            .map_or(Ok(()), |state| self.copy_saved_values(state))
    }

    fn copy_saved_values(&self, state: &TapeState) -> Result<()> {
        if self.size() > 0 {
            state.forget_contents();
        }
        let savers = std::mem::take(&mut lock(&state.0).savers);
        let nodes: Vec<_> = savers.iter().filter_map(Weak::upgrade).collect();
        let mut views = Vec::new();
        for node in &nodes {
            node.with_body(|body| {
                let saved = body.as_ref()?.saved.iter().enumerate();
                let here = saved.filter(|(_, saved)| saved.values.shares_buffer(self));
                views.extend(here.map(|(at, saved)| (node, at, saved.values.clone())));
                Some(())
            });
        }
        // Views may overlap, so beyond this size one copy of the whole buffer serves them all.
        let bytes = self.buffer().bytes;
        let is_much = views.iter().fold(0usize, |total, (.., view)| {
            total.saturating_add(view.nbytes())
        }) > bytes;
        let outcome = unrecorded(|| {
            let whole = self.view_as(Layout::dense([bytes][..].into()), DType::U8);
            let whole = is_much.then(|| whole.copy_unrecorded()).transpose()?;
            for (node, at, view) in &views {
                let copy = match &whole {
                    Some(whole) => whole.view_as(view.layout().clone(), view.dtype()),
                    None => view.copy_unrecorded()?,
                };
                let copy = copy.with_autograd_meta(AutogradMeta::absent());
                node.with_body(|body| {
                    let saved = &mut body.as_mut()?.saved[*at];
                    saved.mark = None;
                    Some(std::mem::replace(&mut saved.values, copy))
                });
            }
            Ok(())
        });
        // The write is then refused, and the next one has to try again.
        outcome.inspect_err(|_| lock(&state.0).savers.extend(savers))
    }
}
