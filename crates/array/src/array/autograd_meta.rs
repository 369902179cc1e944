//! An array's autograd metadata: its link to the tape, which every view of it inherits.
//!
//! The tape holds arrays, so it is a layer above this one. To the array, what it links to is opaque.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use ndweave_layout::Layout;
use once_cell::race::OnceBox;

use super::grad_mode::{is_recording, now};

/// The history that an array shares with its views. The tape defines the type behind it.
pub(crate) type SharedHistory = Arc<dyn Any + Send + Sync>;

/// An array's place on the tape.
#[derive(Default)]
pub(crate) struct AutogradMeta {
    /// Most arrays have none.
    links: OnceBox<Links>,
    /// The view sees only the recorded calls from this number on. One that was taken without
    /// recording is therefore a constant until a write to its base is recorded.
    since: u64,
}

#[derive(Default)]
struct Links {
    /// The history that began with this very array, as a recorded result or a variable has one.
    own: OnceLock<SharedHistory>,
    /// The history of the array that this is a view of.
    inherited: Option<SharedHistory>,
    base_layout: Option<Arc<Layout>>,
}

impl AutogradMeta {
    #[inline(always)]
    fn of(inherited: Option<&SharedHistory>, base_layout: Option<Arc<Layout>>, since: u64) -> Self {
        let links = match inherited.is_some() || base_layout.is_some() {
            true => OnceBox::with_value(Box::new(Links {
                own: OnceLock::new(),
                inherited: inherited.cloned(),
                base_layout,
            })),
            false => OnceBox::new(),
        };
        Self { links, since }
    }

    /// For an array with which a history begins.
    pub fn owning(history: SharedHistory) -> Self {
        let links = OnceBox::with_value(Box::new(Links {
            own: history.into(),
            ..Links::default()
        }));
        Self { links, since: 0 }
    }

    /// For a view that sees all of its base's history.
    pub fn inheriting(history: &SharedHistory) -> Self {
        Self::of(Some(history), None, 0)
    }

    /// The history that began with this very array, as a recorded result or a variable has one.
    #[inline]
    pub fn own(&self) -> Option<&SharedHistory> {
        self.links.get()?.own.get()
    }

    /// As [`AutogradMeta::own`]. If there is none, the one that `begin` gives starts here.
    pub fn own_or_begin(&self, begin: impl FnOnce() -> SharedHistory) -> &SharedHistory {
        self.links.get_or_init(Box::default).own.get_or_init(begin)
    }

    /// For a view that was taken while recording, where the array that it was taken from lies.
    pub fn base_layout(&self) -> Option<Arc<Layout>> {
        self.links.get()?.base_layout.clone()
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
        Self::of(None, self.base_layout(), u64::MAX)
    }

    /// Whether it is that of a new array.
    #[inline]
    pub fn is_blank(&self) -> bool {
        matches!(self.history(), (None, 0))
    }

    /// The array's history, if it has one, and the number of the first call that it sees there.
    #[inline]
    pub fn history(&self) -> (Option<&SharedHistory>, u64) {
        let Some(links) = self.links.get() else {
            return (None, self.since);
        };
        let inherited = (links.inherited.as_ref(), self.since);
        links.own.get().map_or(inherited, |own| (Some(own), 0))
    }

    /// For the same view in another place.
    pub fn of_moved(&self) -> Self {
        let (history, since) = self.history();
        Self::of(history, None, since)
    }

    /// For a view of a complex array's parts, whose layout counts in another unit than its base's.
    pub fn of_parts(&self) -> Self {
        let (history, since) = self.history();
        Self::of(history, None, if is_recording() { since } else { now() })
    }

    /// For a view of an array that has this metadata and `layout`.
    #[inline(always)]
    pub fn of_view(&self, layout: &Layout) -> Self {
        match self.links.get().is_some() || is_recording() {
            true => self.of_linked_view(layout),
            false => Self::of(None, None, now()),
        }
    }

    #[inline(never)]
    fn of_linked_view(&self, layout: &Layout) -> Self {
        let (history, since) = self.history();
        let (since, base_layout) = match is_recording() {
            true => (since, Some(self.base_layout_or(layout))),
            false => (now(), None),
        };
        Self::of(history, base_layout, since)
    }

    #[inline(never)]
    fn base_layout_or(&self, layout: &Layout) -> Arc<Layout> {
        self.base_layout()
            .unwrap_or_else(|| Arc::new(layout.clone()))
    }
}
