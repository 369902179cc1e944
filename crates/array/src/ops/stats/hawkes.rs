//! The likelihood of events under Hawkes processes, in which each event makes more of its kind likely.

use ndweave_layout::Result;

use crate::ops::composite::{check_room, check_shape, composite, extents, positions};
use crate::ops::gather::as_indices;
use crate::{Array, IndexMode};

/// Independent Hawkes processes, one for each kind of event, with exponential kernels.
///
/// The rate of a kind is `background + branching * decay * memory`. Its memory grows by 1 at each of
/// its events, and otherwise falls at the rate `decay`.
#[derive(Clone, Copy)]
pub struct Hawkes<'a> {
    /// The rates without any memory, as (batch, kinds).
    pub background: &'a Array,
    /// For each kind, how many further events one event causes on average.
    pub branching: &'a Array,
    /// For each kind, how fast its memory falls.
    pub decay: &'a Array,
}

/// Sequences of events, padded to one length.
#[derive(Clone, Copy)]
pub struct Events<'a> {
    /// The time from each event's predecessor, as (batch, steps).
    pub lags: &'a Array,
    /// The kind of each event, as (batch, steps).
    pub kinds: &'a Array,
    /// How many events each sequence has.
    pub lengths: &'a Array,
    /// How long each sequence was observed.
    pub durations: &'a Array,
}

impl Hawkes<'_> {
    /// The log-likelihood of each sequence and the memory at its end, given the `memory` at its start.
    pub fn log_likelihood(&self, memory: &Array, events: Events<'_>) -> Result<[Array; 2]> {
        let Self {
            background,
            branching,
            decay,
        } = *self;
        let Events {
            lags,
            kinds,
            lengths,
            durations,
        } = events;
        let operands = [
            background, branching, decay, memory, lags, kinds, lengths, durations,
        ];
        composite("hawkes_log_likelihood", &operands, || {
            let [batch, count] = extents(background, "background", "(batch, kinds)")?;
            let [_, steps] = extents(lags, "lags", "(batch, steps)")?;
            for (array, name, shape) in [
                (branching, "branching", &[count][..]),
                (decay, "decay", &[count]),
                (memory, "memory", &[batch, count]),
                (lags, "lags", &[batch, steps]),
                (kinds, "kinds", &[batch, steps]),
                (lengths, "lengths", &[batch]),
                (durations, "durations", &[batch]),
            ] {
                check_shape(array, name, shape, "to fit the other operands")?;
            }
            check_room(lags, lags.shape())?;
            let is_event = positions(steps)?.lt(lengths.expand_dims(1)?)?;
            let (lags, all) = (is_event.select(lags, 0)?, positions(count)?);
            // Reading the numbers of the kinds refuses one that does not exist.
            let kinds = all.take(
                &is_event.select(as_indices(kinds)?, 0)?,
                0,
                IndexMode::Checked,
            )?;
            let kinds = is_event.select(kinds, -1)?;
            let faded = |memory: &Array, time: &Array| memory.mul(time.mul(decay)?.neg()?.exp()?);
            let (mut current, mut arrived) = (memory.clone(), memory.clone());
            let mut logs = memory.zeros_like()?;
            for step in (0..steps).take_while(|_| memory.size() > 0) {
                current = faded(&current, &lags.slice_axis(1, step..step + 1)?)?;
                let is_own = kinds.slice_axis(1, step..step + 1)?.eq(&all)?;
                let rates = current.mul(branching.mul(decay)?)?.add(background)?;
                logs = logs.add(is_own.select(rates, 1)?.log()?)?;
                (current, arrived) = (current.add(&is_own)?, arrived.add(&is_own)?);
            }
            let durations = durations.expand_dims(1)?;
            let last = faded(&current, &durations.sub(lags.sum(1)?.expand_dims(1)?)?)?;
            // The integral of `decay * memory` over time is all the memory that has faded.
            let expected = background
                .mul(durations)?
                .add(arrived.sub(&last)?.mul(branching)?)?;
            Ok([logs.sub(expected)?.sum(1)?, last])
        })
    }
}
