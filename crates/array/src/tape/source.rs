//! What [provenance](super::provenance) keeps: the calls that were made, and where their inputs came from.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use ndweave_layout::{DType, Layout};
use smallvec::SmallVec;

use super::deferred_drop::{DropQueue, drop_in_turn};
use super::node::{Edge, OutputMeta, lock};
use super::placement::Placement;
use super::{Operation, TapeState};
use crate::Array;

/// No backward pass frees the calls behind a constant, so a chain of them ends at this length.
/// The constant at its end counts as an input.
const LONGEST_CHAIN: u16 = 256;

/// Says which operator a [`TracedCall`] ran. It is an [`Operation`], or a type of a dialect's own.
pub trait Label: Any + Send + Sync {
    /// A copy of the operation, unless only the dialect knows how to run it.
    fn operation(&self) -> Option<Arc<dyn Operation>> {
        None
    }
}

impl<T: Operation + Clone> Label for T {
    fn operation(&self) -> Option<Arc<dyn Operation>> {
        Some(Arc::new(self.clone()))
    }
}

/// Tells one set of values from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueId {
    /// The number of a node of the tape, and one of its outputs.
    Node(u64, usize),
    /// The number of a variable's node, and that of its buffer's contents.
    Variable(u64, u64),
    /// The number of a buffer's contents, which each write renews.
    Buffer(u64),
    /// A result that went straight into another array.
    Unstored,
}

/// One result of a [`TracedCall`].
pub struct TracedOutput {
    pub(crate) id: ValueId,
    /// Where it lies in its buffer.
    pub layout: Layout,
    /// Its dtype.
    pub dtype: DType,
}

/// A call that was made while recording.
pub struct TracedCall<L: ?Sized = dyn Label> {
    /// What it read.
    pub inputs: SmallVec<[Source; 2]>,
    /// What it made.
    pub outputs: SmallVec<[TracedOutput; 1]>,
    /// The length of the longest chain of calls on constants that ends in this one.
    pub(crate) chain: u16,
    /// Whether an input comes from the tape, directly or not.
    pub(crate) reads_tape: bool,
    /// The operator.
    pub label: L,
}

/// Where an array's values came from, at one moment.
#[derive(Clone)]
pub struct Source(pub(crate) Values);

#[derive(Clone)]
pub(crate) enum Values {
    Recorded(Recorded),
    Constant(Box<Constant>),
}

/// All that a graph needs to know of a node of the tape.
///
/// It is apart from the node because labels outlive the tape: a prediction that is kept must not keep
/// the activations that the nodes behind it have saved.
pub(crate) struct Provenance {
    pub outputs_meta: SmallVec<[OutputMeta; 1]>,
    /// A variable has none, nor has a freed node.
    step: Mutex<Option<NamedStep>>,
}

/// A step's name, and its label once it has one.
type NamedStep = (&'static str, Option<Arc<TracedCall>>);

impl Provenance {
    pub fn new(outputs_meta: SmallVec<[OutputMeta; 1]>, name: Option<&'static str>) -> Self {
        let step = Mutex::new(name.map(|name| (name, None)));
        Self { outputs_meta, step }
    }

    /// Makes the node's outputs inputs of any graph that reads them.
    pub fn forget(&self) {
        // Bound to a name, so that it is dropped after the lock is released.
        let _step = lock(&self.step).take();
    }
}

impl Drop for Provenance {
    /// A call owns the provenance of its inputs, to any depth.
    fn drop(&mut self) {
        thread_local!(static CALLS: DropQueue<Arc<TracedCall>> = const { RefCell::new(None) });
        let step = self.step.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, Some(call))) = step.take() {
            drop_in_turn(&CALLS, call);
        }
    }
}

/// An output of a node, as a call read it.
#[derive(Clone)]
pub(crate) struct Recorded {
    id: ValueId,
    provenance: Arc<Provenance>,
    output: usize,
    /// The layout that was read, unless it is the output's own.
    view: Option<Box<Layout>>,
    /// See [`Edge::reads_parts`].
    reads_parts: bool,
}

