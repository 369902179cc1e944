//! Properties of every row.

use ndweave_array::Array;
use ndweave_layout::{DType, Dim, PartialShape};

use super::{BY_NAME, operators};
use crate::{Arity, Attr, Kind, Meta, Operator};

/// A small generator, so that the sample is the same in every run.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % sides
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.roll(items.len())]
    }

    fn integer(&mut self) -> i64 {
        self.pick(&[
            0,
            0,
            1,
            1,
            1,
            2,
            2,
            2,
            3,
            4,
            -1,
            -1,
            -2,
            -3,
            -4,
            40,
            i64::MAX,
            i64::MIN,
        ])
    }

    fn attribute(&mut self, kind: Kind) -> Attr {
        match kind {
            Kind::Bool => (self.roll(2) == 1).into(),
            Kind::Int | Kind::Count => self.integer().into(),
            Kind::Number => self
                .pick(&[0.0, 1.0, -2.5, 3.0, f64::NAN, f64::INFINITY])
                .into(),
            Kind::Ints | Kind::Shape | Kind::Bounds => {
                Attr::Tuple((0..self.roll(5)).map(|_| Some(self.integer())).collect())
            }
            Kind::DType => self.pick(DType::ALL).into(),
            Kind::Device => "cpu(1)".into(),
            Kind::Choice(choices) => self.pick(choices).into(),
        }
    }

    fn call(&mut self, operator: &Operator) -> (Vec<Array>, Vec<Option<Attr>>) {
        let count = match operator.arity {
            Arity::Fixed => operator.inputs.len(),
            Arity::LastOptional => operator.inputs.len() - self.roll(2),
            Arity::Variadic => 1 + self.roll(3),
        };
        let mut shape = Vec::new();
        let inputs = (0..count).map(|at| {
            if at == 0 || self.roll(2) == 0 {
                shape = (0..self.roll(5))
                    .map(|_| self.pick(&[0, 1, 1, 2, 2, 2, 2, 4]))
                    .collect();
            }
            Array::full(&shape, self.roll(3), self.pick(DType::ALL)).unwrap()
        });
        let inputs = inputs.collect();
        let attributes = operator.attributes.iter().map(|attribute| {
            (attribute.default.is_none() || self.roll(2) == 0)
                .then(|| self.attribute(attribute.kind))
        });
        (inputs, attributes.collect())
    }

    /// Forgets some of what is known. An extent of 0 stays, since reshape's codes depend on it.
    fn blur(&mut self, meta: &Meta) -> Meta {
        let dims = meta.shape.0.clone().filter(|_| self.roll(6) > 0);
        let dims = dims.map(|dims| {
            dims.into_iter()
                .map(|dim| {
                    if dim != 0.into() && self.roll(3) == 0 {
                        Dim::UNKNOWN
                    } else {
                        dim
                    }
                })
                .collect()
        });
        Meta {
            shape: PartialShape(dims),
            dtype: meta.dtype.filter(|_| self.roll(4) > 0),
        }
    }
}

fn agrees(partial: &Meta, full: &Meta) -> bool {
    let fits = |dims: &[Dim]| {
        full.shape
            .dims()
            .is_some_and(|known| ndweave_layout::rules::same(dims, known).is_ok())
    };
    partial.shape.dims().is_none_or(fits)
        && partial.dtype.is_none_or(|dtype| Some(dtype) == full.dtype)
}

#[test]
fn no_name_is_taken_twice() {
    assert_eq!(
        BY_NAME.len(),
        operators()
            .iter()
            .map(|operator| operator.names.len())
            .sum()
    );
}

/// Most of these calls are wrong in some way, and none may panic.
#[test]
fn rules_agree_with_results_and_with_themselves_on_partly_known_inputs() {
    let mut dice = Dice(1);
    for operator in operators() {
        let mut accepted = 0;
        for attempt in 0..100_000 {
            if attempt >= 400 && accepted >= 5 {
                break;
            }
            let (inputs, attributes) = dice.call(operator);
            let metas: Vec<Meta> = inputs.iter().map(Meta::from).collect();
            let inferred = operator.infer(&metas, &attributes);
            let blurred: Vec<_> = metas.iter().map(|meta| dice.blur(meta)).collect();
            let partial = operator.infer(&blurred, &attributes);
            let call = format!("{} of {inputs:?} with {attributes:?}", operator.name());
            let Ok(results) = operator.invoke(&inputs.iter().collect::<Vec<_>>(), &attributes, &[])
            else {
                continue;
            };
            accepted += 1;
            let results: Vec<Meta> = results.iter().map(Meta::from).collect();
            assert_eq!(inferred.as_ref(), Ok(&results), "{call}");
            let partial =
                partial.unwrap_or_else(|error| panic!("{call}, seen as {blurred:?}: {error}"));
            assert!(
                partial.iter().zip(&results).all(|(a, b)| agrees(a, b)),
                "{call}, seen as {blurred:?}: {partial:?}"
            );
        }
        assert!(accepted >= 5, "{} accepted almost nothing", operator.name());
    }
}
