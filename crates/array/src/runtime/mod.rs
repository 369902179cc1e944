//! The process's one window and engine, behind one lock that gives all calls an order.
//!
//! Work is only ever pushed under that lock. So a thread that holds it and finds a buffer ready
//! can use the buffer directly, which is how small work avoids the engine. Only `fork` and
//! `configure` wait under it.

mod blocking;
mod direct;
#[allow(unsafe_code)]
mod epilogue;
#[cfg(unix)]
#[allow(unsafe_code)]
mod fork;
#[allow(unsafe_code)]
mod launch;
pub mod profile;
mod settings;
#[allow(unsafe_code)]
mod work;

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

pub use blocking::{WaitHook, check_interrupt, flush, set_wait_hook, wait_outside, waitall};
pub(crate) use blocking::{if_readable, read_in_task, wait_for};
pub(crate) use direct::{SMALL_AT_MOST, directly};
pub(crate) use epilogue::Pointwise;
use epilogue::{Followed, Held};
pub(crate) use launch::{KernelCall, donate, launch_rows};
pub use ndweave_cpu::MachineCode;
use ndweave_engine::{Engine, Goal, Task, inside_task};
use ndweave_kernel::{Serial, Threads};
use ndweave_layout::{Result, ensure};
pub use settings::Settings;
pub(crate) use settings::simd_limit;
use smallvec::SmallVec;
pub(crate) use work::{Access, Operand, PrimitiveCall, Work};

use crate::buffer::Buffer;
use crate::device::CPU;
use crate::formula::Kernels;
use crate::random::Generator;
use crate::window::{Step, Window};

/// Work up to this cost, about ten microseconds, is not worth handing to another thread.
const INLINE_COST: usize = 128 << 10;
/// Work up to this cost, about 100 microseconds, need not be a task if its caller is about to wait.
const AWAITED_COST: usize = 4 << 20;
/// Work up to this cost, a few milliseconds, may be run by a thread that waits.
const BRIEF_COST: usize = 64 << 20;

pub(crate) struct Runtime {
    pub kernels: Kernels,
    generator: Generator,
    window: Window,
    launcher: Launcher,
}

/// Starts work: on this thread if it is small and can run now, and otherwise through the engine.
pub(crate) struct Launcher {
    settings: Settings,
    engine: Engine,
    launched: u64,
    /// A product that has been issued and not started. Whatever must follow it starts it.
    held: Option<Held>,
    is_profiling: bool,
    /// Whether the current call will wait for what it launches.
    is_awaited: bool,
    /// What the current call must do once it has released the lock.
    debt: Option<Debt>,
}

#[derive(Clone, Copy)]
enum Debt {
    /// Wait if the queue is too long.
    Throttle,
    /// Wait for this task.
    Finish(Goal),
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
        Debt::Finish(goal) => blocking::finish(&engine, goal),
    })
}

/// Work on foreign memory has to finish within its call, and a task cannot wait for that.
fn check_can_finish(touches_foreign_memory: bool) -> Result<()> {
    ensure!(
        !(touches_foreign_memory && inside_task()),
        Task,
        "a task cannot issue work on foreign memory; declare the array with `read` or `write`"
    );
    Ok(())
}

