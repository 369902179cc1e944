//! Evaluating an `einsum` equation: choosing which two operands to contract next, and doing it.

use ndweave_layout::{AxisSet, DType, Dims, Result, Shape, checked_size, rules};

use super::subscripts::{Equation, Labels};
use crate::Array;

/// An operand or a partial result, with a distinct label for each of its axes.
struct Term {
    array: Array,
    labels: Labels,
}

fn filtered(labels: &[usize], keep: impl Fn(usize) -> bool) -> Labels {
    labels
        .iter()
        .copied()
        .filter(|&label| keep(label))
        .collect()
}

impl Term {
    /// Takes the diagonal of axes that share a label, and drops the axes that only broadcast.
    fn new(mut array: Array, labels: &[usize], extents: &[usize]) -> Result<Self> {
        let mut labels = Labels::from_slice(labels);
        while let Some((first, second)) = repeated_pair(&labels) {
            array = array.diagonal(0, first as isize, second as isize)?;
            labels.remove(second);
            let label = labels.remove(first);
            labels.push(label);
        }
        let is_full = |axis: &usize| array.shape()[*axis] == extents[labels[*axis]];
        let labels: Labels = (0..labels.len())
            .filter(is_full)
            .map(|axis| labels[axis])
            .collect();
        if labels.len() < array.ndim() {
            array = array.reshape(&shape_of(&labels, extents))?;
        }
        Ok(Self { array, labels })
    }

    fn has(&self, label: usize) -> bool {
        self.labels.contains(&label)
    }

    /// A view with its axes in the order of `labels`, and one of length 1 for each that it lacks.
    fn arranged(&self, labels: &[usize]) -> Result<Array> {
        let axis_of = |label: &usize| self.labels.iter().position(|it| it == label);
        let order: Dims<_> = labels.iter().filter_map(axis_of).collect();
        let mut layout = self.array.layout().permuted(&order);
        for axis in (0..labels.len()).filter(|&axis| !self.has(labels[axis])) {
            layout.insert_axis(axis, 1);
        }
        checked_size(&layout.shape)?;
        Ok(self.array.view(layout))
    }

    /// Summed over the axes whose labels are not kept, in the same dtype.
    fn summed(self, is_kept: impl Fn(usize) -> bool) -> Result<Self> {
        let axes = (0..self.labels.len()).filter(|&axis| !is_kept(self.labels[axis]));
        let axes = axes.fold(AxisSet::default(), AxisSet::with);
        if axes.is_empty() {
            return Ok(self);
        }
        Ok(Self {
            array: self.array.sum(axes)?.into_dtype(self.array.dtype())?,
            labels: filtered(&self.labels, is_kept),
        })
    }
}

/// The first two axes that have the same label.
fn repeated_pair(labels: &[usize]) -> Option<(usize, usize)> {
    pairs(labels.len()).find(|&(first, second)| labels[first] == labels[second])
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
}

fn shape_of(labels: &[usize], extents: &[usize]) -> Shape {
    labels.iter().map(|&label| extents[label]).collect()
}

/// The product of two terms, summed over the labels that are not kept.
fn contract(a: Term, b: Term, is_kept: &dyn Fn(usize) -> bool, extents: &[usize]) -> Result<Term> {
    // A label that only one of them has is summed first, which makes the product smaller.
    let a = a.summed(|label| is_kept(label) || b.has(label))?;
    let b = b.summed(|label| is_kept(label) || a.has(label))?;
    let batch = filtered(&a.labels, |label| b.has(label) && is_kept(label));
    let inner = filtered(&a.labels, |label| b.has(label) && !is_kept(label));
    let rows = filtered(&a.labels, |label| !b.has(label));
    let columns = filtered(&b.labels, |label| !a.has(label));
    if inner.is_empty() || rows.is_empty() && columns.is_empty() {
        // No element is used in more than one sum, so a fused product and sum is the best there is.
        let labels: Labels = a.labels.iter().chain(&columns).copied().collect();
        let array = a.arranged(&labels)?.mul(b.arranged(&labels)?)?;
        return Term { array, labels }.summed(is_kept);
    }
    let as_matrices = |term: &Term, down: &[usize], across: &[usize]| {
        let mut shape = shape_of(&batch, extents);
        shape.extend([down, across].map(|labels| rules::size(&shape_of(labels, extents))));
        term.arranged(&[&batch, down, across].concat())?
            .reshape(&shape)
    };
    let product = as_matrices(&a, &rows, &inner)?.matmul(&as_matrices(&b, &inner, &columns)?)?;
    let labels: Labels = batch.iter().chain(&rows).chain(&columns).copied().collect();
    let array = product.reshape(&shape_of(&labels, extents))?;
    Ok(Term { array, labels })
}

/// How good it is to contract two terms, where less is better: by how many elements the memory in
/// use grows, and then how many multiplications it takes. See [`count_uses`].
fn cost(a: &Term, b: &Term, uses: &[usize], extents: &[usize]) -> (i128, i128) {
    let (mut size, mut work) = (1i128, 1i128);
    for &label in a
        .labels
        .iter()
        .chain(b.labels.iter().filter(|&&it| !a.has(it)))
    {
        work = work.saturating_mul(extents[label] as i128);
        if uses[label] > usize::from(a.has(label)) + usize::from(b.has(label)) {
            size = size.saturating_mul(extents[label] as i128);
        }
    }
    (size - a.array.size() as i128 - b.array.size() as i128, work)
}

/// For each label, how many of the terms and the result have it.
fn count_uses(terms: &[Term], equation: &Equation) -> Vec<usize> {
    let mut uses = vec![0; equation.extents.len()];
    for &label in terms
        .iter()
        .flat_map(|term| &term.labels)
        .chain(&equation.output)
    {
        uses[label] += 1;
    }
    uses
}

/// There must be at least one operand, and the equation must have been resolved for them.
pub(super) fn evaluate(equation: &Equation, operands: &[&Array]) -> Result<Array> {
    let Equation {
        inputs,
        output,
        extents,
    } = equation;
    let dtype = operands
        .iter()
        .map(|it| it.dtype())
        .fold(DType::Bool, DType::promote);
    let mut terms = (operands.iter().zip(inputs))
        .map(|(operand, labels)| Term::new(operand.cast(dtype)?, labels, extents))
        .collect::<Result<Vec<_>>>()?;
    loop {
        let uses = count_uses(&terms, equation);
        let best =
            pairs(terms.len()).min_by_key(|&(a, b)| cost(&terms[a], &terms[b], &uses, extents));
        let Some((first, second)) = best else {
            return terms
                .remove(0)
                .summed(|label| output.contains(&label))?
                .arranged(output);
        };
        let (b, a) = (terms.remove(second), terms.remove(first));
        let uses = count_uses(&terms, equation);
        terms.push(contract(a, b, &|label| uses[label] > 0, extents)?);
    }
}
