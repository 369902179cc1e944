//! The nodes of the tape, and the edges between them.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ndweave_layout::{DType, Device, Layout, Result};
use smallvec::SmallVec;

use super::BackwardContext;
use super::deferred_drop::{DropQueue, drop_in_turn};
use super::saved::SavedArray;
use super::source::Provenance;
use crate::Array;
use crate::array::grad_mode::tick;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The layout, dtype and device of one output of a node. Its layout repeats no element.
#[derive(Clone)]
pub(crate) struct OutputMeta {
    pub layout: Layout,
    pub dtype: DType,
    pub device: Device,
}

impl From<&Array> for OutputMeta {
    fn from(array: &Array) -> Self {
        Self {
            layout: array.layout().clone(),
            dtype: array.dtype(),
            device: array.device(),
        }
    }
}

/// One output of a node.
#[derive(Clone)]
pub(crate) struct NodeOutput {
    pub node: Arc<Node>,
    pub output: usize,
}

impl NodeOutput {
    pub fn meta(&self) -> &OutputMeta {
        &self.node.outputs_meta()[self.output]
    }
}

/// An input of a recorded call: another node's output, and the view of it that was read.
#[derive(Clone)]
pub(crate) struct Edge {
    pub output_ref: NodeOutput,
    /// The layout that was read, unless it is the output's own.
    pub view: Option<Box<Layout>>,
    /// Whether that layout counts the real parts and the imaginary parts of a complex output.
    pub reads_parts: bool,
}

impl Edge {
    /// To all of an output.
    pub fn whole(output_ref: NodeOutput) -> Self {
        Self {
            output_ref,
            view: None,
            reads_parts: false,
        }
    }

    /// To the elements of `array`, which is a view of that output.
    #[inline]
    pub fn of(array: &Array, output_ref: NodeOutput) -> Self {
        let meta = output_ref.meta();
        let reads_parts = meta.dtype.is_complex() && !array.dtype().is_complex();
        let is_view = reads_parts || meta.layout != *array.layout();
        Self {
            view: is_view.then(|| Box::new(array.layout().clone())),
            output_ref,
            reads_parts,
        }
    }

    /// The dtype that was read.
    pub fn dtype(&self) -> DType {
        let dtype = self.output_ref.meta().dtype;
        if self.reads_parts {
            dtype.to_real()
        } else {
            dtype
        }
    }

    pub fn layout(&self) -> &Layout {
        self.view
            .as_deref()
            .unwrap_or(&self.output_ref.meta().layout)
    }
}

type Backward = dyn Fn(&mut BackwardContext<'_>, &[Array]) -> Result<()> + Send + Sync;

/// Gives some inputs their gradients.
pub(crate) struct GradientRule {
    /// Which of the node's saved arrays it takes.
    pub saved: Range<usize>,
    pub backward: Box<Backward>,
}

/// The part of a recorded call that never changes.
pub(crate) struct NodeInfo {
    pub name: &'static str,
    /// `None` for a constant.
    pub inputs: SmallVec<[Option<Edge>; 2]>,
    pub rules: SmallVec<[GradientRule; 2]>,
}

/// The part of a recorded call that a backward pass frees, unless it retains the graph.
pub(crate) struct NodeBody {
    pub info: Arc<NodeInfo>,
    pub saved: Vec<SavedArray>,
}

/// What a backward pass does with a variable's gradient. See [`Array::mark_variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GradReq {
    /// Overwrites the one before.
    Write,
    /// Adds to the one before.
    Add,
    /// Nothing: the variable is a constant.
    Null,
}

/// An array whose gradient is wanted.
pub(crate) struct Variable {
    pub gradient: Array,
    pub request: GradReq,
    /// How many backward passes have written the gradient.
    pub version: AtomicU64,
    /// Whatever a layer above keeps with the variable.
    pub extension: OnceLock<Box<dyn Any + Send + Sync>>,
}

enum NodeKind {
    Variable(Box<Variable>),
    Call(Mutex<Option<NodeBody>>),
}

/// A variable or a recorded call.
pub(crate) struct Node {
    pub(crate) number: u64,
    pub(crate) provenance: Arc<Provenance>,
    /// Whether a gradient can reach a variable from here. Otherwise the node only shows a backward
    /// pass which variables have a gradient of zero.
    pub(crate) requires_grad: bool,
    kind: NodeKind,
}

impl Node {
    fn new(
        outputs_meta: SmallVec<[OutputMeta; 1]>,
        name: Option<&'static str>,
        requires_grad: bool,
        kind: NodeKind,
    ) -> Arc<Self> {
        let number = tick();
        Arc::new(Self {
            number,
            provenance: Arc::new(Provenance::new(outputs_meta, name)),
            requires_grad,
            kind,
        })
    }

    pub(crate) fn for_variable(array: &Array, variable: Variable) -> Arc<Self> {
        let requires_grad = variable.request != GradReq::Null;
        Self::new(
            [array.into()].into(),
            None,
            requires_grad,
            NodeKind::Variable(Box::new(variable)),
        )
    }

    pub(crate) fn for_call(outputs_meta: SmallVec<[OutputMeta; 1]>, body: NodeBody) -> Arc<Self> {
        let requires_grad = !body.info.rules.is_empty();
        Self::new(
            outputs_meta,
            Some(body.info.name),
            requires_grad,
            NodeKind::Call(Mutex::new(Some(body))),
        )
    }

    pub(crate) fn outputs_meta(&self) -> &[OutputMeta] {
        &self.provenance.outputs_meta
    }

    /// Frees the node, as a backward pass does, and returns the arrays that it had saved.
    pub(crate) fn free(&self) -> Option<Vec<SavedArray>> {
        self.provenance.forget();
        self.with_body(|body| body.take()).map(|body| body.saved)
    }

    pub(crate) fn variable(&self) -> Option<&Variable> {
        match &self.kind {
            NodeKind::Variable(variable) => Some(variable),
            NodeKind::Call(_) => None,
        }
    }

    /// Runs `action` on the body of a call, which is `None` once it has been freed.
    pub(crate) fn with_body<R>(
        &self,
        action: impl FnOnce(&mut Option<NodeBody>) -> Option<R>,
    ) -> Option<R> {
        match &self.kind {
            NodeKind::Variable(_) => None,
            NodeKind::Call(body) => action(&mut lock(body)),
        }
    }

    pub(crate) fn is_freed(&self) -> bool {
        self.with_body(|body| body.is_none().then_some(()))
            .is_some()
    }
}

impl Drop for Node {
    /// A body owns other nodes through edges, saved arrays and closures, to any depth.
    fn drop(&mut self) {
        thread_local!(static BODIES: DropQueue<NodeBody> = const { RefCell::new(None) });
        if let NodeKind::Call(body) = &mut self.kind
            && let Some(body) = body
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner)
                .take()
        {
            drop_in_turn(&BODIES, body);
        }
    }
}
