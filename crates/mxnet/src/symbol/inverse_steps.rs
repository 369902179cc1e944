//! The steps that inverse rules are made of. Each gives `None` if it has nothing to add.

use ndweave_graph::Meta;
use ndweave_layout::{AxisSet, Dim, Dims, resolve_axis, rules};

/// Adds to what is known of an input. What contradicts that is left to the forward rule to report.
pub(super) fn learn(input: &mut Meta, dims: &[Dim]) -> Option<()> {
    input.shape = input.shape.unify(&Dims::from_slice(dims).into())?;
    Some(())
}

/// An input has the result's rank, and its extents on the axes that `is_kept` accepts.
pub(super) fn keep(
    input: &mut Meta,
    result: &[Dim],
    is_kept: impl Fn(usize) -> bool,
) -> Option<()> {
    let extent = |(axis, &extent)| if is_kept(axis) { extent } else { Dim::UNKNOWN };
    learn(
        input,
        &Dims::from_iter(result.iter().enumerate().map(extent)),
    )
}

/// Sets one extent of an input, once its rank is known.
pub(super) fn set(input: &mut Meta, axis: isize, extent: Dim) -> Option<()> {
    let mut dims = Dims::from_elem(Dim::UNKNOWN, input.shape.dims()?.len());
    let axis = resolve_axis(axis, dims.len()).ok()?;
    dims[axis] = extent;
    learn(input, &dims)
}

pub(super) fn extent(meta: &Meta, axis: isize) -> Dim {
    let at = |dims: &[Dim]| dims[resolve_axis(axis, dims.len()).ok()?].0;
    Dim(meta.shape.dims().and_then(at))
}

/// The axes of an input from `first` on hold `size` elements. That tells an only unknown one.
pub(super) fn fill(input: &mut Meta, first: usize, size: Dim) -> Option<()> {
    let (kept, dims) = input.shape.dims()?.split_at_checked(first)?;
    let open: Dims<_> = dims.iter().map(|it| it.0.map(Dim::from)).collect();
    let filled = rules::reshaped(&[size], &open).ok()?;
    learn(input, &[kept, &filled].concat())
}

/// An operand must supply each extent of the result that all the others only stretch to.
pub(super) fn broadcast(x: &mut [Meta], y: &[Dim]) -> Option<()> {
    for at in 0..x.len() {
        let others = || {
            x.iter()
                .enumerate()
                .filter(|it| it.0 != at)
                .map(|it| it.1.shape.dims())
        };
        let are_shorter = others().all(|it| it.is_some_and(|it| it.len() < y.len()));
        let Some(rank) = x[at]
            .shape
            .dims()
            .map(<[_]>::len)
            .or(are_shorter.then_some(y.len()))
        else {
            continue;
        };
        let extent = |(back, &extent): (usize, &Dim)| {
            let stretches =
                |dims: &[Dim]| dims.iter().rev().nth(back).is_none_or(|&it| it == 1.into());
            let is_needed = extent == 1.into() || others().all(|it| it.is_some_and(stretches));
            if is_needed { extent } else { Dim::UNKNOWN }
        };
        let dims: Dims<_> = y
            .iter()
            .rev()
            .enumerate()
            .take(rank)
            .map(extent)
            .rev()
            .collect();
        learn(&mut x[at], &dims);
    }
    Some(())
}

/// Parts that are joined along `axis`. If only `shares` of them have unknown lengths, which are
/// then equal, the rest of the result is theirs.
pub(super) fn join(x: &mut [Meta], y: &[Dim], axis: isize, shares: usize) -> Option<()> {
    let at = resolve_axis(axis, y.len()).ok()?;
    x.iter_mut()
        .try_for_each(|part| keep(part, y, |axis| axis != at))?;
    let rest =
        (x.iter().filter_map(|it| extent(it, axis).0)).try_fold(y[at].0?, usize::checked_sub)?;
    let open: Vec<_> = x
        .iter_mut()
        .filter(|it| extent(it, axis) == Dim::UNKNOWN)
        .collect();
    let length = rest
        .checked_div(open.len())
        .filter(|_| open.len() <= shares)?;
    open.into_iter()
        .try_for_each(|part| set(part, axis, length.into()))
}

pub(super) fn without(dims: &[Dim], axis: isize) -> Option<Dims<Dim>> {
    Some(rules::reduced(
        dims,
        AxisSet::resolve(&[axis], dims.len()).ok()?,
        false,
    ))
}

/// The axes of the indices take the place of the data's `axis`.
pub(super) fn take(x: &mut [Meta], y: &[Dim], axis: isize) -> Option<()> {
    let other_rank = |input: &Meta| (y.len() + 1).checked_sub(input.shape.dims()?.len());
    let rank = x[0]
        .shape
        .dims()
        .map(<[_]>::len)
        .or_else(|| other_rank(&x[1]))?;
    let (before, rest) = y.split_at_checked(resolve_axis(axis, rank).ok()?)?;
    let (indices, after) = rest.split_at_checked((y.len() + 1).checked_sub(rank)?)?;
    learn(&mut x[0], &[before, &[Dim::UNKNOWN], after].concat())?;
    learn(&mut x[1], indices)
}

/// The result's axis `i` is the input's axis `order[i]`.
pub(super) fn permute(input: &mut Meta, y: &[Dim], order: &[isize]) -> Option<()> {
    let mut dims = Dims::from_slice(y);
    for (&axis, &extent) in rules::permutation(order, y.len()).ok()?.iter().zip(y) {
        dims[axis] = extent;
    }
    learn(input, &dims)
}

/// The result lacks some axes of the input, whose extent is `lost`, or has them with length 1.
pub(super) fn reduce(
    input: &mut Meta,
    y: &[Dim],
    axes: &[isize],
    keepdims: bool,
    lost: Dim,
) -> Option<()> {
    let rank = y.len() + if keepdims { 0 } else { axes.len() };
    // Where NumPy leaves no axes, the older operators leave one of length 1.
    let may_be_padding = !keepdims && y.len() == 1 && y[0].0.is_none_or(|it| it == 1);
    if axes.is_empty() || may_be_padding && input.shape.dims()?.len() != rank {
        return None;
    }
    let (axes, mut kept) = (AxisSet::resolve(axes, rank).ok()?, y.iter().copied());
    let extent = |axis| match axes.contains(axis) {
        true if keepdims => kept.next().and(Some(lost)),
        true => Some(lost),
        false => kept.next(),
    };
    learn(input, &(0..rank).map(extent).collect::<Option<Dims<_>>>()?)
}

/// The last axis of the first operand is summed with the second's last but one, or its only one.
pub(super) fn contract(x: &mut [Meta]) -> Option<()> {
    let rank = x[1].shape.dims()?.len();
    let inner = rank.checked_sub(1)?.saturating_sub(1) as isize;
    let shared = Dim(extent(&x[0], -1).0.or(extent(&x[1], inner).0));
    set(&mut x[0], -1, shared)?;
    set(&mut x[1], inner, shared)
}