impl Recorded {
    pub fn meta(&self) -> &OutputMeta {
        &self.provenance.outputs_meta[self.output]
    }
}

#[derive(Clone)]
pub(crate) struct Constant {
    pub id: ValueId,
    pub layout: Layout,
    pub dtype: DType,
    /// The array that this one is a view of, if the view was taken while recording.
    pub base: Option<Arc<Layout>>,
    pub call: Option<Arc<TracedCall>>,
    pub reads_parts: bool,
}

/// What made the array that a [`Source`] is a view of.
pub enum Producer {
    /// Nothing that is known: it is a variable, or it was there before the recording.
    Input(ValueId),
    /// A call, of which it is this output.
    Call(Arc<TracedCall>, usize),
    /// A step of the tape with this name, which has no [`Label`].
    Unlabelled(&'static str),
}

/// The array that a [`Source`] is a view of.
pub struct Base {
    /// What made it.
    pub producer: Producer,
    /// Where it lies in its buffer.
    pub layout: Layout,
}

impl Source {
    /// That of the array as it is now.
    #[inline]
    pub fn of(array: &Array) -> Self {
        array
            .edge()
            .map_or_else(|| Self::constant(array), |edge| Self::recorded(edge, array))
    }

    /// That of the `values` that were read through `edge`.
    pub(crate) fn recorded(
        Edge {
            output_ref,
            view,
            reads_parts,
        }: Edge,
        values: &Array,
    ) -> Self {
        let (node, output) = (&output_ref.node, output_ref.output);
        // A write that is not recorded, such as an optimiser's, leaves a variable its node.
        let contents = || values.buffer().attach::<TapeState>().provenance().0;
        Self(Values::Recorded(Recorded {
            id: match node.variable() {
                Some(_) => ValueId::Variable(node.number, contents()),
                None => ValueId::Node(node.number, output),
            },
            provenance: node.provenance.clone(),
            output,
            view,
            reads_parts,
        }))
    }

    fn constant(array: &Array) -> Self {
        let (number, call) = array.buffer().attach::<TapeState>().provenance();
        Self(Values::Constant(Box::new(Constant {
            id: ValueId::Buffer(number),
            layout: array.layout().clone(),
            dtype: array.dtype(),
            base: array.autograd_meta().base_layout(),
            // Nothing announces a write to exposed memory.
            call: call.filter(|_| !array.buffer().is_exposed()),
            reads_parts: array.is_of_complex(),
        })))
    }

    /// That of an array that is about to be written, or has just been. A view that was taken
    /// without recording reads as a constant, but a write through it does reach the tape.
    pub(crate) fn of_target(array: &Array) -> Self {
        let Some(output_ref) = array.base_output() else {
            return Self::constant(array);
        };
        let view = Some(Box::new(array.layout().clone()));
        Self::recorded(
            Edge {
                view,
                ..Edge::of(array, output_ref)
            },
            array,
        )
    }

    /// That of an array that was computed from a variable while recording.
    pub fn of_recorded(array: &Array) -> Option<Self> {
        Some(Self::of(array)).filter(Self::reads_tape)
    }

    pub(crate) fn reads_tape(&self) -> bool {
        match &self.0 {
            Values::Recorded(_) => true,
            Values::Constant(constant) => constant.call.as_ref().is_some_and(|it| it.reads_tape),
        }
    }

    fn id(&self) -> ValueId {
        match &self.0 {
            Values::Recorded(recorded) => recorded.id,
            Values::Constant(constant) => constant.id,
        }
    }

    /// The view that was read.
    pub fn layout(&self) -> &Layout {
        match &self.0 {
            Values::Recorded(it) => it.view.as_deref().unwrap_or(&it.meta().layout),
            Values::Constant(constant) => &constant.layout,
        }
    }

