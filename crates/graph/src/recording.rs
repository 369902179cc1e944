//! Reading a recorded computation off the tape, as a list of steps that a dialect makes nodes of.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_array::tape::{Producer, Source, TracedCall, ValueId};
use ndweave_layout::{DType, Layout, Result, error};
use rustc_hash::FxHashMap;

use crate::{Meta, Replay};

/// One result of a [`Step`].
#[derive(Clone, Copy, Debug)]
pub struct StepOutput {
    /// The step's position in its recording.
    pub step: usize,
    /// Which of its results.
    pub index: usize,
}

/// What a [`Step`] does.
pub enum Action {
    /// It stands for a variable, or for an array that the recording did not make.
    Input,
    /// It runs an operation that every dialect shares. Views and writes are among these.
    Replay(Replay),
    /// It calls an operator that only the dialect which labelled the call knows.
    Dialect(Arc<TracedCall>),
}

/// One step of a [`Recording`].
pub struct Step {
    /// What it does.
    pub action: Action,
    /// Results of earlier steps.
    pub inputs: Vec<StepOutput>,
    /// The shape and dtype that each result had.
    pub outputs: Vec<Meta>,
}

/// The steps that made some arrays, each after those that it reads. No step changes its inputs: a
/// write to part of an array has become an operation that gives a changed copy.
pub struct Recording {
    /// The steps.
    pub steps: Vec<Step>,
    /// The arrays.
    pub outputs: Vec<StepOutput>,
    /// The name that was given to each of some inputs, by its step.
    pub names: FxHashMap<usize, String>,
}

impl Recording {
    /// Follows arrays back to the variables and the constants that they were computed from. Each of
    /// `named` must be one of those.
    pub fn of(arrays: &[&Array], named: &[(&str, &Array)]) -> Result<Self> {
        let mut reader = Reader::default();
        let output = |&array: &&Array| {
            let head = Source::of_recorded(array).ok_or_else(|| {
                error!(
                    Value,
                    "{array:?} is not on the tape; compute it from a variable under `autograd.record`, and before `backward`"
                )
            })?;
            reader.add_producers(&head)?;
            reader.read(&head)
        };
        let outputs = arrays.iter().map(output).collect::<Result<_>>()?;
        let mut names = FxHashMap::default();
        for &(name, array) in named {
            let step = reader.find_input(&Source::of(array)).ok_or_else(|| {
                error!(
                    Value,
                    "{name:?} is not an input of the recording; if only views of it were read, call `attach_grad` on it first"
                )
            })?;
            if let Some(other) = names.insert(step, name.to_owned()) {
                return Err(error!(Value, "{other:?} and {name:?} are the same array"));
            }
        }
        Ok(Self {
            steps: reader.steps,
            outputs,
            names,
        })
    }

    /// The shape and dtype that a result had.
    pub fn meta(&self, value: StepOutput) -> &Meta {
        &self.steps[value.step].outputs[value.index]
    }
}

/// Several views of one buffer are separate inputs, so the layout is part of the key.
type InputKey = (ValueId, DType, Vec<isize>);

fn input_key(id: ValueId, layout: &Layout, dtype: DType) -> InputKey {
    let axes = layout
        .axes()
        .flat_map(|(extent, stride)| [extent as isize, stride]);
    (id, dtype, axes.chain([layout.offset]).collect())
}

#[derive(Default)]
struct Reader {
    steps: Vec<Step>,
    /// The step of each call. The entry keeps the call alive, so that no other gets its address.
    calls: FxHashMap<*const (), (usize, Arc<TracedCall>)>,
    inputs: FxHashMap<InputKey, usize>,
}

enum Visit {
    /// Schedules whatever made this.
    Enter(Source),
    /// Adds this call, whose inputs have been made.
    Leave(Arc<TracedCall>),
}

fn address(call: &Arc<TracedCall>) -> *const () {
    Arc::as_ptr(call).cast()
}

impl Reader {
    fn push(&mut self, action: Action, inputs: Vec<StepOutput>, outputs: Vec<Meta>) -> usize {
        self.steps.push(Step {
            action,
            inputs,
            outputs,
        });
        self.steps.len() - 1
    }

    /// Adds the steps that a source depends on. The tape can be any depth, so this does not recurse.
    fn add_producers(&mut self, head: &Source) -> Result<()> {
        let mut waiting = vec![Visit::Enter(head.clone())];
        while let Some(visit) = waiting.pop() {
            match visit {
                Visit::Leave(call) => self.add_call(call)?,
                Visit::Enter(source) => {
                    let base = source.base();
                    match base.producer {
                        Producer::Call(call, _) if !self.calls.contains_key(&address(&call)) => {
                            waiting.push(Visit::Leave(call.clone()));
                            waiting.extend(call.inputs.iter().rev().cloned().map(Visit::Enter));
                        }
                        // A constant is added later, just before the call that first reads it.
                        Producer::Input(id @ (ValueId::Node(..) | ValueId::Variable(..))) => {
                            self.input(id, &base.layout, source.dtype());
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn add_call(&mut self, call: Arc<TracedCall>) -> Result<()> {
        let inputs = call.inputs.iter().map(|input| self.read(input));
        let inputs = inputs.collect::<Result<_>>()?;
        let outputs = call.outputs.iter();
        let outputs: Vec<_> = outputs
            .map(|it| Meta::known(&it.layout.shape, it.dtype))
            .collect();
        let action = match call.label.operation() {
            Some(operation) => Action::Replay(Replay {
                operation,
                outputs: outputs.clone(),
            }),
            None => Action::Dialect(call.clone()),
        };
        let step = self.push(action, inputs, outputs);
        self.calls.insert(address(&call), (step, call));
        Ok(())
    }

    /// The step of a source that is an input, if it has been added.
    fn find_input(&self, source: &Source) -> Option<usize> {
        let Producer::Input(id) = source.base().producer else {
            return None;
        };
        self.inputs
            .get(&input_key(id, source.layout(), source.dtype()))
            .copied()
    }

    fn input(&mut self, id: ValueId, layout: &Layout, dtype: DType) -> usize {
        let key = input_key(id, layout, dtype);
        if let Some(&step) = self.inputs.get(&key) {
            return step;
        }
        let step = self.push(
            Action::Input,
            Vec::new(),
            vec![Meta::known(&layout.shape, dtype)],
        );
        self.inputs.insert(key, step);
        step
    }

    /// The value of a source whose producer has been added, with a step for the view if it is one.
    fn read(&mut self, source: &Source) -> Result<StepOutput> {
        let base = source.base();
        let changed = || {
            error!(
                Value,
                "another thread changed the tape while it was being read"
            )
        };
        let (step, index) = match &base.producer {
            Producer::Input(id) => (self.input(*id, &base.layout, source.dtype()), 0),
            Producer::Call(call, index) => (
                self.calls.get(&address(call)).ok_or_else(changed)?.0,
                *index,
            ),
            Producer::Unlabelled(name) => {
                return Err(error!(
                    Value,
                    "the recorded step `{name}` has no operator; call it through a function in `nd`"
                ));
            }
        };
        let whole = StepOutput { step, index };
        if *source.layout() == base.layout {
            return Ok(whole);
        }
        let operation = source.view_of(&base.layout).ok_or_else(|| {
            error!(
                Value,
                "a view reaches outside the recorded array that it was taken from"
            )
        })?;
        let outputs = vec![Meta::known(&source.layout().shape, source.dtype())];
        let view = Replay {
            operation,
            outputs: outputs.clone(),
        };
        let step = self.push(Action::Replay(view), vec![whole], outputs);
        Ok(StepOutput { step, index: 0 })
    }
}
