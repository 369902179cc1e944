//! The user's own work, ordered by the engine among the operators.

pub mod async_borrow;
mod backup;

use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ndweave_engine::{Engine, Failure, Goal};
use ndweave_layout::{DType, Device, Element, Error, Result, ensure, error, panic_message};

use crate::array::operator;
use crate::host::check_element;
use crate::runtime::{self, Access, Buffer};
use crate::{Array, tape};
use backup::{Backup, roll_back};

/// A closure that runs after the earlier work on its arrays, and before the later work.
///
/// If it fails or panics, the next read of an array that it writes returns the error, and after that
/// the array has its old values. It costs a copy of them to promise that. If an array that it uses has
/// failed, it does not run. It must not wait for arrays, or call anything that reads one.
/// While recording, what it writes counts as a constant. Of an array on a GPU it gets a copy in main
/// memory, which goes back afterwards if it is one to write.
///
/// ```
/// # use ndweave_array::*;
/// let (a, total) = (Array::ones(&[4], DType::F32)? * 2, Array::zeros(&[], DType::F32)?);
/// Task::new("total").read(&a).write(&total).push(|inputs, mut outputs| {
///     outputs.get::<f32>(0)?[0] = inputs.get::<f32>(0)?.iter().sum();
///     Ok(())
/// })?;
/// assert_eq!((total + 1).item::<f32>()?, 9.0);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct Task {
    name: &'static str,
    reads: Vec<Array>,
    writes: Vec<Array>,
    backs_up: bool,
}

/// Contiguous elements that the engine has granted to a task.
struct Lease {
    buffer: Arc<Buffer>,
    dtype: DType,
    offset: usize,
    length: usize,
}

/// The arrays that a [`Task`] reads.
pub struct Inputs<'task>(&'task [Lease]);

/// The arrays that a [`Task`] writes.
pub struct Outputs<'task>(&'task [Lease]);

/// The token through which a task from [`Task::push_deferred`] reaches its arrays and finishes.
/// Dropping it unfinished fails the task.
pub struct Completion {
    running: Running,
    /// `None` once the task has finished.
    token: Option<ndweave_engine::Completion>,
}

/// What a task has while it runs.
struct Running {
    name: &'static str,
    reads: Vec<Lease>,
    writes: Vec<Lease>,
    backs_up: bool,
    backups: Vec<Backup>,
}

impl Running {
    /// Copies the old values of what the task writes. The engine has just started the task.
    fn back_up(&mut self) -> Result<()> {
        for lease in self.writes.iter().filter(|_| self.backs_up) {
            let size = lease.dtype.size();
            let bytes = lease.offset * size..(lease.offset + lease.length) * size;
            // SAFETY: a lease covers a contiguous array in main memory, which lies in its buffer.
            // The engine has granted that to this task, and `end` comes before the task finishes.
            (self.backups).push(unsafe { Backup::take(&lease.buffer, bytes) }?);
        }
        Ok(())
    }

    /// Lets go of the arrays, and gives the task's outcome as the engine takes it.
    fn end(&mut self, outcome: Result<()>) -> std::result::Result<(), Failure> {
        let (backups, writes) = (take(&mut self.backups), take(&mut self.writes));
        self.reads.clear();
        let written = writes.iter().map(|lease| &lease.buffer);
        outcome.map_err(|error| roll_back(error.named(self.name), backups, written))
    }
}

