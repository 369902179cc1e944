//! Variables: the handles that stand for data in the dependency graph. Each is a first-come,
//! first-served reader-writer lock whose holders are tasks.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::failure::Poison;
use crate::graph::TaskId;
use crate::sync::atomic::{AtomicU8, Ordering};
use crate::sync::{Mutex, lock};
use crate::{ErrorEpoch, Failure};

const READ_PENDING: u8 = 1;
const WRITE_PENDING: u8 = 2;
const FAILED: u8 = 4;

/// Something that tasks read and write. Clones are the same variable.
#[derive(Clone, Default)]
pub struct Var(Arc<VarState>);

/// Names a variable without keeping it alive.
pub(crate) struct WeakVar(Weak<VarState>);

impl WeakVar {
    pub fn is(&self, var: &Var) -> bool {
        self.0.as_ptr() == Arc::as_ptr(&var.0)
    }
}

#[derive(Default)]
struct VarState {
    /// The queue in three bits, so that asking whether the variable is free takes no lock.
    summary: AtomicU8,
    queue: Mutex<VarQueue>,
}

#[derive(Default)]
struct VarQueue {
    /// Tasks that hold the variable: several readers or one writer.
    holders: usize,
    held_for_writing: bool,
    /// Tasks that wait for it, and whether each writes.
    waiting: VecDeque<(TaskId, bool)>,
    unfinished_writers: usize,
    poison: Option<Poison>,
    /// Whether the writer that holds it has called [`Var::note_rewritten`].
    is_rewritten: bool,
}

impl VarQueue {
    fn try_hold(&mut self, writes: bool) -> bool {
        let free = self.holders == 0 || !(writes || self.held_for_writing);
        if free {
            self.holders += 1;
            self.held_for_writing = writes;
        }
        free
    }
}

impl Var {
    /// Whether no unfinished task writes the variable and it has not failed. If so, every earlier
    /// write is visible to this thread.
    #[inline]
    pub fn is_readable(&self) -> bool {
        self.summary() & !READ_PENDING == 0
    }

    /// Whether no unfinished task uses the variable and it has not failed.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.summary() == 0
    }

    /// The failure that the last finished write left behind, unless that has ended.
    pub fn failure(&self) -> Option<Failure> {
        self.failure_at(ErrorEpoch::now())
    }

    /// The same, for a task that was made in `epoch`.
    pub fn failure_at(&self, epoch: ErrorEpoch) -> Option<Failure> {
        if self.summary() & FAILED == 0 {
            return None;
        }
        let poison = lock(&self.0.queue).poison.clone()?;
        (!poison.has_ended_by(epoch)).then_some(poison.failure)
    }

    /// For a task that writes the variable in several steps: says that it leaves the whole value
    /// of one that succeeded. That value is kept, whatever failed before it and after it.
    pub fn note_rewritten(&self) {
        lock(&self.0.queue).is_rewritten = true;
    }

    pub(crate) fn is_rewritten(&self) -> bool {
        lock(&self.0.queue).is_rewritten
    }

    /// Whether no failed write has destroyed the value.
    pub(crate) fn has_value(&self) -> bool {
        let queue = lock(&self.0.queue);
        (queue.poison.as_ref()).is_none_or(|it| it.intact_since.is_some())
    }

    /// A number that no other living variable has.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn downgrade(&self) -> WeakVar {
        WeakVar(Arc::downgrade(&self.0))
    }

    /// Queues `task`, and says whether it holds the variable at once.
    pub(crate) fn request(&self, task: TaskId, writes: bool) -> bool {
        self.change(|queue| {
            queue.unfinished_writers += usize::from(writes);
            let held = queue.waiting.is_empty() && queue.try_hold(writes);
            if !held {
                queue.waiting.push_back((task, writes));
            }
            held
        })
    }

    /// Ends one task's hold, and calls `grant` with each task that holds the variable next.
    /// A writer leaves `poison` behind.
    pub(crate) fn release(
        &self,
        poison: Option<Poison>,
        epoch: ErrorEpoch,
        mut grant: impl FnMut(TaskId),
    ) {
        self.change(|queue| {
            queue.holders -= 1;
            if queue.held_for_writing {
                queue.unfinished_writers -= 1;
                (queue.poison, queue.is_rewritten) = (poison, false);
            } else if queue.holders == 0 {
                // No task from an earlier epoch is left to see it.
                queue.poison.take_if(|poison| poison.has_ended_by(epoch));
            }
            while let Some(&(task, writes)) = queue.waiting.front()
                && queue.try_hold(writes)
            {
                queue.waiting.pop_front();
                grant(task);
            }
        });
    }

    #[inline]
    fn summary(&self) -> u8 {
        self.0.summary.load(Ordering::Acquire)
    }

    fn change<R>(&self, change: impl FnOnce(&mut VarQueue) -> R) -> R {
        let mut queue = lock(&self.0.queue);
        let result = change(&mut queue);
        let bit = |set: bool, bit: u8| if set { bit } else { 0 };
        let summary = bit(queue.holders > 0, READ_PENDING)
            | bit(queue.unfinished_writers > 0, WRITE_PENDING)
            | bit(queue.poison.is_some(), FAILED);
        self.0.summary.store(summary, Ordering::Release);
        result
    }
}
