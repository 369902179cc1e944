//! Running an operator's rule backwards, by trying it.
//!
//! A rule is written forwards only. To learn of an input, likely values are tried, and one counts
//! as known if the rule accepts it and refuses its neighbours. So no operator needs a second rule.

use ndweave_layout::{DType, Dim, Dims, PartialShape, Result};

use crate::Meta;

/// No operator insists on a higher rank, unless its other arrays have one.
const COMMON_RANKS: usize = 6;
/// An extent that every number up to 16 divides, so that strides and groups accept it.
const ROUND: usize = 720_720;

/// The numbers of channels, other than 1, that an operator on images may accept.
const CHANNELS: [usize; 2] = [3, 4];

/// An operator's rule, and what is known of its inputs and results.
pub(crate) struct Probe<'a> {
    pub rule: &'a dyn Fn(&[Meta]) -> Result<Vec<Meta>>,
    pub inputs: Vec<Meta>,
    pub outputs: Vec<Meta>,
}

impl Probe<'_> {
    /// The rule's results if the input had this shape, unless it refuses.
    fn results(&mut self, input: usize, dims: Dims<Dim>) -> Option<Vec<Meta>> {
        let known = std::mem::replace(&mut self.inputs[input].shape, dims.into());
        let results = (self.rule)(&self.inputs);
        self.inputs[input].shape = known;
        results.ok()
    }

    fn fits(&mut self, input: usize, dims: Dims<Dim>) -> bool {
        let results = self.results(input, dims);
        results.is_some_and(|results| {
            results
                .iter()
                .zip(&self.outputs)
                .all(|(a, b)| a.shape.unify(&b.shape).is_some())
        })
    }

    fn known_shapes(&self) -> impl Iterator<Item = &[Dim]> {
        let nearby = self
            .outputs
            .iter()
            .take(4)
            .chain(self.inputs.iter().take(8));
        nearby.filter_map(|meta| meta.shape.dims())
    }

    pub fn find_shape(&mut self, input: usize) {
        let shape = self.inputs[input].shape.0.clone();
        let Some(mut dims) = shape.or_else(|| self.only_rank(input)) else {
            return;
        };
        for axis in 0..dims.len() {
            if dims[axis] == Dim::UNKNOWN {
                dims[axis] = Dim(self.only_extent(input, &dims, axis));
            }
        }
        self.inputs[input].shape = PartialShape(Some(dims));
    }

    fn only_rank(&mut self, input: usize) -> Option<Dims<Dim>> {
        let highest = self
            .known_shapes()
            .map(<[Dim]>::len)
            .fold(COMMON_RANKS, usize::max)
            + 1;
        let shapes = (0..=highest).map(|rank| Dims::from_elem(Dim::UNKNOWN, rank));
        let mut fitting = shapes.filter(|dims| self.fits(input, dims.clone()));
        fitting.next().filter(|_| fitting.next().is_none())
    }

    fn only_extent(&mut self, input: usize, dims: &[Dim], axis: usize) -> Option<usize> {
        let with = |extent: usize| {
            let mut dims = Dims::from_slice(dims);
            dims[axis] = extent.into();
            dims
        };
        // A split needs a multiple of its number of results.
        let round = ROUND * self.outputs.len().max(1);
        if self.fits(input, with(round)) && self.fits(input, with(2 * round)) {
            return None;
        }
        let mut likely = Vec::new();
        // Where an extent of a result follows this one along a line, that line is solved.
        let [near, far] = [round, 2 * round].map(|extent| self.results(input, with(extent)));
        for ((near, far), wanted) in near
            .iter()
            .flatten()
            .zip(far.iter().flatten())
            .zip(&self.outputs)
            .take(4)
        {
            let [near, far, wanted] =
                [near, far, wanted].map(|it| it.shape.dims().unwrap_or_default());
            let extents = near.iter().zip(far).zip(wanted);
            likely.extend(
                extents
                    .filter_map(|((near, far), wanted)| solve(round, near.0?, far.0?, wanted.0?)),
            );
        }
        // Else it is another array's extent, or what is left of another array's size.
        let size = |dims: &[Dim]| {
            dims.iter()
                .filter_map(|dim| dim.0)
                .fold(1, usize::saturating_mul)
        };
        for other in self.known_shapes() {
            likely.extend(
                other
                    .iter()
                    .filter_map(|dim| dim.0)
                    .chain(size(other).checked_div(size(dims))),
            );
        }
        likely.push(1);
        likely.sort_unstable();
        likely.dedup();
        let found = *likely
            .iter()
            .find(|&&extent| self.fits(input, with(extent)))?;
        let nearby = [
            found.saturating_add(1),
            found.saturating_sub(1),
            found.saturating_mul(2),
        ];
        let mut others = nearby.into_iter().chain(likely).chain(CHANNELS);
        others
            .all(|other| other == found || !self.fits(input, with(other)))
            .then_some(found)
    }

    /// Whether the dtype of the first result follows that of this input.
    fn leads(&self, input: usize) -> bool {
        let result = |dtype| {
            let mut inputs = vec![Meta::default().of(DType::F32); self.inputs.len()];
            inputs[input].dtype = Some(dtype);
            (self.rule)(&inputs)
                .ok()
                .and_then(|results| results[0].dtype)
        };
        result(DType::F64) == Some(DType::F64) && result(DType::F32) == Some(DType::F32)
    }

    /// Inputs that decide the result's dtype are taken to share it. Any other, such as an index or a
    /// mask, gets the dtype of the first input if that is a float.
    pub fn find_dtypes(&mut self, are_uniform: bool) {
        if self.inputs.iter().all(|input| input.dtype.is_some()) {
            return;
        }
        let leads: Vec<_> = (0..self.inputs.len())
            .map(|input| are_uniform || self.leads(input))
            .collect();
        let leaders = self.inputs.iter().zip(&leads).filter(|(_, leads)| **leads);
        let common = leaders
            .filter_map(|(input, _)| input.dtype)
            .next()
            .or(self.outputs[0].dtype);
        let first = self.inputs[0].dtype.filter(|dtype| dtype.is_float());
        for (input, leads) in self.inputs.iter_mut().zip(leads) {
            input.dtype = input.dtype.or(if leads { common } else { first });
        }
    }
}

/// Solves `f(x) = wanted` for the linear `f` with `f(round) = near` and `f(2 * round) = far`.
fn solve(round: usize, near: usize, far: usize, wanted: usize) -> Option<usize> {
    let [near, far, wanted, round] = [near, far, wanted, round].map(|it| it as i128);
    (round + ((wanted - near) * round).checked_div(far - near)?)
        .try_into()
        .ok()
}
