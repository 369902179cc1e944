//! Properties that every operator of the table must have.

use ndweave_array::autograd::{self, Backward};
use ndweave_array::{Array, random, tape};
use ndweave_layout::{DType, Dim, PartialShape};

use super::{BY_NAME, operators};
use crate::{Arity, Attr, AttributeKind, Meta, Operator};

/// A name, the shapes of the inputs, and attributes without spaces in their values.
pub(super) type Sample = (&'static str, &'static [&'static [usize]], &'static str);

/// Valid calls of the operators for which random arguments are seldom valid.
const SAMPLES: &[&[Sample]] = &[
    super::nn::samples::SAMPLES,
    super::linalg::SAMPLES,
    super::sequence::SAMPLES,
    super::recurrent::SAMPLES,
    super::resize::SAMPLES,
    super::image::SAMPLES,
    super::colour::SAMPLES,
    super::detection::SAMPLES,
    super::attention::SAMPLES,
    super::counting::SAMPLES,
    super::multibox::SAMPLES,
    super::regions::SAMPLES,
    super::warp::SAMPLES,
    super::box_coding::SAMPLES,
    super::region_pooling::SAMPLES,
    super::contrib::SAMPLES,
    super::numpy::SAMPLES,
    super::quantised::SAMPLES,
];

/// The operators whose shapes only the values of their inputs can tell.
const SHAPED_BY_VALUES: &[&str] = &[
    "_contrib_boolean_mask",
    "_npi_bincount",
    "_npi_delete",
    "_npi_unique",
    "_npx_nonzero",
];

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

    fn attribute(&mut self, kind: AttributeKind) -> Attr {
        match kind {
            AttributeKind::Bool => (self.roll(2) == 1).into(),
            AttributeKind::Int | AttributeKind::Count => self.integer().into(),
            AttributeKind::Number => self
                .pick(&[0.0, 1.0, -2.5, 3.0, f64::NAN, f64::INFINITY])
                .into(),
            AttributeKind::Numbers => Attr::Numbers(vec![0.5; self.roll(3)]),
            AttributeKind::Ints | AttributeKind::Shape | AttributeKind::Bounds => {
                Attr::Tuple((0..self.roll(5)).map(|_| Some(self.integer())).collect())
            }
            AttributeKind::DType => self.pick(DType::REAL).into(),
            AttributeKind::Text => self.pick(&["i", "ii->i", "...,...", "(1, 2)", "?"]).into(),
            AttributeKind::Device => "cpu(1)".into(),
            AttributeKind::Choice(choices) => self.pick(choices).into(),
        }
    }

    fn call(&mut self, operator: &Operator) -> (Vec<Array>, Vec<Option<Attr>>) {
        let count = match operator.arity {
            Arity::Fixed => operator.inputs.len(),
            Arity::Optional(optional) => operator.inputs.len() - self.roll(optional + 1),
            Arity::Variadic => 1 + self.roll(3),
        };
        let mut shape = Vec::new();
        let inputs = (0..count).map(|at| {
            if at == 0 || self.roll(2) == 0 {
                shape = (0..self.roll(5))
                    .map(|_| self.pick(&[0, 1, 1, 2, 2, 2, 2, 4]))
                    .collect();
            }
            Array::full(&shape, self.roll(3), self.pick(DType::REAL)).unwrap()
        });
        let inputs = inputs.collect();
        let attributes = operator.attributes.iter().map(|attribute| {
            (attribute.default.is_none() || self.roll(2) == 0)
                .then(|| self.attribute(attribute.kind))
        });
        (inputs, attributes.collect())
    }

    /// A valid call with one or two things changed.
    fn call_near(
        &mut self,
        operator: &Operator,
        (_, shapes, attributes): &Sample,
    ) -> (Vec<Array>, Vec<Option<Attr>>) {
        let pairs = attributes
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap());
        let pairs: Vec<_> = pairs
            .map(|(keyword, text)| (keyword, Attr::from(text)))
            .collect();
        let mut attributes = operator.arrange(&pairs).unwrap();
        let mut shapes: Vec<_> = shapes.iter().map(|shape| shape.to_vec()).collect();
        let mut dtypes = vec![self.pick(&[DType::F16, DType::F32, DType::F64]); shapes.len()];
        for _ in 0..self.roll(3) {
            let input = self.roll(shapes.len());
            match self.roll(8) {
                0 => dtypes[input] = self.pick(DType::REAL),
                1 => dtypes.fill(self.pick(DType::REAL)),
                2 => drop(shapes[input].pop()),
                3 | 4 if !shapes[input].is_empty() => {
                    // The same extent changes everywhere, so that the call may stay valid.
                    let (old, new) = (self.pick(&shapes[input]), self.pick(&[0, 0, 1, 7]));
                    shapes
                        .iter_mut()
                        .flatten()
                        .filter(|extent| **extent == old)
                        .for_each(|extent| *extent = new);
                }
                _ if !attributes.is_empty() => {
                    let at = self.roll(attributes.len());
                    attributes[at] = Some(match operator.attributes[at].kind {
                        AttributeKind::Shape if self.roll(2) == 0 => {
                            Attr::Tuple(vec![Some(self.integer()); 2])
                        }
                        kind => self.attribute(kind),
                    });
                }
                _ => {}
            }
        }
        let inputs = shapes
            .iter()
            .zip(dtypes)
            .map(|(shape, dtype)| Array::full(shape, self.roll(3), dtype).unwrap());
        (inputs.collect(), attributes)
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
            .sum::<usize>()
    );
}

