//! Which node an array's values come from.
//!
//! An array and its views form a family, so that a recorded write through one is seen by all. A
//! recorded result, a variable and a detached array each found a family. All other arrays of a
//! buffer share one, which the first recorded write founds.

use std::sync::{Arc, Mutex, OnceLock};

use ndweave_layout::Layout;

use super::Taped;
use super::bounds::ViewBounds;
use super::node::{Edge, Port, lock, now};
use super::{Node, Variable, is_recording};
use crate::Array;
use crate::ops::ufunc::is_mxnet_dialect;

#[derive(Default)]
struct History {
    /// The last recorded call that made or wrote the family's elements.
    latest: Option<Port>,
    variable: Option<Arc<Node>>,
    /// Absent until `tensor::view` or `tensor::offset` is given a member of the family.
    view_bounds: Option<Box<ViewBounds>>,
}

#[derive(Default)]
pub(super) struct Family(Mutex<History>);

impl Family {
    /// The node of the present values. A view that was made without recording, at the time `since`,
    /// is a constant until a write is recorded. So is an array whose tape has been freed.
    pub fn port(&self, since: u64) -> Option<Port> {
        let history = lock(&self.0);
        match history.latest.as_ref().filter(|port| !port.node.is_freed()) {
            Some(port) => (port.node.number >= since).then(|| port.clone()),
            None => {
                let variable = history.variable.as_ref();
                let node = variable.filter(|node| node.carries && since == 0)?.clone();
                Some(Port { node, output: 0 })
            }
        }
    }

    pub fn is_variable(&self) -> bool {
        lock(&self.0).variable.is_some()
    }

    pub fn advance(&self, latest: Option<Port>) {
        // Bound to a name, so that it is dropped after the lock is released.
        let _earlier = std::mem::replace(&mut lock(&self.0).latest, latest);
    }
}

/// An array's place on the tape.
#[derive(Default)]
pub(crate) struct Lineage {
    /// The family that this very array founded.
    own: OnceLock<Arc<Family>>,
    inherited: Option<Arc<Family>>,
    /// See [`Family::port`].
    since: u64,
    /// For a view that was taken while recording, where the array that it was taken from lies.
    base: Option<Arc<Layout>>,
}

impl Lineage {
    fn founding(latest: Option<Port>) -> Self {
        let history = History {
            latest,
            ..History::default()
        };
        Self {
            own: Arc::new(Family(Mutex::new(history))).into(),
            ..Self::default()
        }
    }

    /// For an array with a history of its own, which starts out as a constant.
    pub fn detached() -> Self {
        Self::founding(None)
    }

    /// For an array that takes part in no recording.
    pub(super) fn absent() -> Self {
        Self {
            since: u64::MAX,
            ..Self::default()
        }
    }

    /// As [`Lineage::absent`], for the same view. A recorded graph still finds its base.
    pub(super) fn off_tape(&self) -> Self {
        Self {
            base: self.base.clone(),
            ..Self::absent()
        }
    }

    /// Whether it is that of a new array.
    #[inline]
    pub fn is_blank(&self) -> bool {
        matches!(self.family(), (None, 0))
    }

    #[inline]
    fn family(&self) -> (Option<&Arc<Family>>, u64) {
        self.own
            .get()
            .map_or((self.inherited.as_ref(), self.since), |own| (Some(own), 0))
    }

    /// For the same view in another place.
    pub fn of_moved(&self) -> Self {
        let (family, since) = self.family();
        Self {
            inherited: family.cloned(),
            since,
            ..Self::default()
        }
    }

    /// For a view of an array that has this lineage and `layout`.
    #[inline]
    pub fn of_view(&self, layout: &Layout) -> Self {
        let (family, since) = self.family();
        let (since, base) = match is_recording() {
            true => (since, Some(self.base_or(layout))),
            false => (now(), None),
        };
        Self {
            own: OnceLock::new(),
            inherited: family.cloned(),
            since,
            base,
        }
    }

    #[inline(never)]
    fn base_or(&self, layout: &Layout) -> Arc<Layout> {
        (self.base.clone()).unwrap_or_else(|| Arc::new(layout.clone()))
    }

    pub(super) fn base(&self) -> Option<&Arc<Layout>> {
        self.base.as_ref()
    }
}

/// Readies an array for `np` to hand out. A view of a variable is differentiated even if it was made
/// without recording, except in MXNet's dialect, where that is a constant.
#[inline]
pub fn np_view(array: &mut Array) {
    if let (Some(family), 1..) = array.lineage().family()
        && !is_mxnet_dialect()
        && family.is_variable()
    {
        let inherited = Some(family.clone());
        array.set_lineage(Lineage {
            inherited,
            ..Lineage::default()
        });
    }
}

impl Array {
    pub(super) fn descend_from(&mut self, port: Port) {
        self.set_lineage(Lineage::founding(Some(port)));
    }

    /// Runs `action` on the array's family, if it has one, and the time from which it sees it.
    #[inline]
    fn with_family<R>(&self, action: impl FnOnce(&Family, u64) -> Option<R>) -> Option<R> {
        match self.lineage().family() {
            (Some(family), since) => action(family, since),
            (None, since) => action(&*self.buffer().attachment::<Taped>()?.family()?, since),
        }
    }

    pub(super) fn family(&self) -> Arc<Family> {
        let of_buffer = || self.buffer().attach::<Taped>().found_family();
        self.lineage().family().0.cloned().unwrap_or_else(of_buffer)
    }

    /// The node of the family's present values, whether or not this view sees it.
    pub(super) fn family_port(&self) -> Option<Port> {
        self.with_family(|family, _| family.port(0))
    }

    /// Where the array's values come from, unless they are constants.
    #[inline]
    pub(super) fn edge(&self) -> Option<Edge> {
        let port = self.with_family(Family::port)?;
        let view = (port.frame().layout != *self.layout()).then(|| Box::new(self.layout().clone()));
        Some(Edge { port, view })
    }

    /// The layout that a movable view of this array must stay within to pass gradients on. There is
    /// none if the family is the buffer's own, since its nodes cover the whole buffer.
    pub(crate) fn view_bounds(&self) -> Option<Arc<Layout>> {
        let history = lock(&self.lineage().family().0?.0);
        let inherited = history.view_bounds.as_ref().and_then(|all| all.get(self));
        Some(inherited.unwrap_or_else(|| Arc::new(self.layout().clone())))
    }

    /// Notes the [bounds](Array::view_bounds) of a view that has just been made.
    pub(crate) fn set_view_bounds(&self, bounds: Arc<Layout>) {
        let family = self.family();
        let mut history = lock(&family.0);
        let all = history.view_bounds.get_or_insert_default();
        all.insert(self, bounds);
    }

    /// Whether the array was on a tape that a backward pass has freed.
    pub(super) fn has_freed_tape(&self) -> bool {
        self.with_family(|family, _| lock(&family.0).latest.clone())
            .is_some_and(|port| port.node.is_freed())
    }

    /// Makes the array a variable, and forgets how it was computed.
    pub(crate) fn become_variable(&self, variable: Variable) {
        let node = Node::for_variable(self, variable);
        let mut history = lock(&self.lineage().own.get_or_init(Arc::default).0);
        let earlier = (history.latest.take(), history.variable.replace(node));
        // Dropping a node can take other locks, so this one is released first.
        drop(history);
        drop(earlier);
    }

    /// The node of this array as a variable. Its views have none.
    pub(crate) fn variable_node(&self) -> Option<Arc<Node>> {
        lock(&self.lineage().own.get()?.0).variable.clone()
    }
}
