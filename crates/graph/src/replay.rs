//! An operation from the tape, as part of a graph.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_array::tape::Operation;
use ndweave_layout::{Result, ensure};

use crate::{Meta, Outputs};

/// An operation that was recorded, with the shapes and dtypes that its results had.
///
/// A composed operator chooses its steps from the shapes that it sees, as `mean` chooses a divisor.
/// So a recording holds for those shapes alone, and they are the rule of each of its operations.
#[derive(Clone)]
pub struct Replay {
    /// The operator and its parameters.
    pub operation: Arc<dyn Operation>,
    /// What it gives.
    pub outputs: Vec<Meta>,
}

impl Replay {
    /// Computes the results, and refuses any that the later nodes were not recorded for.
    pub fn run(&self, inputs: &[&Array]) -> Result<Outputs> {
        let results = self.operation.run(inputs)?;
        let (given, recorded) = (results.len(), self.outputs.len());
        ensure!(
            given == recorded,
            Value,
            "it gave {given} results, and was recorded with {recorded}"
        );
        for (result, recorded) in results.iter().map(Meta::from).zip(&self.outputs) {
            ensure!(
                result == *recorded,
                Shape,
                "it gave {}, and was recorded giving {}; record the computation again with these inputs",
                result.describe(),
                recorded.describe()
            );
        }
        Ok(results.into())
    }
}
