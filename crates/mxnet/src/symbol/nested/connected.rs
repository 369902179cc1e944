//! Connecting the inputs of a loop or a branch to its subgraphs, to run and to infer them.

use std::sync::Arc;

use ndweave_array::{Array, DType, tape};
use ndweave_graph::Meta;
use ndweave_layout::{Dim, Dims, Extent, Result, ensure, error, rules};

use super::Subgraph;

pub(super) type Positions = Dims<usize>;

/// A subgraph, with the input of the node that each of its variables reads.
pub(super) struct Connected {
    pub graph: Arc<Subgraph>,
    sources: Positions,
}

impl Connected {
    pub fn new(
        name: &str,
        graph: &Arc<Subgraph>,
        sources: Positions,
        outputs: usize,
    ) -> Result<Self> {
        ensure!(
            (sources.len(), outputs) == (graph.inputs(), graph.outputs()),
            Value,
            "its attributes give `{name}` {} inputs and {outputs} outputs, but that has {} and {}",
            sources.len(),
            graph.inputs(),
            graph.outputs()
        );
        let graph = graph.clone();
        Ok(Self { graph, sources })
    }

    /// How many inputs the node needs for these subgraphs.
    pub fn count(all: &[&Self]) -> usize {
        let last = all.iter().flat_map(|it| &it.sources).max();
        last.map_or(0, |last| last.saturating_add(1))
    }

    pub fn call(&self, inputs: &[Array]) -> Result<Vec<Array>> {
        let operands: Vec<_> = self.sources.iter().map(|&at| &inputs[at]).collect();
        self.graph.call(&operands)
    }

    /// Whether the one value that the subgraph gives is true. This waits for that value.
    pub fn holds(&self, inputs: &[Array]) -> Result<bool> {
        let truth = tape::unrecorded(|| self.call(inputs))?.remove(0);
        check_condition(&Meta::from(&truth))?;
        tape::unrecorded(|| truth.astype(DType::Bool))?.item()
    }

    pub fn infer(&self, inputs: &mut [Meta], outputs: &mut [Meta]) -> Result<()> {
        let mut operands: Vec<_> = self.sources.iter().map(|&at| inputs[at].clone()).collect();
        self.graph.infer(&mut operands, outputs)?;
        let mut found = self.sources.iter().zip(&mut operands);
        found.try_for_each(|(&at, found)| equate("an input", &mut inputs[at], found))
    }

    pub fn infer_condition(&self, inputs: &mut [Meta]) -> Result<()> {
        let mut truth = [Meta::default()];
        self.infer(inputs, &mut truth)?;
        check_condition(&truth[0])
    }
}

fn check_condition(truth: &Meta) -> Result<()> {
    let size = truth.shape.dims().and_then(|dims| rules::size(dims).0);
    ensure!(
        size.is_none_or(|size| size == 1),
        Shape,
        "the condition must be one value, but has the shape {}",
        truth.shape
    );
    Ok(())
}

/// Tells each of two values, which must be alike, what is known of the other.
pub(super) fn equate(what: &str, a: &mut Meta, b: &mut Meta) -> Result<()> {
    let shape = a.shape.unify(&b.shape);
    let shape = shape.ok_or_else(|| {
        error!(
            Shape,
            "{what} must keep one shape, but has both {} and {}", a.shape, b.shape
        )
    })?;
    if let Some((first, second)) = a.dtype.zip(b.dtype) {
        ensure!(
            first == second,
            DType,
            "{what} must keep one dtype, but has both {first} and {second}; cast one of them"
        );
    }
    let dtype = a.dtype.or(b.dtype);
    *a = Meta { shape, dtype };
    *b = a.clone();
    Ok(())
}

/// As [`equate`], for an array and each of its rows. It also learns or tells their number.
pub(super) fn equate_rows(
    what: &str,
    whole: &mut Meta,
    row: &mut Meta,
    length: &mut Dim,
) -> Result<()> {
    let with_length = |dims: &[Dim]| rules::inserted(dims, 0, *length);
    equate(what, whole, &mut row.reshaped(with_length)?)?;
    row.dtype = whole.dtype;
    if let Some(dims) = whole.shape.dims() {
        let refusal = || error!(Shape, "{what} needs an axis for the steps, and has none");
        let (first, rest) = dims.split_first().ok_or_else(refusal)?;
        let agreed = first.unify(*length);
        *length = agreed.ok_or_else(|| {
            error!(
                Shape,
                "{what} has {first} rows, but there are {length} steps"
            )
        })?;
        row.shape = Dims::from_slice(rest).into();
        whole.shape = rules::inserted(rest, 0, *length)?.into();
    }
    Ok(())
}

/// Repeats `step` until it adds nothing to what is known. A loop's states lead from its results
/// back to its inputs, so one pass is not enough.
pub(super) fn settle(
    inputs: &mut [Meta],
    outputs: &mut [Meta],
    mut step: impl FnMut(&mut [Meta], &mut [Meta]) -> Result<()>,
) -> Result<()> {
    loop {
        let before = [&*inputs, &*outputs].concat();
        step(inputs, outputs)?;
        if before.iter().eq(inputs.iter().chain(&*outputs)) {
            return Ok(());
        }
    }
}
