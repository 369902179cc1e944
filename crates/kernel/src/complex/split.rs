//! Launching a real kernel on complex operands. Each part of one is an operand with twice the strides.

use std::any::Any;

use ndweave_layout::{Result, dense_strides};
use smallvec::SmallVec;

use super::lower::Origin;
use crate::{Executable, Input, Launch, Place, Threads};

/// The code of a program that had complex values. A back end only knows [`SplitKernel::real`].
pub struct SplitKernel {
    /// What the back end compiled.
    pub real: Box<dyn Executable>,
    pub(super) inputs: Vec<Origin>,
    pub(super) outputs: Vec<Origin>,
}

/// The operands of one launch of [`SplitKernel::real`].
pub struct SplitOperands<'a> {
    /// Its inputs.
    pub inputs: SmallVec<[Input<'a>; 8]>,
    /// Its outputs.
    pub outputs: SmallVec<[Place<'a>; 2]>,
}

impl SplitKernel {
    /// The executable, if it is of this type.
    pub fn of(executable: &dyn Executable) -> Option<&Self> {
        (executable as &dyn Any).downcast_ref()
    }

    /// For each input and then each output of the real kernel, the operand that it lies in. Those
    /// are counted in the same way, and there are so many `inputs` among them.
    pub fn origins(&self, inputs: usize) -> impl Iterator<Item = usize> {
        let outputs = self.outputs.iter().map(move |it| inputs + it.operand);
        self.inputs.iter().map(|it| it.operand).chain(outputs)
    }

    /// The real kernel's operands for a launch. Their strides are kept in `room`.
    pub fn split<'a>(
        &self,
        launch: &Launch<'a>,
        room: &'a mut SmallVec<[isize; 16]>,
    ) -> SplitOperands<'a> {
        let inputs = || (self.inputs.iter()).map(|it| (launch.inputs[it.operand], it.part));
        let outputs = || (self.outputs.iter()).map(|it| (launch.outputs[it.operand], it.part));
        let dense = dense_strides(launch.shape);
        let places = inputs().filter_map(|(input, part)| Some((input.place()?, part)));
        for (place, _) in places.chain(outputs()).filter(|it| it.1.is_some()) {
            // An axis of length 1 can have any stride, which is never used.
            let strides = place.strides.unwrap_or(&dense).iter();
            strides.for_each(|stride| room.push(stride.wrapping_mul(2)));
        }
        let mut rest = &room[..];
        let mut narrow = |place: Place<'a>, part| match part {
            None => place,
            Some((part, size)) => Place {
                address: place.address.wrapping_add(part as usize * size),
                strides: rest.split_off(..dense.len()),
            },
        };
        let inputs = inputs().map(|(input, part)| match input {
            Input::Memory(place) => Input::Memory(narrow(place, part)),
            other => other,
        });
        SplitOperands {
            inputs: inputs.collect(),
            outputs: outputs().map(|(place, part)| narrow(place, part)).collect(),
        }
    }
}

impl Executable for SplitKernel {
    unsafe fn launch(&self, launch: &Launch<'_>, threads: &dyn Threads) -> Result<()> {
        let mut room = SmallVec::new();
        let SplitOperands { inputs, outputs } = &self.split(launch, &mut room);
        let launch = Launch {
            inputs,
            outputs,
            ..*launch
        };
        // SAFETY: each part lies inside its complex element and is aligned as that is. Parts of
        // operands that the caller has kept clear of each other are clear too, and those of the very
        // same elements are either the same or clear.
        unsafe { self.real.launch(&launch, threads) }
    }
}
