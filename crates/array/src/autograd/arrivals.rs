//! The order in which a backward pass completes its gradients, for those who send them elsewhere.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use crate::Array;
use crate::runtime::Buffer;
use crate::tape::NodeInfo;

/// Where a gradient comes in this thread's last backward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// A number that no other pass has.
    pub pass: u64,
    /// How many of the pass's gradients are complete before this one.
    pub place: usize,
    /// How many gradients the pass has.
    pub gradients: usize,
}

#[derive(Default)]
struct LastPass {
    number: u64,
    /// Each gradient's place from the end. The weak reference keeps its address from being reused.
    places: FxHashMap<(*const Buffer, isize), (usize, Weak<Buffer>)>,
}

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
thread_local!(static LAST: RefCell<LastPass> = RefCell::default());

fn key(gradient: &Array) -> (*const Buffer, isize) {
    (Arc::as_ptr(gradient.buffer()), gradient.layout().offset)
}

/// Makes later passes note what [`arrival`] needs.
pub fn watch_arrivals() {
    IS_WATCHED.store(true, Ordering::Relaxed);
}

/// Takes a pass's calls, earliest first. A gradient is complete after its variable's first use.
pub(super) fn note<'a>(calls: impl Iterator<Item = &'a NodeInfo>) {
    static PASSES: AtomicU64 = AtomicU64::new(0);
    if !IS_WATCHED.load(Ordering::Relaxed) {
        return;
    }
    let mut places = FxHashMap::default();
    let inputs = calls.flat_map(|info| info.inputs.iter().flatten());
    let nodes = inputs
        .map(|edge| &edge.output_ref.node)
        .filter(|it| it.requires_grad);
    for variable in nodes.filter_map(|node| node.variable()) {
        let (gradient, place) = (&variable.gradient, places.len());
        let entry = places.entry(key(gradient));
        entry.or_insert_with(|| (place, Arc::downgrade(gradient.buffer())));
    }
    let number = PASSES.fetch_add(1, Ordering::Relaxed);
    LAST.set(LastPass { number, places });
}

/// Where `array` comes in the last pass, if that pass wrote a gradient to it.
pub fn arrival(array: &Array) -> Option<Arrival> {
    LAST.with_borrow(|LastPass { number, places }| {
        let (from_end, _) = places.get(&key(array))?;
        Some(Arrival {
            pass: *number,
            place: places.len() - 1 - from_end,
            gradients: places.len(),
        })
    })
}
