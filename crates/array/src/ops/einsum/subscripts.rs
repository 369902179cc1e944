//! The notation of `einsum`: parsing it, and matching it with the shapes of the operands.

use std::fmt;
use std::str::FromStr;

use ndweave_layout::{Dims, Error, Result, Tuple, ensure, error};

/// What names one axis of an operand, or several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subscript {
    /// A label in the text form.
    Letter(char),
    /// A label in the form that gives a list of numbers for each operand.
    Number(usize),
    /// `...`, for all the axes that have no label.
    Ellipsis,
}

impl fmt::Display for Subscript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Letter(letter) => write!(f, "'{letter}'"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Ellipsis => f.write_str("'...'"),
        }
    }
}

/// The subscripts of each operand, and of the result if they are given.
#[derive(Clone, Debug)]
pub struct Subscripts {
    /// A list for each operand.
    pub inputs: Vec<Vec<Subscript>>,
    /// `None` stands for any ellipsis, and then the labels that appear once, in ascending order.
    pub output: Option<Vec<Subscript>>,
}

impl FromStr for Subscripts {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.replace(' ', "");
        let parse = |part: &str| {
            let (before, after) = part.split_once("...").unwrap_or((part, ""));
            if !before
                .chars()
                .chain(after.chars())
                .all(|it| it.is_ascii_alphabetic())
            {
                let error = error!(
                    Value,
                    "{part:?} in {text:?} must be letters, with at most one '...'"
                );
                return Err(error.named("einsum"));
            }
            let ellipsis = (before.len() < part.len()).then_some(Subscript::Ellipsis);
            let [before, after] = [before, after].map(|it| it.chars().map(Subscript::Letter));
            Ok(before.chain(ellipsis).chain(after).collect())
        };
        let (inputs, output) = match text.split_once("->") {
            Some((inputs, output)) => (inputs, Some(output)),
            None => (&text[..], None),
        };
        Ok(Self {
            inputs: inputs.split(',').map(parse).collect::<Result<_>>()?,
            output: output.map(parse).transpose()?,
        })
    }
}

/// A label for each axis of an array. Labels are numbered from 0, and index [`Equation::extents`].
pub(super) type Labels = Dims<usize>;

/// Subscripts that fit their operands, with each axis of an ellipsis given a label of its own.
pub(super) struct Equation {
    pub inputs: Vec<Labels>,
    pub output: Labels,
    /// The length of the axes that have each label, apart from those of length 1, which broadcast.
    pub extents: Vec<usize>,
}

/// The name of one axis: its subscript and, within an ellipsis, its distance from the end of that.
/// Counting from the end makes ellipses broadcast as shapes do.
type AxisName = (Subscript, usize);

/// The name of each axis, if an ellipsis stands for `unlabelled` of them.
fn axis_names(subscripts: &[Subscript], unlabelled: usize) -> Vec<AxisName> {
    let names = |&subscript: &Subscript| {
        let count = if subscript == Subscript::Ellipsis {
            unlabelled
        } else {
            1
        };
        (0..count).rev().map(move |distance| (subscript, distance))
    };
    subscripts.iter().flat_map(names).collect()
}

impl Subscripts {
    /// The shape of the result, for operands of these shapes.
    pub fn result_shape(&self, operands: &[&[usize]]) -> Result<Dims<usize>> {
        let equation = self.resolve(operands)?;
        Ok(equation
            .output
            .iter()
            .map(|&label| equation.extents[label])
            .collect())
    }

    pub(super) fn resolve(&self, operands: &[&[usize]]) -> Result<Equation> {
        ensure!(
            self.inputs.len() == operands.len() && !operands.is_empty(),
            Value,
            "there are subscripts for {} operands, and {} operands",
            self.inputs.len(),
            operands.len()
        );
        let (mut known, mut extents, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        let mut widest_ellipsis = 0;
        for (subscripts, &shape) in self.inputs.iter().zip(operands) {
            let unlabelled = match subscripts.contains(&Subscript::Ellipsis) {
                true => (shape.len() + 1).saturating_sub(subscripts.len()),
                false => 0,
            };
            widest_ellipsis = widest_ellipsis.max(unlabelled);
            let names = axis_names(subscripts, unlabelled);
            ensure!(
                names.len() == shape.len(),
                Shape,
                "the subscripts {} do not fit the shape {}",
                Tuple(subscripts),
                Tuple(shape)
            );
            let mut labels = Labels::new();
            for (name, &extent) in names.into_iter().zip(shape) {
                let label = known.iter().position(|&it| it == name).unwrap_or_else(|| {
                    known.push(name);
                    extents.push(extent);
                    known.len() - 1
                });
                let earlier = labels.iter().position(|&it| it == label);
                ensure!(
                    earlier.is_none_or(|axis| shape[axis] == extent),
                    Shape,
                    "{} repeats on unequal axes of the shape {}",
                    name.0,
                    Tuple(shape)
                );
                if extents[label] == 1 {
                    extents[label] = extent;
                }
                ensure!(
                    extent == 1 || extent == extents[label],
                    Shape,
                    "{} has the lengths {} and {extent}",
                    name.0,
                    extents[label]
                );
                labels.push(label);
            }
            inputs.push(labels);
        }

        let subscripts = self
            .output
            .clone()
            .unwrap_or_else(|| self.implicit_output());
        let (names, mut output) = (axis_names(&subscripts, widest_ellipsis), Labels::new());
        for name in &names {
            let label = known.iter().position(|it| it == name);
            output.extend(label.filter(|label| !output.contains(label)));
        }
        ensure!(
            output.len() == names.len()
                && (widest_ellipsis == 0 || subscripts.contains(&Subscript::Ellipsis)),
            Value,
            "the result's subscripts {} must each come once, be among the operands', and keep any '...'",
            Tuple(&subscripts)
        );
        Ok(Equation {
            inputs,
            output,
            extents,
        })
    }

    fn implicit_output(&self) -> Vec<Subscript> {
        let mut labels = self.inputs.concat();
        labels.retain(|&it| it != Subscript::Ellipsis);
        labels.sort_unstable();
        let unrepeated = labels.chunk_by(|a, b| a == b).filter(|run| run.len() == 1);
        [Subscript::Ellipsis]
            .into_iter()
            .chain(unrepeated.map(|run| run[0]))
            .collect()
    }
}
