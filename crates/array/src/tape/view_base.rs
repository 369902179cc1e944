//! Which node of the tape an array's values come from.
//!
//! An array and its views share one [`ViewBase`], so that a recorded write through any of them is seen
//! by all. A recorded result, a variable and a detached array each start a view base of their own. All
//! other arrays over a buffer share the buffer's, which the first recorded write creates.

use std::sync::{Arc, Mutex};

use ndweave_layout::{DType, Layout, Result, Shape};

use super::bounds::ViewBounds;
use super::node::{Edge, NodeOutput, lock};
use super::{Node, TapeState, Variable};
use crate::Array;
use crate::array::{AutogradMeta, SharedHistory};

#[derive(Default)]
struct History {
    /// The last recorded call that made or wrote the view base's elements.
    latest: Option<NodeOutput>,
    variable: Option<Arc<Node>>,
    /// Absent until `tensor::view` or `tensor::offset` is given one of its arrays.
    view_bounds: Option<Box<ViewBounds>>,
}

/// The history that an array shares with its views.
#[derive(Default)]
pub(crate) struct ViewBase(Mutex<History>);

impl ViewBase {
    /// The node of the present values. A view that was made without recording, at the time `since`,
    /// is a constant until a write is recorded. So is an array whose tape has been freed.
    pub fn output_ref(&self, since: u64) -> Option<NodeOutput> {
        let history = lock(&self.0);
        match history
            .latest
            .as_ref()
            .filter(|output_ref| !output_ref.node.is_freed())
        {
            Some(output_ref) => (output_ref.node.number >= since).then(|| output_ref.clone()),
            None => {
                let variable = history.variable.as_ref();
                let node = variable
                    .filter(|node| node.requires_grad && since == 0)?
                    .clone();
                Some(NodeOutput { node, output: 0 })
            }
        }
    }

    pub fn is_variable(&self) -> bool {
        lock(&self.0).variable.is_some()
    }

    /// Makes this the node of the present values, after a recorded write.
    pub fn advance(&self, latest: Option<NodeOutput>) {
        // Bound to a name, so that it is dropped after the lock is released.
        let _earlier = std::mem::replace(&mut lock(&self.0).latest, latest);
    }
}

#[inline]
fn concrete(history: &SharedHistory) -> &ViewBase {
    (history.downcast_ref()).expect("only the tape gives arrays a history")
}

impl AutogradMeta {
    fn new_base(latest: Option<NodeOutput>) -> Self {
        Self::owning(Arc::new(ViewBase(Mutex::new(History {
            latest,
            ..History::default()
        }))))
    }

    /// For an array with a history of its own, which starts out as a constant.
    pub fn detached() -> Self {
        Self::new_base(None)
    }
}

/// Makes a view of a variable pass gradients to it, even if the view was taken without recording.
#[inline]
pub fn follow_variable(array: &mut Array) {
    if let (Some(history), 1..) = array.autograd_meta().history()
        && concrete(history).is_variable()
    {
        array.set_autograd_meta(AutogradMeta::inheriting(history));
    }
}

/// A vector of all the elements in the buffer that an array is a view of. It is a constant.
pub fn whole_buffer(array: &Array) -> Result<Array> {
    array.check_usable("")?;
    let length = array.buffer().bytes / array.dtype().size();
    let layout = Layout::dense(Shape::from_slice(&[length]));
    Ok(array.alias(layout, array.dtype(), AutogradMeta::detached()))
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
        self.with_autograd_meta(AutogradMeta::detached())
    }

    /// As [`Array::view`], in any dtype. No gradient passes from one dtype to another.
    pub(crate) fn view_as(&self, layout: Layout, dtype: DType) -> Self {
        match dtype == self.dtype() {
            true => self.view(layout),
            false => self.alias(layout, dtype, AutogradMeta::detached()),
        }
    }

    pub(crate) fn set_output_of(&mut self, output_ref: NodeOutput) {
        self.set_autograd_meta(AutogradMeta::new_base(Some(output_ref)));
    }

    /// Runs `action` on the array's view base, if it has one, and the time from which it sees it.
    #[inline]
    fn with_view_base<R>(&self, action: impl FnOnce(&ViewBase, u64) -> Option<R>) -> Option<R> {
        match self.autograd_meta().history() {
            (Some(history), since) => action(concrete(history), since),
            (None, since) => action(
                &*self.buffer().attachment::<TapeState>()?.view_base()?,
                since,
            ),
        }
    }

    pub(crate) fn view_base(&self) -> Arc<ViewBase> {
        let of_buffer = || self.buffer().attach::<TapeState>().view_base_or_new();
        let own = self.autograd_meta().history().0.cloned();
        (own.and_then(|it| it.downcast().ok())).unwrap_or_else(of_buffer)
    }

    /// The node of the view base's present values, whether or not this view sees it.
    pub(crate) fn base_output(&self) -> Option<NodeOutput> {
        self.with_view_base(|view_base, _| view_base.output_ref(0))
    }

    /// Where the array's values come from, unless they are constants.
    #[inline]
    pub(crate) fn edge(&self) -> Option<Edge> {
        Some(Edge::of(self, self.with_view_base(ViewBase::output_ref)?))
    }

    /// The layout that a movable view of this array must stay within to pass gradients on. There is
    /// none if the view base is the buffer's own, since its nodes cover the whole buffer.
    pub(crate) fn view_bounds(&self) -> Option<Arc<Layout>> {
        let history = lock(&concrete(self.autograd_meta().history().0?).0);
        let inherited = history.view_bounds.as_ref().and_then(|all| all.get(self));
        Some(inherited.unwrap_or_else(|| Arc::new(self.layout().clone())))
    }

    /// Notes the [bounds](Array::view_bounds) of a view that has just been made.
    pub(crate) fn set_view_bounds(&self, bounds: Arc<Layout>) {
        let view_base = self.view_base();
        let mut history = lock(&view_base.0);
        let all = history.view_bounds.get_or_insert_default();
        all.insert(self, bounds);
    }

    /// Whether the array was on a tape that a backward pass has freed.
    pub(crate) fn has_freed_tape(&self) -> bool {
        self.with_view_base(|view_base, _| lock(&view_base.0).latest.clone())
            .is_some_and(|output_ref| output_ref.node.is_freed())
    }

    /// Makes the array a variable, and forgets how it was computed.
    pub(crate) fn become_variable(&self, variable: Variable) {
        let node = Node::for_variable(self, variable);
        let own = self
            .autograd_meta()
            .own_or_begin(|| Arc::<ViewBase>::default());
        let mut history = lock(&concrete(own).0);
        let earlier = (history.latest.take(), history.variable.replace(node));
        // Dropping a node can take other locks, so this one is released first.
        drop(history);
        drop(earlier);
    }

    /// The node of this array as a variable. Its views have none.
    pub(crate) fn variable_node(&self) -> Option<Arc<Node>> {
        lock(&concrete(self.autograd_meta().own()?).0)
            .variable
            .clone()
    }
}
