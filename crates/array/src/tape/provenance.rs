//! Which operator made each array, so that a recorded computation can be read back as a graph.
//!
//! While recording, an operator notes a [`Source`] for each input before it runs, and attaches a
//! [`TracedCall`] to its results afterwards. A result that is on the tape has the call in its node,
//! where the backward pass frees it. Any other result, such as a mask or the output of `argsort`,
//! has it in its buffer until the next write. A call holds no node of the tape, and so no array's values.

use std::cell::Cell;
use std::sync::Arc;

use ndweave_layout::{DType, Layout, Result, Shape};
use smallvec::{SmallVec, smallvec};

use super::placement::Placement;
use super::source::{
    Constant, Label, Source, TracedCall, TracedOutput, ValueId, Values, attach_to_constant,
};
use super::{NodeBuilder, Results, is_recording};
use crate::Array;

thread_local!(static IS_MUTED: Cell<bool> = const { Cell::new(false) });

/// Whether this thread's operators label their results.
#[inline]
pub fn is_tracing() -> bool {
    is_recording() && !IS_MUTED.get()
}

/// Unmutes the thread when it is dropped.
struct Muted;

impl Drop for Muted {
    fn drop(&mut self) {
        IS_MUTED.set(false);
    }
}

/// A call that is under way, with the sources that its inputs had when it began.
pub struct Trace {
    inputs: SmallVec<[Source; 2]>,
    _muted: Option<Muted>,
}

impl Trace {
    /// `None` unless this thread [is tracing](is_tracing).
    #[inline]
    pub fn begin<'a>(inputs: impl IntoIterator<Item = &'a Array>) -> Option<Self> {
        is_tracing().then(|| Self::of(&mut inputs.into_iter()))
    }

    #[inline(never)]
    fn of(inputs: &mut dyn Iterator<Item = &Array>) -> Self {
        Self::from_sources(inputs.map(Source::of).collect())
    }

    pub(crate) fn from_sources(inputs: SmallVec<[Source; 2]>) -> Self {
        Self {
            inputs,
            _muted: None,
        }
    }

    /// Whether an input is on the tape, so that the results will be too.
    pub fn is_on_tape(&self) -> bool {
        (self.inputs.iter()).any(|input| matches!(input.0, Values::Recorded(_)))
    }

    /// Makes each array that depends on no variable an input of the graph, just as it was given.
    pub fn take_constants_as_inputs(&mut self) {
        for input in self.inputs.iter_mut().filter(|input| !input.reads_tape()) {
            if let Values::Constant(constant) = &mut input.0 {
                (constant.base, constant.call) = (None, None);
            }
        }
    }

    /// Spares the operators that this call is made of the cost of their own labels. That is safe
    /// if it adds at most one step to the tape: a recorded backward pass reads the inner steps.
    pub fn mute_inner_calls(&mut self) {
        IS_MUTED.set(true);
        self._muted.get_or_insert(Muted);
    }

    fn into_call(self, label: impl Label, outputs: SmallVec<[TracedOutput; 1]>) -> Arc<TracedCall> {
        let chain = |input: &Source| match &input.0 {
            Values::Constant(constant) => constant.call.as_ref().map_or(0, |call| call.chain),
            Values::Recorded(_) => 0,
        };
        Arc::new(TracedCall {
            chain: self.inputs.iter().map(chain).max().unwrap_or(0) + 1,
            reads_tape: self.inputs.iter().any(Source::reads_tape),
            inputs: self.inputs,
            outputs,
            label,
        })
    }

    /// Labels the results, in place of the label that an inner call may have left on them.
    #[inline(never)]
    pub fn finish<'a>(self, label: impl Label, results: impl IntoIterator<Item = &'a Array>) {
        let results: SmallVec<[_; 1]> =
            results.into_iter().map(|it| (it, Source::of(it))).collect();
        let call = self.into_call(label, results.iter().map(|it| it.1.output()).collect());
        for (array, source) in &results {
            // A result that is part of a larger array does not account for the rest of that.
            let is_whole = match &source.0 {
                Values::Recorded(recorded) => recorded.meta().layout.size() == array.size(),
                Values::Constant(_) => true,
            };
            if is_whole {
                source.attach(array, &call);
            }
        }
    }

    /// The source of a result that has no array, because it is computed into another.
    pub(crate) fn unstored(self, label: impl Label, shape: &[usize], dtype: DType) -> Self {
        let (id, layout) = (ValueId::Unstored, Layout::dense(Shape::from_slice(shape)));
        let output = TracedOutput {
            id,
            layout: layout.clone(),
            dtype,
        };
        let call = Some(self.into_call(label, smallvec![output]));
        let constant = Constant {
            id,
            layout,
            dtype,
            base: None,
            reads_parts: false,
            call,
        };
        Self::from_sources(smallvec![Source(Values::Constant(Box::new(constant)))])
    }

    /// Runs `write`, which changes some elements of `target`. In a graph, that is an operation which
    /// takes the target's base before this trace's inputs, and gives a changed copy of that base.
    pub(crate) fn update<L: Label>(
        mut self,
        target: &Array,
        label: impl FnOnce(Placement) -> L,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let before = Source::of_target(target);
        let base = before.base().layout;
        write()?;
        if let Some(placement) = Placement::of(target.layout(), &base) {
            self.inputs.insert(0, before.viewed(base.clone()));
            self.finish_write(label(placement), target, base);
        }
        Ok(())
    }

    pub(crate) fn finish_write(self, label: impl Label, target: &Array, layout: Layout) {
        // A write to no elements leaves the tape as it was.
        if target.size() == 0 {
            return;
        }
        let after = Source::of_target(target);
        let call = self.into_call(
            label,
            smallvec![TracedOutput {
                layout,
                ..after.output()
            }],
        );
        match after.0 {
            Values::Recorded(_) => after.attach(target, &call),
            Values::Constant(_) => attach_to_constant(target, &call),
        }
    }
}

/// Runs `body`, and labels its results with `operation`, which does the same from the `inputs`.
#[inline]
pub(crate) fn traced<O: Label, R: Results>(
    operation: impl FnOnce() -> O,
    inputs: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let trace = Trace::begin(inputs.iter().copied());
    let results = body()?;
    if let Some(trace) = trace {
        trace.finish(operation(), results.arrays());
    }
    Ok(results)
}

/// [`record`](super::record), with a label: `operation` does what `forward` does.
#[inline]
pub(crate) fn record_op<O: Label>(
    operation: impl FnOnce() -> O,
    name: &'static str,
    inputs: &[&Array],
    forward: impl FnOnce() -> Result<Array>,
    describe: impl FnOnce(&mut NodeBuilder<'_>, &Array),
) -> Result<Array> {
    traced(operation, inputs, || {
        super::record(name, inputs, forward, describe)
    })
}
