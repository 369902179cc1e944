//! The process's one window and engine, behind one lock that gives all calls an order.
//!
//! Work is only ever pushed under that lock. So a thread that holds it and finds a buffer ready
//! can use the buffer directly, which is how small work avoids the engine. Only `fork` and
//! `configure` wait under it.

mod blocking;
mod direct;
#[allow(unsafe_code)]
mod epilogue;
mod failures;
mod fallback;
#[cfg(unix)]
#[allow(unsafe_code)]
mod fork;
mod lanes;
#[allow(unsafe_code)]
mod launch;
mod launcher;
mod peek;
pub mod profile;
#[allow(unsafe_code)]
mod queued;
mod settings;
#[allow(unsafe_code)]
mod transfer;
mod withdraw;
#[allow(unsafe_code)]
mod work;

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

pub use blocking::{WaitHook, check_interrupt, flush, set_wait_hook, wait_outside, waitall};
pub(crate) use blocking::{finish_all, if_readable, read_in_task, wait_for};
pub(crate) use direct::{SMALL_AT_MOST, directly};
use epilogue::Held;
pub(crate) use epilogue::Pointwise;
pub(crate) use failures::fail_write;
pub use fallback::host_fallbacks;
pub(crate) use fallback::{note_fallback, through_host};
pub(crate) use lanes::Lane;
pub use lanes::finish_device_threads;
pub(crate) use launch::{KernelCall, donate, launch_rows};
use launcher::{BRIEF_COST, Debt, INLINE_COST};
pub(crate) use launcher::{Launcher, Pool};
pub use ndweave_cpu::{Allocator, MachineCode, check_memory};
use ndweave_engine::{Engine, Goal, Task, inside_task};
pub use peek::peek;
pub(crate) use transfer::Transfer;

use ndweave_layout::{Result, ensure};
pub use settings::Settings;
pub(crate) use settings::cpu_from_environment;
use smallvec::SmallVec;
pub(crate) use work::{Access, Operand, PrimitiveCall, Work, failure_before_writing};

use crate::buffer::Buffer;
use crate::device::CPU;
use crate::formula::Kernels;
use crate::random::Generator;
use crate::window::{Step, Window};

pub(crate) struct Runtime {
    pub kernels: Kernels,
    generator: Generator,
    window: Window,
    launcher: Launcher,
}

static RUNTIME: LazyLock<Mutex<Runtime>> = LazyLock::new(|| {
    #[cfg(unix)]
    fork::register();
    let settings = Settings::from_environment();
    CPU.set_machine_code(settings.machine_code);
    let launcher = Launcher {
        engine: Engine::new(settings.threads),
        settings,
        launched: 0,
        held: None,
        is_profiling: false,
        is_awaited: false,
        debt: None,
        lanes: Default::default(),
    };
    Mutex::new(Runtime {
        kernels: Kernels::default(),
        generator: Generator::default(),
        window: Window::default(),
        launcher,
    })
});

#[inline]
fn lock() -> MutexGuard<'static, Runtime> {
    RUNTIME.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn engine() -> Engine {
    lock().launcher.engine.clone()
}

pub(crate) fn with_generator<R>(body: impl FnOnce(&mut Generator) -> R) -> R {
    body(&mut lock().generator)
}

/// Runs `body` under the lock, then waits for whatever that obliges the caller to wait for.
#[inline]
pub(crate) fn issue(body: impl FnOnce(&mut Runtime) -> Result<()>) -> Result<()> {
    let mut runtime = lock();
    let outcome = body(&mut runtime);
    let Some(debt) = runtime.launcher.debt.take() else {
        return outcome;
    };
    let (engine, in_window) = (
        runtime.launcher.engine.clone(),
        runtime.window.pinned_bytes(),
    );
    drop(runtime);
    outcome.and(match debt {
        Debt::Throttle => blocking::throttle(&engine, in_window),
        Debt::Finish(goal, fate) => blocking::finish(&engine, goal, fate),
    })
}

/// Work on memory that other code can see has to finish within its call, and a task cannot wait for that.
fn check_can_finish(touches_exposed_memory: bool) -> Result<()> {
    ensure!(
        !(touches_exposed_memory && inside_task()),
        Task,
        "a task cannot issue work on foreign or exported memory; declare the array with `read` or `write`"
    );
    Ok(())
}

/// Pushes a task that is not an operator, after the pending steps that must come before it.
pub(crate) fn push_task(
    name: &'static str,
    accesses: &[(&Arc<Buffer>, Access)],
    push: impl FnOnce(&Engine, Task) -> Goal,
) -> Result<()> {
    let is_exposed = accesses.iter().any(|(buffer, _)| buffer.is_exposed());
    check_can_finish(is_exposed).map_err(|error| error.named(name))?;
    issue(|runtime| {
        runtime.close_before(accesses.iter().copied(), name);
        let goal = push(
            &runtime.launcher.engine,
            work::declare(name, accesses.iter().copied(), Buffer::has_old_values),
        );
        runtime.launcher.owe(goal, is_exposed);
        Ok(())
    })
}

