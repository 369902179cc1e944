//! The nodes of the tape, and the edges between them.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ndweave_layout::{DType, Device, Layout, Result};
use smallvec::SmallVec;

use super::Pass;
use super::kept::Kept;
use crate::Array;
use crate::array::grad_mode::tick;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Where the elements that a node made lie in their buffer. It repeats none.
#[derive(Clone)]
pub(crate) struct Frame {
    pub layout: Layout,
    pub dtype: DType,
    pub device: Device,
}

impl From<&Array> for Frame {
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
pub(crate) struct Port {
    pub node: Arc<Node>,
    pub output: usize,
}

impl Port {
    pub fn frame(&self) -> &Frame {
        &self.node.frames[self.output]
    }
}

/// An output, as an operator read it.
#[derive(Clone)]
pub(crate) struct Edge {
    pub port: Port,
    /// The layout that was read, unless it is the frame's own.
    pub view: Option<Box<Layout>>,
}

impl Edge {
    pub fn layout(&self) -> &Layout {
        self.view.as_deref().unwrap_or(&self.port.frame().layout)
    }
}

type Backward = dyn Fn(&mut Pass<'_>, &[Array]) -> Result<()> + Send + Sync;

/// Gives some inputs their gradients.
pub(crate) struct Rule {
    /// Which of the node's kept arrays it takes.
    pub kept: Range<usize>,
    pub backward: Box<Backward>,
}

/// The part of a recorded call that never changes.
pub(crate) struct Plan {
    pub name: &'static str,
    /// `None` for a constant.
    pub inputs: SmallVec<[Option<Edge>; 2]>,
    pub rules: SmallVec<[Rule; 2]>,
}

/// What a backward pass frees.
pub(crate) struct Body {
    pub plan: Arc<Plan>,
    pub kept: Vec<Kept>,
    /// Which operator this was, if it has said so.
    pub call: Option<Arc<super::TracedCall>>,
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

enum Kind {
    Variable(Box<Variable>),
    Call(Mutex<Option<Body>>),
}

pub(crate) struct Node {
    pub(crate) number: u64,
    pub(crate) frames: SmallVec<[Frame; 1]>,
    /// Whether a gradient can reach a variable from here. Otherwise the node only shows a backward
    /// pass which variables have a gradient of zero.
    pub(crate) carries: bool,
    kind: Kind,
}

impl Node {
    fn new(frames: SmallVec<[Frame; 1]>, carries: bool, kind: Kind) -> Arc<Self> {
        let number = tick();
        Arc::new(Self {
            number,
            frames,
            carries,
            kind,
        })
    }

    pub(crate) fn for_variable(array: &Array, variable: Variable) -> Arc<Self> {
        let carries = variable.request != GradReq::Null;
        Self::new(
            [array.into()].into(),
            carries,
            Kind::Variable(Box::new(variable)),
        )
    }

    pub(crate) fn for_call(frames: SmallVec<[Frame; 1]>, body: Body) -> Arc<Self> {
        let carries = !body.plan.rules.is_empty();
        Self::new(frames, carries, Kind::Call(Mutex::new(Some(body))))
    }

    pub(crate) fn variable(&self) -> Option<&Variable> {
        match &self.kind {
            Kind::Variable(variable) => Some(variable),
            Kind::Call(_) => None,
        }
    }

    /// Runs `action` on the body of a call, which is `None` once it has been freed.
    pub(crate) fn with_body<R>(
        &self,
        action: impl FnOnce(&mut Option<Body>) -> Option<R>,
    ) -> Option<R> {
        match &self.kind {
            Kind::Variable(_) => None,
            Kind::Call(body) => action(&mut lock(body)),
        }
    }

    pub(crate) fn is_freed(&self) -> bool {
        self.with_body(|body| body.is_none().then_some(()))
            .is_some()
    }
}

thread_local! {
    /// While a node is being dropped, the bodies that wait their turn.
    static DOOMED: RefCell<Option<Vec<Body>>> = const { RefCell::new(None) };
}

// A body owns other nodes through edges, kept arrays and closures, to any depth. So the outermost
// drop takes them one by one.
impl Drop for Node {
    fn drop(&mut self) {
        let Kind::Call(body) = &mut self.kind else {
            return;
        };
        let mut next = body
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if next.is_none() {
            return;
        }
        let is_outermost = DOOMED.try_with(|doomed| match &mut *doomed.borrow_mut() {
            Some(waiting) => {
                waiting.extend(next.take());
                false
            }
            idle => idle.replace(Vec::new()).is_none(),
        });
        match is_outermost {
            Ok(false) => {}
            Ok(true) => {
                while let Some(body) = next {
                    drop(body);
                    next = DOOMED.with_borrow_mut(|doomed| doomed.as_mut().and_then(Vec::pop));
                }
                DOOMED.set(None);
            }
            // The thread is ending, and a leak is better than a stack overflow.
            Err(_) => std::mem::forget(next),
        }
    }
}