impl Task {
    /// A task that uses no array yet. Its errors carry `name`.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            reads: Vec::new(),
            writes: Vec::new(),
            backs_up: true,
        }
    }

    /// Adds a contiguous array to read.
    pub fn read(mut self, array: &Array) -> Self {
        self.reads.push(array.clone());
        self
    }

    /// Adds a contiguous array to read and write. It shares no buffer with the task's other arrays.
    pub fn write(mut self, array: &Array) -> Self {
        self.writes.push(array.clone());
        self
    }

    /// Saves the copy of the old values, for work that can fail only before it has written anything.
    pub(crate) fn without_backups(mut self) -> Self {
        self.backs_up = false;
        self
    }

    /// Queues `work`, and returns at once.
    pub fn push(
        self,
        work: impl FnOnce(Inputs<'_>, Outputs<'_>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.push_splitting(|inputs, outputs, _| work(inputs, outputs))
    }

    /// As [`Task::push`], for work that splits itself over the engine's threads.
    pub(crate) fn push_splitting(
        self,
        work: impl FnOnce(Inputs<'_>, Outputs<'_>, &Engine) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.submit(|engine, task, mut running| {
            engine.push(task, move |engine| {
                let outcome = running.back_up().and_then(|()| {
                    let work = || work(Inputs(&running.reads), Outputs(&running.writes), engine);
                    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
                        Err(error!(
                            Task,
                            "the task panicked: {}",
                            panic_message(&*panic)
                        ))
                    })
                });
                running.end(outcome)
            })
        })
    }

    /// Queues work that finishes only when it calls [`Completion::finish`], from any thread. Until
    /// then it holds its arrays but no worker, which suits blocking I/O.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::empty(&[2], DType::U8)?;
    /// Task::new("receive").write(&a).push_deferred(|mut completion| {
    ///     std::thread::spawn(move || {
    ///         let outcome = completion.arrays().1.get::<u8>(0).map(|bytes| bytes.fill(7));
    ///         completion.finish(outcome);
    ///     });
    /// })?;
    /// assert_eq!(a.to_vec::<u8>()?, [7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn push_deferred(self, work: impl FnOnce(Completion) + Send + 'static) -> Result<()> {
        self.submit(|engine, task, running| {
            engine.push_deferred(task, move |token| {
                let token = Some(token);
                let mut completion = Completion { running, token };
                match completion.running.back_up() {
                    Ok(()) => work(completion),
                    failure => completion.finish(failure),
                }
            })
        })
    }

    fn submit(
        mut self,
        push: impl FnOnce(&Engine, ndweave_engine::Task, Running) -> Goal,
    ) -> Result<()> {
        let (name, originals) = (self.name, self.writes.clone());
        let arrays = self.reads.iter_mut().chain(&mut self.writes);
        let mut on_gpu = arrays.filter(|it| !it.device().is_host()).peekable();
        if on_gpu.peek().is_some() {
            runtime::note_fallback(name)?;
        }
        for array in on_gpu {
            *array = tape::unrecorded(|| array.to_device(Device::default()))?;
        }
        let (reads, writes) = self.leases()?;
        let running = Running {
            name,
            reads,
            writes,
            backs_up: self.backs_up,
            backups: Vec::new(),
        };
        runtime::push_task(name, &self.accesses(), |engine, task| {
            push(engine, task, running)
        })?;
        let mut results = originals.iter().zip(&self.writes);
        results.try_for_each(|(original, copy)| match original.device().is_host() {
            true => Ok(()),
            false => original.assign(copy),
        })
    }

    fn accesses(&self) -> Vec<(&Arc<Buffer>, Access)> {
        let reads = self
            .reads
            .iter()
            .map(|array| (array.buffer(), Access::Read));
        reads
            .chain(
                self.writes
                    .iter()
                    .map(|array| (array.buffer(), Access::Update)),
            )
            .collect()
    }

    fn leases(&self) -> Result<(Vec<Lease>, Vec<Lease>)> {
        let arrays: Vec<_> = self.reads.iter().chain(&self.writes).collect();
        let lease = |array: &Array| {
            ensure!(
                array.is_contiguous(),
                Value,
                "{array:?} is not contiguous; pass a copy"
            );
            let offset = if array.size() == 0 {
                0
            } else {
                array.layout().offset as usize
            };
            Ok(Lease {
                buffer: array.buffer().clone(),
                dtype: array.dtype(),
                offset,
                length: array.size(),
            })
        };
        operator(self.name, &arrays, || {
            for written in &self.writes {
                let sharers = arrays
                    .iter()
                    .filter(|other| other.shares_buffer(written) || other.overlaps(written));
                ensure!(
                    sharers.count() == 1,
                    Value,
                    "{written:?} is written, so it must not share memory with another of the task's arrays"
                );
                written.prepare_to_write()?;
            }
            let leases = |arrays: &[Array]| arrays.iter().map(lease).collect::<Result<_>>();
            let leases = (leases(&self.reads)?, leases(&self.writes)?);
            for written in self.writes.iter().filter(|array| array.records_writes()) {
                written.assign(written.detach())?;
            }
            Ok(leases)
        })
    }
}

/// The elements of lease `index`, checked to be valid values of `T`.
fn elements<T: Element>(leases: &[Lease], index: usize) -> Result<*mut [T]> {
    let missing = || {
        error!(
            Index,
            "there is no array {index}: the task declared {}",
            leases.len()
        )
    };
    let lease = leases.get(index).ok_or_else(missing)?;
    check_element::<T>(lease.dtype)?;
    let first = lease
        .buffer
        .address(false)?
        .cast::<T>()
        .wrapping_add(lease.offset);
    // SAFETY: the lease covers these elements, and the engine keeps other writers away.
    unsafe { crate::exchange::check_bools(first, lease.length) }?;
    Ok(std::ptr::slice_from_raw_parts_mut(first, lease.length))
}

impl Inputs<'_> {
    /// The elements of the array given to the `index`th call of [`Task::read`].
    pub fn get<T: Element>(&self, index: usize) -> Result<&[T]> {
        // SAFETY: the elements are valid and kept alive by the lease. `Inputs` can only be reached
        // while its task runs, and during that time nothing writes them.
        Ok(unsafe { &*elements(self.0, index)? })
    }
}

impl Outputs<'_> {
    /// The elements of the array given to the `index`th call of [`Task::write`].
    pub fn get<T: Element>(&mut self, index: usize) -> Result<&mut [T]> {
        // SAFETY:
        // - Valid: `elements` checked the dtype and the values, and the lease keeps them alive.
        // - Exclusive: the engine keeps other work away while the task runs, `Task::leases` refused
        //   any overlap within the task, and the slice borrows `self` mutably.
        Ok(unsafe { &mut *elements(self.0, index)? })
    }
}

impl Completion {
    /// The arrays that the task reads and writes.
    pub fn arrays(&mut self) -> (Inputs<'_>, Outputs<'_>) {
        (Inputs(&self.running.reads), Outputs(&self.running.writes))
    }

    /// Finishes the task, which lets later work on its arrays start.
    pub fn finish(mut self, outcome: Result<()>) {
        self.finish_once(|| outcome);
    }

    fn finish_once(&mut self, outcome: impl FnOnce() -> Result<(), Error>) {
        if let Some(token) = self.token.take() {
            token.finish(self.running.end(outcome()));
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        let message = "the task dropped its completion token without finishing";
        self.finish_once(|| Err(error!(Task, "{message}")));
    }
}
