//! Which node an array's values come from.
//!
//! An array and its views form a family, so that a recorded write through one is seen by all. A
//! recorded result, a variable and a detached array each found a family. All other arrays of a
//! buffer share one, which the first recorded write founds.

use std::sync::{Arc, Mutex};

use ndweave_layout::{DType, Layout, Result, Shape};

use super::bounds::ViewBounds;
use super::node::{Edge, Port, lock};
use super::{Node, Taped, Variable};
use crate::Array;
use crate::array::{Lineage, SharedHistory};

#[derive(Default)]
struct History {
    /// The last recorded call that made or wrote the family's elements.
    latest: Option<Port>,
    variable: Option<Arc<Node>>,
    /// Absent until `tensor::view` or `tensor::offset` is given a member of the family.
    view_bounds: Option<Box<ViewBounds>>,
}

#[derive(Default)]
pub(crate) struct Family(Mutex<History>);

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

#[inline]
fn concrete(history: &SharedHistory) -> &Family {
    (history.downcast_ref()).expect("only the tape gives arrays a history")
}

impl Lineage {
    fn founding(latest: Option<Port>) -> Self {
        Self::owning(Arc::new(Family(Mutex::new(History {
            latest,
            ..History::default()
        }))))
    }

    /// For an array with a history of its own, which starts out as a constant.
    pub fn detached() -> Self {
        Self::founding(None)
    }
}

/// Makes a view of a variable pass gradients to it, even if the view was taken without recording.
#[inline]
pub fn follow_variable(array: &mut Array) {
    if let (Some(history), 1..) = array.lineage().history()
        && concrete(history).is_variable()
    {
        array.set_lineage(Lineage::inheriting(history.clone()));
    }
}

/// A vector of all the elements in the buffer that an array is a view of. It is a constant.
pub fn whole_buffer(array: &Array) -> Result<Array> {
    array.check_usable("")?;
    let length = array.buffer().bytes / array.dtype().size();
    let layout = Layout::dense(Shape::from_slice(&[length]));
    Ok(array.alias(layout, array.dtype(), Lineage::detached()))
}

impl Array {
    /// A view of the same elements that counts as a constant.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let x = Array::full(&[1], 3, DType::F32)?;
    /// x.attach_grad()?;
    /// autograd::record(|| Ok::<_, Error>(&x * x.detach() + x.stop_gradient()?))?.backward()?;
    /// assert_eq!(x.grad().unwrap().item::<f32>()?, 3.);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn detach(&self) -> Self {
        self.with_lineage(Lineage::detached())
    }

    /// As [`Array::view`], in any dtype. No gradient passes from one dtype to another.
    pub(crate) fn view_as(&self, layout: Layout, dtype: DType) -> Self {
        match dtype == self.dtype() {
            true => self.view(layout),
            false => self.alias(layout, dtype, Lineage::detached()),
        }
    }

    pub(crate) fn descend_from(&mut self, port: Port) {
        self.set_lineage(Lineage::founding(Some(port)));
    }

    /// Runs `action` on the array's family, if it has one, and the time from which it sees it.
    #[inline]
    fn with_family<R>(&self, action: impl FnOnce(&Family, u64) -> Option<R>) -> Option<R> {
        match self.lineage().history() {
            (Some(history), since) => action(concrete(history), since),
            (None, since) => action(&*self.buffer().attachment::<Taped>()?.family()?, since),
        }
    }

    pub(crate) fn family(&self) -> Arc<Family> {
        let of_buffer = || self.buffer().attach::<Taped>().found_family();
        let own = self.lineage().history().0.cloned();
        (own.and_then(|it| it.downcast().ok())).unwrap_or_else(of_buffer)
    }

    /// The node of the family's present values, whether or not this view sees it.
    pub(crate) fn family_port(&self) -> Option<Port> {
        self.with_family(|family, _| family.port(0))
    }

    /// Where the array's values come from, unless they are constants.
    #[inline]
    pub(crate) fn edge(&self) -> Option<Edge> {
        let port = self.with_family(Family::port)?;
        let view = (port.frame().layout != *self.layout()).then(|| Box::new(self.layout().clone()));
        Some(Edge { port, view })
    }

    /// The layout that a movable view of this array must stay within to pass gradients on. There is
    /// none if the family is the buffer's own, since its nodes cover the whole buffer.
    pub(crate) fn view_bounds(&self) -> Option<Arc<Layout>> {
        let history = lock(&concrete(self.lineage().history().0?).0);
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
    pub(crate) fn has_freed_tape(&self) -> bool {
        self.with_family(|family, _| lock(&family.0).latest.clone())
            .is_some_and(|port| port.node.is_freed())
    }

    /// Makes the array a variable, and forgets how it was computed.
    pub(crate) fn become_variable(&self, variable: Variable) {
        let node = Node::for_variable(self, variable);
        let own = self.lineage().own.get_or_init(|| Arc::<Family>::default());
        let mut history = lock(&concrete(own).0);
        let earlier = (history.latest.take(), history.variable.replace(node));
        // Dropping a node can take other locks, so this one is released first.
        drop(history);
        drop(earlier);
    }

    /// The node of this array as a variable. Its views have none.
    pub(crate) fn variable_node(&self) -> Option<Arc<Node>> {
        lock(&concrete(self.lineage().own.get()?).0)
            .variable
            .clone()
    }
}
