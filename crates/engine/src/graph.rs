//! The dependency graph: the unfinished tasks, and which of them are ready to run. It has no
//! threads and no locks; the thread pool holds it under its own lock.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use crate::task::TaskBody;
use crate::{Failure, Task, Unreported};

pub(crate) type TaskId = u64;

/// A condition that a caller can [wait](crate::Engine::wait) for, such as the end of one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal(Milestone);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Milestone {
    Task(TaskId),
    AllBefore(TaskId),
    FewerUnfinishedThan(usize),
    FinishedInAll(u64),
    BacklogAtMost(Duration),
}

impl Goal {
    /// Reached while fewer than `count` tasks are unfinished.
    pub fn fewer_unfinished_than(count: usize) -> Self {
        Self(Milestone::FewerUnfinishedThan(count))
    }

    /// Reached while the [backlog](crate::Engine::backlog) is no longer than this.
    pub fn backlog_at_most(time: Duration) -> Self {
        Self(Milestone::BacklogAtMost(time))
    }
}

struct TaskNode {
    task: Task,
    /// `None` for a marker, which finishes as soon as it holds its variables.
    work: Option<TaskBody>,
    missing_vars: usize,
    /// Why its own work failed.
    failure: Option<Failure>,
}

/// A task that holds all its variables.
pub(crate) struct Runnable {
    pub id: TaskId,
    pub name: &'static str,
    pub work: TaskBody,
    pub brief: bool,
    /// Its inputs have failed, so the work is dropped unrun. Even so it is queued, to be dropped
    /// outside the lock.
    pub is_skipped: bool,
}

#[derive(Default)]
pub(crate) struct TaskGraph {
    nodes: BTreeMap<TaskId, Box<TaskNode>>,
    next_id: TaskId,
    pub ready: VecDeque<Runnable>,
    pub unreported: Unreported,
    pub backlog: Duration,
}

impl TaskGraph {
    pub fn unfinished(&self) -> usize {
        self.nodes.len()
    }

    pub fn finished(&self) -> u64 {
        self.next_id - self.nodes.len() as u64
    }

    pub fn next_id(&self) -> TaskId {
        self.next_id
    }

    pub fn unfinished_from(&self, first: TaskId) -> impl Iterator<Item = &Task> {
        self.nodes.range(first..).map(|(_, node)| &node.task)
    }

    /// The unfinished tasks that hold all their variables.
    pub fn started(&self) -> impl Iterator<Item = &Task> {
        let nodes = self.nodes.values().filter(|node| node.missing_vars == 0);
        nodes.map(|node| &node.task)
    }

    pub fn all_so_far(&self) -> Goal {
        Goal(Milestone::AllBefore(self.next_id))
    }

    pub fn next_finish(&self) -> Option<Goal> {
        (!self.nodes.is_empty()).then(|| Goal(Milestone::FinishedInAll(self.finished() + 1)))
    }

    pub fn has_reached(&self, goal: Goal) -> bool {
        match goal.0 {
            Milestone::Task(id) => !self.nodes.contains_key(&id),
            Milestone::AllBefore(id) => self.nodes.keys().next().is_none_or(|&oldest| oldest >= id),
            Milestone::FewerUnfinishedThan(count) => self.nodes.len() < count,
            Milestone::FinishedInAll(count) => self.finished() >= count,
            Milestone::BacklogAtMost(time) => self.backlog <= time,
        }
    }

    pub fn add(&mut self, task: Task, work: Option<TaskBody>, failure: Option<Failure>) -> Goal {
        let id = self.next_id;
        self.next_id += 1;
        self.backlog += task.estimate;
        if let Some(failure) = &failure {
            self.unreported.add(failure, id);
        }
        let accesses = task.accesses.iter();
        let missing_vars = accesses
            .filter(|access| !access.var.request(id, access.writes))
            .count();
        self.nodes.insert(
            id,
            Box::new(TaskNode {
                task,
                work,
                missing_vars,
                failure,
            }),
        );
        if missing_vars == 0 && !self.make_ready(id) {
            self.finish(id, Ok(()));
        }
        Goal(Milestone::Task(id))
    }

    /// Releases the task's variables, and readies the tasks that this unblocks.
    pub fn finish(&mut self, id: TaskId, outcome: Result<(), Failure>) {
        if let Err(failure) = outcome {
            self.unreported.add(&failure, id);
            self.node(id).failure = Some(failure);
        }
        let mut finished: SmallVec<[TaskId; 4]> = smallvec![id];
        while let Some(node) = finished.pop().and_then(|id| self.nodes.remove(&id)) {
            let (task, failed_reads) = (&node.task, node.task.failed_reads());
            self.backlog -= task.estimate;
            for access in &task.accesses {
                let poison = access.poison(&failed_reads, node.failure.as_ref(), task.epoch);
                if let Some(poison) = &poison {
                    self.unreported.note(poison);
                }
                let mut granted = SmallVec::<[TaskId; 4]>::new();
                (access.var).release(poison, task.epoch, |next| granted.push(next));
                for next in granted {
                    let waiting = self.node(next);
                    waiting.missing_vars -= 1;
                    if waiting.missing_vars == 0 && !self.make_ready(next) {
                        finished.push(next);
                    }
                }
            }
        }
    }

    /// Queues the task's work. Returns false for a marker, which has none.
    fn make_ready(&mut self, id: TaskId) -> bool {
        let TaskNode { task, work, .. } = self.node(id);
        let Some(work) = work.take() else {
            return false;
        };
        let (name, brief, is_skipped) = (task.name, task.brief, task.has_only_failed_writes());
        // Work that only hands its token on takes no time, and sets something else going.
        let goes_first = brief && matches!(work, TaskBody::Deferred(_));
        let runnable = Runnable {
            id,
            name,
            work,
            brief,
            is_skipped,
        };
        match goes_first {
            true => self.ready.push_front(runnable),
            false => self.ready.push_back(runnable),
        }
        true
    }

    fn node(&mut self, id: TaskId) -> &mut TaskNode {
        self.nodes
            .get_mut(&id)
            .expect("a variable queues only unfinished tasks of one engine")
    }
}
