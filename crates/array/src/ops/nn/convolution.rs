//! Convolution, its transpose and its gradients, which are one operation seen from three sides.

use ndweave_kernel::{Convolved, Primitive, Slide};
use ndweave_layout::{AxisSet, DType, Dims, Result, Shape, Tuple, ensure, rules};

use super::{check_slides, dense, has_channels_last, working_dtype};
use crate::ops::run_primitive;
use crate::{Array, tape};

const ROLES: [Convolved; 3] = [Convolved::Image, Convolved::Filters, Convolved::Response];

/// How filters move over an image.
#[derive(Clone)]
pub struct Convolution {
    /// One for each spatial axis.
    pub slides: Dims<Slide>,
    /// The channels and the features are cut into this many parts, which do not mix.
    pub groups: usize,
}

impl Convolution {
    /// Computes the `wanted` array, of `shape`, from the other two in the order of [`Convolved`].
    /// A `bias` is added along its second axis. The result is `float32` or `float64`.
    pub fn compute(
        &self,
        wanted: Convolved,
        shape: &[usize],
        given: [&Array; 2],
        bias: Option<&Array>,
    ) -> Result<Array> {
        let inputs: Vec<_> = given.into_iter().chain(bias).collect();
        let place = ROLES.iter().take_while(|&&role| role != wanted).count();
        let forward = || self.run(place, shape, &inputs);
        tape::record("convolution", &inputs, forward, |entry, _| {
            for input in 0..2 {
                let (this, shape) = (self.clone(), Shape::from_slice(given[input].shape()));
                let [role, other_role] = [input, 1 - input].map(|at| at + usize::from(at >= place));
                entry.gradient(input, [given[1 - input]], move |seed, [other]| {
                    let given = if place < other_role {
                        [seed, other]
                    } else {
                        [other, seed]
                    };
                    this.compute(ROLES[role], &shape, given, None)
                });
            }
            if bias.is_some() {
                entry.gradient(2, [], |seed, []| {
                    seed.sum(AxisSet::default().with(1).complement(seed.ndim()))
                });
            }
        })
    }

    /// `place` is the position of the result among the [`ROLES`].
    fn run(&self, place: usize, shape: &[usize], inputs: &[&Array]) -> Result<Array> {
        let mut shapes = [shape, inputs[0].shape(), inputs[1].shape()];
        shapes[..=place].rotate_left(1);
        self.check(shapes)?;
        let dtype = working_dtype(
            inputs
                .iter()
                .fold(DType::Bool, |dtype, input| dtype.promote(input.dtype())),
        );
        let result = inputs[0].new_result(shape, dtype)?;
        if let Some(bias) = inputs.get(2) {
            ensure!(
                ROLES[place] != Convolved::Filters,
                Value,
                "filters take no bias"
            );
            rules::same(bias.shape(), &shape[1..2])?;
        }
        if inputs[0].size() == 0 || inputs[1].size() == 0 {
            match inputs.get(2) {
                Some(&bias) => result.move_axis(1, -1)?.assign(bias)?,
                None => result.fill(0)?,
            }
            return Ok(result);
        }
        let [_, filters, response] = shapes;
        let cost = rules::size(response).saturating_mul(rules::size(&filters[1..])) / 4;
        // The gradient of filters takes one group at a time, and would use little of each cache line.
        let is_narrow = ROLES[place] == Convolved::Filters && self.groups > 1 && filters[1] < 16;
        let roles = ROLES.iter().filter(|&&role| role != ROLES[place]);
        let mut may_stay = roles.map(|&role| role != Convolved::Filters && !is_narrow);
        let inputs = inputs
            .iter()
            .map(|&input| {
                let stays = may_stay.next() == Some(true)
                    && input.device().is_host()
                    && has_channels_last(input, 1);
                match stays {
                    true if input.dtype() == dtype => Ok(input.clone()),
                    true => input.astype_in_layout(dtype),
                    false => dense(input, dtype),
                }
            })
            .collect::<Result<Vec<_>>>()?;
        let primitive = Primitive::Convolve {
            slides: self.slides.clone(),
            groups: self.groups,
            wanted: ROLES[place],
        };
        run_primitive(
            "convolution",
            primitive,
            &inputs.iter().collect::<Vec<_>>(),
            &[&result],
            cost.max(result.size()),
        )?;
        Ok(result)
    }

    /// The primitive relies on this.
    fn check(&self, [image, filters, response]: [&[usize]; 3]) -> Result<()> {
        check_slides(&self.slides)?;
        let fit = [image, filters, response]
            .iter()
            .all(|shape| shape.len() == self.slides.len() + 2)
            && image[0] == response[0]
            && filters[0] == response[1]
            && self.groups > 0
            && filters[0].is_multiple_of(self.groups)
            && filters[1].checked_mul(self.groups) == Some(image[1])
            && self
                .slides
                .iter()
                .map(|slide| &slide.taps)
                .eq(&filters[2..]);
        let (image, filters, response, groups) =
            (Tuple(image), Tuple(filters), Tuple(response), self.groups);
        ensure!(
            fit,
            Shape,
            "an image {image} and filters {filters} in {groups} groups cannot give {response}"
        );
        Ok(())
    }
}
