//! The values that gradients need, and how they survive a write.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ndweave_layout::{DType, Layout, Result};
use smallvec::SmallVec;

use super::lineage::Family;
use super::node::{Edge, lock};
use super::{Node, TracedCall, unrecorded};
use crate::Array;
use crate::array::Lineage;
use crate::runtime::Attachment;

/// What a kept array was, for a backward pass that is itself recorded.
#[derive(Clone)]
pub(crate) enum Role {
    Constant,
    Input(Edge),
    Output(usize),
}

#[derive(Clone)]
pub(crate) struct Kept {
    /// It has no lineage, or a node that keeps its own output would keep itself alive.
    pub values: Array,
    pub role: Role,
}

impl Kept {
    pub fn new(array: &Array, role: Role) -> Result<Self> {
        // Nothing announces a write to exposed memory, and a copy of a sparse array is free.
        let values = match array.buffer().is_exposed() || array.is_sparse() {
            true => array.copy_unrecorded()?,
            false => array.with_lineage(array.lineage().off_tape()),
        };
        Ok(Self { values, role })
    }
}

#[derive(Default)]
struct Claims {
    /// The nodes that keep views of the buffer.
    keepers: SmallVec<[Weak<Node>; 2]>,
    family: Option<Arc<Family>>,
    number: Option<u64>,
    /// The call that gave a constant its present values.
    call: Option<Arc<TracedCall>>,
}

/// What the tape has to do with one buffer.
#[derive(Default)]
pub(crate) struct Taped(Mutex<Claims>);

impl Taped {
    pub(crate) fn add_keeper(&self, node: &Arc<Node>) {
        let keepers = &mut lock(&self.0).keepers;
        if keepers
            .last()
            .is_some_and(|last| last.as_ptr() == Arc::as_ptr(node))
        {
            return;
        }
        // A buffer that is never written would otherwise list every node that ever kept it.
        if keepers.len() == keepers.capacity() {
            keepers.retain(|keeper| keeper.strong_count() > 0);
            keepers.reserve(keepers.len());
        }
        keepers.push(Arc::downgrade(node));
    }

    /// A number that tells the buffer from every other, even one that later has its address, and
    /// the call that made its values.
    pub(crate) fn provenance(&self) -> (u64, Option<Arc<TracedCall>>) {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let claims = &mut *lock(&self.0);
        let number = claims
            .number
            .get_or_insert_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
        (*number, claims.call.clone())
    }

    pub(crate) fn set_call(&self, call: Option<Arc<TracedCall>>) {
        // Bound to a name, so that it is dropped after the lock is released.
        let _earlier = std::mem::replace(&mut lock(&self.0).call, call);
    }

    pub(crate) fn family(&self) -> Option<Arc<Family>> {
        lock(&self.0).family.clone()
    }

    pub(crate) fn found_family(&self) -> Arc<Family> {
        lock(&self.0).family.get_or_insert_default().clone()
    }
}

impl Attachment for Taped {
    /// A worker may be the last to let go of the buffer
    /// itself, and must not be the one to drop a tape, which can own Python objects.
    fn on_last_handle(&self) {
        let _history = {
            let claims = &mut *lock(&self.0);
            (claims.family.take(), claims.call.take())
        };
    }
}

impl Array {
    /// Comes before every write. The tape takes its own copy of what it keeps of the buffer.
    #[inline]
    pub(crate) fn spare_kept_values(&self) -> Result<()> {
        self.buffer()
            .attachment::<Taped>()
            .map_or(Ok(()), |taped| self.copy_kept_values(taped))
    }

    fn copy_kept_values(&self, taped: &Taped) -> Result<()> {
        // The call that made the values is about to be out of date.
        let (keepers, _call) = {
            let claims = &mut *lock(&taped.0);
            let call = claims.call.take_if(|_| self.size() > 0);
            (std::mem::take(&mut claims.keepers), call)
        };
        let nodes: Vec<_> = keepers.iter().filter_map(Weak::upgrade).collect();
        let mut views = Vec::new();
        for node in &nodes {
            node.with_body(|body| {
                let kept = body.as_ref()?.kept.iter().enumerate();
                let here = kept.filter(|(_, kept)| kept.values.shares_buffer(self));
                views.extend(here.map(|(at, kept)| (node, at, kept.values.clone())));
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
                let copy = copy.with_lineage(Lineage::absent());
                node.with_body(|body| {
                    Some(std::mem::replace(
                        &mut body.as_mut()?.kept[*at].values,
                        copy,
                    ))
                });
            }
            Ok(())
        });
        // The write is then refused, and the next one has to try again.
        outcome.inspect_err(|_| lock(&taped.0).keepers.extend(keepers))
    }
}
