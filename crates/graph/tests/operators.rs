//! A dialect of three operators, to show that the graph layer needs nothing of MXNet's.

use ndweave_array::autograd::GradReq;
use ndweave_array::{Array, DType, Result};
use ndweave_graph::{Aspect, Meta, Node, Operator, Outputs, Symbol};
use ndweave_layout::{Dim, Dims, PartialShape, rules};

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Variable,
    /// Multiplies by a matrix with this many columns.
    Dense(usize),
    Add,
}

impl Operator for Op {
    fn name(&self) -> &str {
        "op"
    }

    fn is_variable(&self) -> bool {
        *self == Self::Variable
    }

    fn infer(&self, x: &[Meta]) -> Result<Vec<Meta>> {
        let Self::Dense(columns) = *self else {
            return Ok(vec![x[0].unified(&x[1])?]);
        };
        let result = x[0].reshaped(|dims| {
            let weight = [dims.last().copied().unwrap_or(Dim::UNKNOWN), columns.into()];
            x[1].expect("weight", &weight, None)?;
            rules::same(dims, &[Dim::UNKNOWN; 2])
                .map(|dims| Dims::from_slice(&[dims[0], weight[1]]))
        });
        Ok(vec![result?])
    }

    fn infer_inputs(&self, x: &mut [Meta], y: &[Meta]) -> Result<()> {
        let shape = match (self, y[0].shape.dims()) {
            (Self::Dense(_), Some(&[rows, _])) => Dims::from_slice(&[rows, Dim::UNKNOWN]).into(),
            _ => y[0].shape.clone(),
        };
        x[0].shape = x[0].shape.unify(&shape).unwrap_or_default();
        Ok(())
    }

    fn run(&self, x: &[&Array], _: Option<&PartialShape>) -> Result<Outputs> {
        let result = match self {
            Self::Dense(_) => x[0].matmul(x[1]),
            _ => x[0].add(x[1]),
        };
        Ok([result?].into())
    }

    fn is_repeatable(&self, _: bool) -> bool {
        true
    }
}

fn node(name: &str, op: Op, inputs: &[&Symbol<Op>]) -> Symbol<Op> {
    let ports = inputs.iter().map(|input| input.ports[0].clone());
    Node::new(name.into(), op, ports.collect(), 1).into()
}

fn network() -> Symbol<Op> {
    let [x, weight, shift] = ["x", "weight", "shift"].map(|name| node(name, Op::Variable, &[]));
    node(
        "sum",
        Op::Add,
        &[&node("dense", Op::Dense(3), &[&x, &weight]), &shift],
    )
}

#[test]
fn inference_runs_both_ways() -> Result<()> {
    let known = [("shift", Meta::known(&[5, 3], DType::F64))];
    let inferred = network().infer(&known, Aspect::Both)?;
    assert_eq!(inferred.arguments[0].shape.to_string(), "(5, ?)");
    assert_eq!(inferred.arguments[1].shape.to_string(), "(?, 3)");
    assert_eq!(inferred.arguments[0].dtype, Some(DType::F64));

    let known = [("x", Meta::known(&[4, 2], DType::F64)), known[0].clone()];
    let refusal = network()
        .infer(&known, Aspect::Shapes)
        .unwrap_err()
        .to_string();
    assert!(refusal.contains("in node \"sum\""), "{refusal}");
    Ok(())
}

#[test]
fn an_executor_computes_and_differentiates() -> Result<()> {
    let known = [("x", Meta::known(&[1, 2], DType::F32))];
    let executor = network().simple_bind(&known, &[], &|_| GradReq::Write)?;
    executor
        .arguments()
        .iter()
        .try_for_each(|argument| argument.fill(2))?;
    assert_eq!(executor.forward(true)?[0].to_vec::<f32>()?, [10.; 3]);
    executor.backward(&[])?;
    assert_eq!(executor.gradients()[0].unwrap().to_vec::<f32>()?, [6.; 2]);
    Ok(())
}
