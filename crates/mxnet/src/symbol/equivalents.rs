//! The operators of MXNet that mean exactly what a recorded operation does, gradient included.
//!
//! A symbol that is made of these alone also loads in MXNet.

use std::any::Any;
use std::ptr;

use ndweave_array::elementwise::unary::{ABS, NEG};
use ndweave_array::elementwise::{COPY, ElementwiseOp, OperandSlot, OperandSlots, Types, View};
use ndweave_array::tape::{Parameter, ParameterValue, Parameters, Placement};
use ndweave_graph::{Meta, Replay};
use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, DType, Shape};

use crate::attribute::Attr;
use crate::{arithmetic, table};

/// A call of an operator of the table.
pub(super) type Spelling = (&'static str, Vec<(&'static str, Attr)>);

/// A recorded operation, with the shapes and dtypes around it.
pub(super) struct Recorded<'a> {
    replay: &'a Replay,
    parameters: Parameters,
    inputs: Vec<(Shape, DType)>,
    output: (Shape, DType),
}

pub(super) fn tuple<T: TryInto<i64> + Copy>(items: &[T]) -> Attr {
    Attr::Tuple(items.iter().map(|&item| item.try_into().ok()).collect())
}

impl<'a> Recorded<'a> {
    pub fn new(replay: &'a Replay, inputs: &[&Meta]) -> Option<Self> {
        let known = |meta: &Meta| meta.shape.known().zip(meta.dtype);
        Some(Self {
            replay,
            parameters: replay.operation.parameters()?,
            inputs: inputs.iter().map(|it| known(it)).collect::<Option<_>>()?,
            output: known(&replay.outputs[0])?,
        })
    }

    fn get<T: Parameter>(&self, keyword: &str) -> Option<T> {
        T::from_value(&self.parameters.iter().find(|it| it.0 == keyword)?.1)
    }

    /// MXNet's legacy shapes cannot express an array with no axes or no elements.
    fn has_legacy_shapes(&self) -> bool {
        let mut all = self.inputs.iter().chain([&self.output]);
        all.all(|(shape, _)| !shape.is_empty() && !shape.contains(&0))
    }

    /// For a view that MXNet's operators can select from a flattened array, where it lies, and how
    /// many elements that array has.
    pub fn flat_view(&self) -> Option<(&'a Placement, usize)> {
        let operation: &'a dyn Any = &*self.replay.operation;
        let placement = operation.downcast_ref::<View>()?.placement();
        let size = self.inputs[0].0.iter().product();
        (placement.is_row_major() && self.has_legacy_shapes()).then_some((placement, size))
    }

    /// The operator, if this is one that `NDArray`'s own methods are made of. It holds for any shape.
    pub fn for_any_shape(&self) -> Option<Spelling> {
        let ([(shape, from)], (result_shape, to)) = (&self.inputs[..], &self.output) else {
            return None;
        };
        let function = match self.replay.operation.name() {
            "transpose" => {
                return Some((
                    "transpose",
                    vec![("axes", tuple(&self.get::<Shape>("axes")?))],
                ));
            }
            _ if shape != result_shape => return None,
            "convert" => &COPY,
            "elementwise" if [*from, *to].contains(&self.get::<Types>("dtypes")?.compute) => {
                self.get::<&ElementwiseOp>("function")?
            }
            _ => return None,
        };
        let names = [(&COPY, "_copy"), (&NEG, "negative"), (&ABS, "abs")];
        match names.into_iter().find(|it| ptr::eq(it.0, function))?.1 {
            name if from == to => Some((name, Vec::new())),
            "_copy" => Some(("Cast", vec![("dtype", (*to).into())])),
            _ => None,
        }
    }

    /// The operator that agrees on the recorded shapes and dtypes. The dialects promote dtypes
    /// differently, so every array must have the same one, `float32` or `float64`.
    pub fn for_recorded_shapes(&self) -> Option<Spelling> {
        let dtype = self.output.1;
        let computes_in = self
            .get::<Types>("dtypes")
            .map_or([dtype; 2], |it| [it.promoted, it.compute]);
        let mut dtypes = self.inputs.iter().map(|it| it.1).chain(computes_in);
        let is_plain = matches!(dtype, DType::F32 | DType::F64) && dtypes.all(|it| it == dtype);
        if !is_plain || !self.has_legacy_shapes() {
            return None;
        }
        let axis = || Some(Attr::from(self.get::<isize>("axis")? as i64));
        let reduction = |name| {
            let axes = Vec::from_iter(self.get::<AxisSet>("axes")?.iter());
            let attributes = vec![("axis", tuple(&axes)), ("keepdims", true.into())];
            // To MXNet, no axes means all of them.
            (!axes.is_empty()).then_some((name, attributes))
        };
        match self.replay.operation.name() {
            "elementwise" => self.elementwise(),
            "reduce"
                if self
                    .parameters
                    .contains(&("function", ParameterValue::Name("sum".into()))) =>
            {
                reduction("sum").filter(|_| self.get("combine") == Some(Reduce::Sum))
            }
            "extreme" if !self.get::<bool>("ties_share")? => match self.get("combine")? {
                Reduce::Max => reduction("max"),
                _ => reduction("min"),
            },
            "product" => reduction("prod"),
            "matmul" => match (&self.inputs[0].0[..], &self.inputs[1].0[..]) {
                ([_, _], [_, _]) => Some(("dot", Vec::new())),
                ([a, _, _], [b, _, _]) if a == b => Some(("batch_dot", Vec::new())),
                _ => None,
            },
            "concatenate" => Some(("Concat", vec![("dim", axis()?)])),
            name @ ("softmax" | "log_softmax") => Some((name, vec![("axis", axis()?)])),
            "cumsum" => {
                let axis = self
                    .get::<isize>("axis")?
                    .rem_euclid(self.output.0.len() as isize);
                Some(("_np_cumsum", vec![("axis", (axis as i64).into())]))
            }
            "stop_gradient" => Some(("BlockGrad", Vec::new())),
            "zeros" => Some((
                "_zeros",
                vec![("shape", tuple(&self.output.0)), ("dtype", dtype.into())],
            )),
            _ => None,
        }
    }

    fn elementwise(&self) -> Option<Spelling> {
        use OperandSlot::{Input, Scalar};
        let (function, operands): (&ElementwiseOp, OperandSlots) =
            (self.get("function")?, self.get("operands")?);
        let (shape, dtype) = &self.output;
        let mut shapes = self.inputs.iter().map(|it| &it.0);
        let broadcast = shapes.try_fold(Shape::new(), |a, b| {
            ndweave_layout::rules::broadcast(&a, b).ok()
        });
        let binary = || arithmetic::on_floats(function);
        let with_number = |name, number| Some((name, vec![("scalar", Attr::Number(number))]));
        match operands[..] {
            [Scalar(value)] if ptr::eq(function, &COPY) => {
                let value = ("value", Attr::Number(value.to_f64().into()));
                Some((
                    "_full",
                    vec![("shape", tuple(shape)), ("dtype", (*dtype).into()), value],
                ))
            }
            // MXNet's operators do not stretch their result beyond their operands.
            _ if broadcast? != *shape => None,
            [Input] => Some((table::name_of_function(function)?, Vec::new())),
            [Input, Input] => Some((binary()?.broadcast[0], Vec::new())),
            [Input, Scalar(number)] => with_number(binary()?.scalar[0], number.to_f64().into()),
            [Scalar(number), Input] => {
                with_number(binary()?.exactly_reversed()?, number.to_f64().into())
            }
            _ => None,
        }
    }
}
