//! Deadlock avoidance for a caller that delays finishing deferred tasks in order to batch them, as
//! gradient bucketing does. It can ask whether a new task depends on a delayed one, and whether
//! anything but delayed tasks is holding up a wait.

use std::collections::BTreeMap;

use crate::graph::TaskId;
use crate::task::VarAccess;
use crate::{Engine, Task, Var};

/// Tasks of which none waits for another, so that they can be finished in any order.
#[derive(Default)]
pub struct Peers {
    /// The first task that has not been looked at.
    unseen: TaskId,
    /// What the peers use, and the tasks that wait for them, and whether any of those writes it.
    used: BTreeMap<usize, (Var, bool)>,
}

impl Peers {
    fn precede(&self, task: &Task) -> bool {
        let conflicts = |access: &VarAccess| {
            let used = self.used.get(&access.var.id());
            used.is_some_and(|&(_, is_written)| is_written || access.writes)
        };
        task.accesses.iter().any(conflicts)
    }

    fn note(&mut self, task: &Task) {
        for VarAccess { var, writes, .. } in &task.accesses {
            let used = self.used.entry(var.id());
            used.or_insert_with(|| (var.clone(), false)).1 |= writes;
        }
    }
}

impl Engine {
    /// Adds a task that is about to be pushed. If it would wait for one of the unfinished `peers`,
    /// however indirectly, it becomes the first of new peers, and the answer is false.
    pub fn join(&self, peers: &mut Peers, task: &Task) -> bool {
        let state = self.0.lock();
        if !peers.used.is_empty() {
            for later in state.graph.unfinished_from(peers.unseen) {
                if peers.precede(later) {
                    peers.note(later);
                }
            }
        }
        peers.unseen = state.graph.next_id();
        drop(state);
        let is_independent = !peers.precede(task);
        if !is_independent {
            peers.used.clear();
        }
        peers.note(task);
        is_independent
    }

    /// Whether a caller waits, and nothing can go on until a task of this name finishes.
    pub fn is_stalled_by(&self, name: &str) -> bool {
        let state = self.0.lock();
        let mut goals = state.sleeping_callers.iter();
        goals.any(|&goal| !state.graph.has_reached(goal))
            && state.graph.started().all(|task| task.name == name)
    }
}