/// As [`push_task`], for a task that only its caller can finish, who must not be made to wait.
pub(crate) fn push_unthrottled<R>(
    name: &'static str,
    accesses: &[(&Arc<Buffer>, Access)],
    push: impl FnOnce(&Engine, Task) -> R,
) -> R {
    let mut runtime = lock();
    runtime.close_before(accesses.iter().copied(), name);
    runtime.launcher.debt = None;
    let task = work::declare(name, accesses.iter().copied(), |_| false);
    push(&runtime.launcher.engine, task)
}

/// Waits for all work, then changes the settings. For tests, which compare settings in one process.
pub fn configure(settings: Settings) {
    let mut runtime = lock();
    runtime.close_all("new settings");
    runtime.launcher.debt = None;
    // Under the lock for once, since tasks of two engines must not meet on one variable.
    runtime.launcher.engine.shut_down();
    runtime.launcher.engine = Engine::new(settings.threads);
    runtime.launcher.settings = settings;
    CPU.set_machine_code(settings.machine_code);
}

/// The settings in force.
pub fn settings() -> Settings {
    lock().launcher.settings
}

/// The name of the SIMD level in use.
pub fn simd_level() -> &'static str {
    ndweave_cpu::SimdLevel::ALL[CPU.level() as usize].1
}

/// How many kernels and primitives have been started.
pub fn launched() -> u64 {
    lock().launcher.launched
}

/// How many blocks of main memory have been taken for arrays and scratch.
pub fn allocations() -> u64 {
    CPU.allocations()
}

/// Starts the pending work that writes these arrays, without waiting for it.
pub(crate) fn start(arrays: &[crate::Array], reason: &str) -> Result<()> {
    issue(|runtime| {
        let reads = arrays.iter().map(|array| (array.buffer(), Access::Read));
        runtime.close_before(reads, reason);
        Ok(())
    })
}

/// How many routines of machine code have been compiled, unless this processor has no compiler.
pub fn routines_compiled() -> Option<u64> {
    CPU.routines_compiled()
}

impl Runtime {
    #[inline]
    pub fn add_step(&mut self, mut step: Step) -> Result<()> {
        let Settings {
            serial,
            small,
            window_steps,
            ..
        } = self.launcher.settings;
        // A fill of the whole buffer cannot fail once that has memory, and so keeps nothing.
        let target = &step.target.buffer;
        let is_product = || (self.launcher).holds_back([(target, Access::Read)].into_iter());
        step.keeps_target = (step.access == Access::Update || step.reads().next().is_some())
            && (target.has_old_values() || is_product() && !target.maker.is_at_work());
        if self.launcher.held.as_mut().is_some_and(Held::tires) {
            self.launcher.release();
        }
        // Whether a step joins the window depends on the program alone, never on how far the engine
        // has got. So the same steps fuse in every run, and sums round alike.
        if serial || step.touches_exposed_memory() {
            self.add_work(step)?;
        } else if step.size() <= small
            // On a GPU, no step is cheaper than its launch.
            && step.target.buffer.queue().is_none()
            && self.window.conflicts(step.accesses()) == 0
        {
            self.launcher.launch(step, "small");
        } else {
            self.window.look_through_cast(&mut step);
            self.window.push(step);
            if let Some(budget) = self.window.exhausted_budget(window_steps) {
                self.close_all(budget);
            }
        }
        Ok(())
    }

    /// Starts work that does not fuse.
    pub fn add_work(&mut self, work: impl Work) -> Result<()> {
        check_can_finish(work.touches_exposed_memory())?;
        self.close_before(work.accesses(), work.culprit());
        self.launcher.launch_alone(work);
        Ok(())
    }

    pub fn add_primitive(&mut self, mut call: PrimitiveCall) -> Result<()> {
        if call.takes_any_strides() {
            call.inputs
                .iter_mut()
                .for_each(|input| self.window.look_through_copy(input));
        }
        check_can_finish(call.touches_exposed_memory())?;
        self.close_before(call.accesses(), call.culprit());
        self.launcher.release();
        let Settings { serial, .. } = self.launcher.settings;
        match if serial { Err(call) } else { Held::new(call) } {
            Ok(held) => self.launcher.held = Some(held),
            Err(call) => self.launcher.launch_alone(call),
        }
        Ok(())
    }

    /// Sends off the pending steps that these accesses must follow.
    #[inline]
    fn close_before<'a>(
        &mut self,
        accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)> + Clone,
        reason: &str,
    ) {
        let wanted = self.window.conflicts(accesses.clone());
        if wanted != 0 || self.window.is_worth_sweeping() {
            let kept: SmallVec<[_; 4]> = accesses.clone().map(|(buffer, _)| buffer).collect();
            self.window.close(wanted, &kept, &mut self.launcher, reason);
        }
        if self.launcher.holds_back(accesses) {
            self.launcher.release();
        }
    }

    /// Runs `close` for a caller that has nothing to do but wait for that work.
    #[inline]
    fn awaiting(&mut self, close: impl FnOnce(&mut Self)) {
        self.launcher.is_awaited = true;
        close(self);
        self.launcher.is_awaited = false;
    }

    fn close_all(&mut self, reason: &str) {
        if !self.window.is_empty() {
            self.window.close(u64::MAX, &[], &mut self.launcher, reason);
        }
        self.launcher.release();
    }
}