/// Pushes a task that is not an operator, after the pending steps that must come before it.
pub(crate) fn push_task(
    name: &'static str,
    accesses: &[(&Arc<Buffer>, Access)],
    push: impl FnOnce(&Engine, Task) -> Goal,
) -> Result<()> {
    let is_foreign = accesses.iter().any(|(buffer, _)| buffer.is_foreign());
    check_can_finish(is_foreign).map_err(|error| error.named(name))?;
    issue(|runtime| {
        runtime.close_before(accesses.iter().copied(), name);
        let goal = push(
            &runtime.launcher.engine,
            work::declare(name, accesses.iter().copied()),
        );
        runtime.launcher.owe(goal, is_foreign);
        Ok(())
    })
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
        if self.launcher.held.as_mut().is_some_and(Held::tires) {
            self.launcher.release();
        }
        // Whether a step joins the window depends on the program alone, never on how far the engine
        // has got. So the same steps fuse in every run, and sums round alike.
        if serial || step.touches_foreign_memory() {
            self.add_work(step)?;
        } else if step.size() <= small && self.window.conflicts(step.accesses()) == 0 {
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
    fn add_work(&mut self, work: impl Work) -> Result<()> {
        check_can_finish(work.touches_foreign_memory())?;
        self.close_before(work.accesses(), work.name());
        self.launcher.launch(work, "not fused");
        Ok(())
    }

    pub fn add_primitive(&mut self, mut call: PrimitiveCall) -> Result<()> {
        if call.takes_any_strides() {
            call.inputs
                .iter_mut()
                .for_each(|input| self.window.look_through_copy(input));
        }
        self.close_before(call.accesses(), call.name());
        self.launcher.release();
        let Settings { serial, .. } = self.launcher.settings;
        match if serial { Err(call) } else { Held::new(call) } {
            Ok(held) => self.launcher.held = Some(held),
            Err(call) => self.add_work(call)?,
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

impl Launcher {
    #[inline]
    pub fn launch(&mut self, work: impl Work, reason: &str) {
        let Some(held) = self.held.take_if(|held| held.precedes(work.accesses())) else {
            return self.start(work, reason);
        };
        if work
            .as_pointwise()
            .is_some_and(|kernel| held.accepts(&kernel))
        {
            return self.start(Followed(held, work), reason);
        }
        self.start(held.product, "not fused");
        self.start(work, reason);
    }

    /// Whether these accesses must follow a product that has not started.
    #[inline]
    fn holds_back<'a>(&self, accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)>) -> bool {
        self.held
            .as_ref()
            .is_some_and(|held| held.precedes(accesses))
    }

    #[inline]
    fn release(&mut self) {
        if let Some(held) = self.held.take() {
            self.start(held.product, "not fused");
        }
    }

    fn start(&mut self, work: impl Work, reason: &str) {
        self.launched += 1;
        if self.settings.trace {
            trace(&work.describe(), reason);
        }
        let label = self.is_profiling.then(|| Arc::from(work.describe()));
        let is_ready =
            |(buffer, access): (&Arc<Buffer>, Access)| buffer.is_ready(access != Access::Read);
        let mut failure = None;
        let is_shared =
            || self.is_awaited && work.cost() <= AWAITED_COST && self.engine.unfinished() == 0;
        let threads: Option<&dyn Threads> = match () {
            _ if work.cost() <= INLINE_COST => Some(&Serial),
            _ if is_shared() => Some(&Pool(&self.engine)),
            _ => None,
        };
        if let Some(threads) = threads
            && work.accesses().all(is_ready)
        {
            match profile::run(label.as_ref(), &work, threads) {
                Ok(()) => return,
                // It still goes through the engine, which marks what it should have written.
                Err(error) => failure = Some(error),
            }
        }
        self.push(work, label, failure);
    }

    #[inline(never)]
    fn push(
        &mut self,
        work: impl Work,
        label: Option<Arc<str>>,
        failure: Option<ndweave_layout::Error>,
    ) {
        let must_finish = self.settings.serial || work.touches_foreign_memory();
        let mut task = work.declare();
        task.set_brief(work.cost() <= BRIEF_COST);
        let goal = self.engine.push(task, move |engine| {
            let outcome =
                failure.map_or_else(|| profile::run(label.as_ref(), &work, &Pool(engine)), Err);
            outcome.map_err(|error| work.failure(error))
        });
        self.owe(goal, must_finish);
    }

    fn owe(&mut self, goal: Goal, must_finish: bool) {
        self.debt = Some(if must_finish {
            Debt::Finish(goal)
        } else {
            self.debt.unwrap_or(Debt::Throttle)
        });
    }
}

#[cold]
fn trace(work: &str, reason: &str) {
    use std::io::Write;
    // A closed standard error is no reason to stop.
    let _ = writeln!(std::io::stderr(), "ndweave: {work} [{reason}]");
}

/// The engine's threads, as a back end sees them.
pub(crate) struct Pool<'a>(pub &'a Engine);

impl Threads for Pool<'_> {
    fn count(&self) -> usize {
        self.0.threads()
    }

    fn split(&self, chunks: usize, brief: bool, body: &(dyn Fn(usize) + Sync)) {
        self.0.split(chunks, brief, body);
    }
}