    /// Its dtype, which is also that of its base.
    pub fn dtype(&self) -> DType {
        match &self.0 {
            Values::Recorded(recorded) if recorded.reads_parts => recorded.meta().dtype.to_real(),
            Values::Recorded(recorded) => recorded.meta().dtype,
            Values::Constant(constant) => constant.dtype,
        }
    }

    pub(crate) fn output(&self) -> TracedOutput {
        TracedOutput {
            id: self.id(),
            layout: self.layout().clone(),
            dtype: self.dtype(),
        }
    }

    /// The same values, through another layout.
    pub(crate) fn viewed(mut self, layout: Layout) -> Self {
        match &mut self.0 {
            Values::Recorded(recorded) => recorded.view = Some(Box::new(layout)),
            Values::Constant(constant) => constant.layout = layout,
        }
        self
    }

    /// Finds the array that this is a view of.
    pub fn base(&self) -> Base {
        let view = self.layout();
        let reads_parts = match &self.0 {
            Values::Recorded(recorded) => recorded.reads_parts,
            Values::Constant(constant) => constant.reads_parts && constant.call.is_some(),
        };
        // A graph has no view that changes the dtype.
        if reads_parts {
            return Base {
                producer: Producer::Unlabelled("a part of a complex array"),
                layout: view.clone(),
            };
        }
        let holds = |base: &Layout| view == base || Placement::of(view, base).is_some();
        let output_of = |call: &Arc<TracedCall>| {
            let index = call.outputs.iter().position(|output| {
                (output.id, output.dtype) == (self.id(), self.dtype()) && holds(&output.layout)
            })?;
            Some(Base {
                layout: call.outputs[index].layout.clone(),
                producer: Producer::Call(call.clone(), index),
            })
        };
        let (call, producer, layout) = match &self.0 {
            Values::Constant(constant) => {
                let base = constant.base.as_deref().filter(|base| holds(base));
                let input = Producer::Input(constant.id);
                (constant.call.clone(), input, base.unwrap_or(view))
            }
            Values::Recorded(recorded) => {
                let (call, producer) = match lock(&recorded.provenance.step).clone() {
                    Some((name, call)) => (call, Producer::Unlabelled(name)),
                    None => (None, Producer::Input(recorded.id)),
                };
                (call, producer, &recorded.meta().layout)
            }
        };
        call.as_ref().and_then(output_of).unwrap_or_else(|| Base {
            producer,
            layout: layout.clone(),
        })
    }

    /// Attaches the call that made this array. A result that is only a view of an input is skipped.
    pub(crate) fn attach(&self, array: &Array, call: &Arc<TracedCall>) {
        let id = self.id();
        match &self.0 {
            Values::Recorded(recorded) => {
                let is_older = |input: &Source| match (input.id(), id) {
                    (ValueId::Node(earlier, _), ValueId::Node(own, _)) => earlier < own,
                    _ => true,
                };
                if call.inputs.iter().all(is_older) {
                    // Bound to a name, so that it is dropped after the lock is released.
                    let _inner = (lock(&recorded.provenance.step).as_mut())
                        .and_then(|(_, label)| label.replace(call.clone()));
                }
            }
            Values::Constant(_) if call.inputs.iter().any(|input| input.id() == id) => {}
            Values::Constant(_) => attach_to_constant(array, call),
        }
    }
}

pub(crate) fn attach_to_constant(array: &Array, call: &Arc<TracedCall>) {
    // Another library may change exposed memory, and the label would outlast its export.
    let can_follow = !array.is_sparse() && !array.buffer().is_exposed();
    let call = (call.chain < LONGEST_CHAIN && can_follow).then(|| call.clone());
    array.buffer().attach::<TapeState>().set_call(call);
}

/// Makes a constant an input of any graph that reads it, whatever made it.
#[inline]
pub(crate) fn forget_producer(array: &Array) {
    if let Some(state) = array.buffer().attachment::<TapeState>() {
        state.forget_contents();
    }
}
