//! The calls behind `ndweave.profiler`, which fetch the runtime's timings in seconds.

use ndweave_array::runtime::profile::{self, Span, Total, with_profile};
use pyo3::prelude::*;

use crate::error::guard;

#[pyfunction]
pub fn set_profiling(is_on: bool) -> PyResult<()> {
    guard(|| profile::set_profiling(is_on))
}

type Spans = Vec<(String, usize, bool, f64, f64)>;

/// The threads' names, the spans, and how many spans were lost.
#[pyfunction]
pub fn profile_spans() -> PyResult<(Vec<String>, Spans, u64)> {
    let row = |span: &Span| {
        (
            span.kernel.to_string(),
            span.thread,
            span.is_part,
            span.start.as_secs_f64(),
            span.length.as_secs_f64(),
        )
    };
    guard(|| {
        with_profile(|profile| {
            (
                profile.threads.clone(),
                profile.spans.iter().map(row).collect(),
                profile.lost,
            )
        })
    })
}

type Totals = Vec<(String, u64, f64, f64, f64)>;

#[pyfunction]
pub fn profile_totals() -> PyResult<Totals> {
    let row = |(kernel, total): (&std::sync::Arc<str>, &Total)| {
        let [sum, least, most] =
            [total.sum, total.least, total.most].map(|time| time.as_secs_f64());
        (kernel.to_string(), total.count, sum, least, most)
    };
    guard(|| with_profile(|profile| profile.totals.iter().map(row).collect()))
}

/// Forgets the totals, or else the spans.
#[pyfunction]
pub fn clear_profile(totals: bool) -> PyResult<()> {
    guard(|| {
        with_profile(|profile| match totals {
            true => profile.totals.clear(),
            false => (profile.spans, profile.lost) = (Vec::new(), 0),
        })
    })
}
