//! An array's autograd metadata: its link to the tape, which every view of it inherits.
//!
//! The tape holds arrays, so it is a layer above this one. To the array, what it links to is opaque.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use ndweave_layout::Layout;

use super::grad_mode::{is_recording, now};

/// The history that an array shares with its views. The tape defines the type behind it.
pub(crate) type SharedHistory = Arc<dyn Any + Send + Sync>;

/// An array's place on the tape.
#[derive(Default)]
pub(crate) struct AutogradMeta {
    /// The history that began with this very array, as a recorded result or a variable has one.
    pub own: OnceLock<SharedHistory>,
    /// The history of the array that this is a view of.
    inherited: Option<SharedHistory>,
    /// The view sees only the recorded calls from this number on. One that was taken without
    /// recording is therefore a constant until a write to its base is recorded.
    since: u64,
    /// For a view that was taken while recording, where the array that it was taken from lies.
    pub base_layout: Option<Arc<Layout>>,
}

impl AutogradMeta {
    /// For an array with which a history begins.
    pub fn owning(history: SharedHistory) -> Self {
        Self {
            own: history.into(),
            ..Self::default()
        }
    }

    /// For a view that sees all of its base's history.
    pub fn inheriting(history: SharedHistory) -> Self {
        Self {
            inherited: Some(history),
            ..Self::default()
        }
    }

    /// For an array that takes part in no recording.
    pub fn absent() -> Self {
        Self {
            since: u64::MAX,
            ..Self::default()
        }
    }

    /// As [`AutogradMeta::absent`], for the same view. A recorded graph still finds its base.
    pub fn off_tape(&self) -> Self {
        Self {
            base_layout: self.base_layout.clone(),
            ..Self::absent()
        }
    }

    /// Whether it is that of a new array.
    #[inline]
    pub fn is_blank(&self) -> bool {
        matches!(self.history(), (None, 0))
    }

    /// The array's history, if it has one, and the number of the first call that it sees there.
    #[inline]
    pub fn history(&self) -> (Option<&SharedHistory>, u64) {
        let inherited = (self.inherited.as_ref(), self.since);
        self.own.get().map_or(inherited, |own| (Some(own), 0))
    }

    /// For the same view in another place.
    pub fn of_moved(&self) -> Self {
        let (history, since) = self.history();
        Self {
            inherited: history.cloned(),
            since,
            ..Self::default()
        }
    }

    /// For a view of an array that has this metadata and `layout`.
    #[inline]
    pub fn of_view(&self, layout: &Layout) -> Self {
        let (history, since) = self.history();
        let (since, base_layout) = match is_recording() {
            true => (since, Some(self.base_layout_or(layout))),
            false => (now(), None),
        };
        Self {
            own: OnceLock::new(),
            inherited: history.cloned(),
            since,
            base_layout,
        }
    }

    #[inline(never)]
    fn base_layout_or(&self, layout: &Layout) -> Arc<Layout> {
        (self.base_layout.clone()).unwrap_or_else(|| Arc::new(layout.clone()))
    }
}