/// Makes the call, which is said to have no effects, and checks that it has none.
fn invoke_without_effects(operator: &Operator, inputs: &[Array], attributes: &[Option<Attr>]) {
    let (inputs, state): (Vec<_>, _) = (inputs.iter().collect(), Some(random::state_for(1)));
    let values = || inputs.iter().map(|it| it.to_string()).collect::<Vec<_>>();
    let (before, outer) = (values(), random::swap_state(state));
    let _ = operator.invoke(&inputs, attributes, &[]);
    let name = operator.name();
    assert_eq!(
        random::swap_state(outer),
        state,
        "{name} must be declared random"
    );
    assert_eq!(
        values(),
        before,
        "{name} must declare that it changes its inputs"
    );
}

/// Most of these calls are wrong in some way, and none may panic. Those that are accepted have
/// gradients, and no effects but those that their definitions declare.
#[test]
fn rules_agree_with_results_and_with_themselves_on_partly_known_inputs() {
    for operator in operators() {
        // Each operator has its own generator, so that adding one leaves the others' calls
        // unchanged.
        let mut dice = Dice(operator.name().bytes().map(u64::from).sum());
        let mut accepted = 0;
        let samples: Vec<_> = SAMPLES
            .iter()
            .copied()
            .flatten()
            .filter(|sample| operator.names.contains(&sample.0))
            .collect();
        for attempt in 0..100_000 {
            if attempt >= 400 && accepted >= 5 {
                break;
            }
            let (inputs, attributes) = match samples.get(attempt % (samples.len() + 1)) {
                Some(sample) => dice.call_near(operator, sample),
                None => dice.call(operator),
            };
            let metas: Vec<Meta> = inputs.iter().map(Meta::from).collect();
            let inferred = operator.infer(&metas, &attributes);
            let blurred: Vec<_> = metas.iter().map(|meta| dice.blur(meta)).collect();
            let partial = operator.infer(&blurred, &attributes);
            let call = format!("{} of {inputs:?} with {attributes:?}", operator.name());
            let is_recorded = attempt % 3 == 0;
            let variables: Vec<_> = inputs
                .iter()
                .filter(|input| is_recorded && input.attach_grad().is_ok())
                .collect();
            let invoke = || operator.invoke(&inputs.iter().collect::<Vec<_>>(), &attributes, &[]);
            let Ok(results) = (if is_recorded {
                autograd::record(invoke)
            } else {
                invoke()
            }) else {
                continue;
            };
            if !variables.is_empty() && !results.is_empty() {
                let pass = results.iter().fold(Backward::new(), Backward::head);
                let gradients = pass.create_graph(attempt % 2 == 0).grad(&variables);
                for (gradient, variable) in gradients
                    .unwrap_or_else(|error| panic!("{call}: {error}"))
                    .iter()
                    .zip(variables)
                {
                    assert_eq!(Meta::from(gradient), Meta::from(variable), "{call}");
                }
            }
            for is_training in [false, true] {
                if accepted < 20 && operator.is_repeatable(&attributes, is_training) {
                    tape::in_mode(false, is_training, || {
                        invoke_without_effects(operator, &inputs, &attributes)
                    });
                }
            }
            accepted += 1;
            let results: Vec<Meta> = results.iter().map(Meta::from).collect();
            let inferred = inferred.unwrap_or_else(|error| panic!("{call}: {error}"));
            let is_complete = |meta: &Meta| {
                meta.dtype.is_some()
                    && (meta.shape.known().is_some()
                        || SHAPED_BY_VALUES.contains(&operator.names[0]))
            };
            assert!(
                inferred.len() == results.len()
                    && inferred
                        .iter()
                        .zip(&results)
                        .all(|(a, b)| is_complete(a) && agrees(a, b)),
                "{call}: {inferred:?}"
            );
            let partial =
                partial.unwrap_or_else(|error| panic!("{call}, seen as {blurred:?}: {error}"));
            assert!(
                partial.iter().zip(&results).all(|(a, b)| agrees(a, b)),
                "{call}, seen as {blurred:?}: {partial:?}"
            );
        }
        assert!(accepted >= 5, "{} accepted almost nothing", operator.name());
    }
    // Some calls fail on their values, which would otherwise be printed at exit.
    let _ = ndweave_array::waitall();
}
