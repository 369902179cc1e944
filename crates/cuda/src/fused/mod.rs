//! Fused kernels. A program is compiled for each *form* in which it is launched: how its threads are
//! arranged, how many axes are left after merging, and how each operand is read. Sizes, strides and
//! scalars are arguments.

mod expression;
mod form;
mod math;
mod plan;
mod source;
mod stage;
mod sweep;
mod tiles;

use std::any::Any;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use form::Form;
use ndweave_kernel::{Executable, Input, Launch, Place, Program, Rows, Stage, Threads};
use ndweave_layout::Result;
use plan::GridPlan;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::driver::{LaunchGrid, Module};
use crate::job::{Args, DeviceScratch, Job, Template};
use crate::{Gpu, lock};

const WHOLE: Template = Template {
    name: "fused",
    text: "",
    kernels: &[c"fused"],
};
const IN_SHARES: Template = Template {
    kernels: &[c"fused", c"finish"],
    ..WHOLE
};

/// A program, and the code for each form of it that has been launched.
pub struct GpuKernel {
    gpu: &'static Gpu,
    program: Program,
    /// Stands for the program in a form.
    id: u64,
    /// Cheap operations for each element.
    cost: usize,
    /// With those of the rows whose last stage it is.
    modules: Mutex<FxHashMap<Form, &'static Module>>,
}

/// The fused kernels that a device's primitives are built from. None is ever dropped.
pub type Helpers = Mutex<FxHashMap<Program, &'static GpuKernel>>;

/// A launch that can no longer be postponed or run out of memory.
struct PreparedLaunch {
    module: &'static Module,
    args: Args,
    grid: LaunchGrid,
    /// The results of each share of a reduction, and the grid that combines them.
    shares: Option<(DeviceScratch, LaunchGrid)>,
}

impl GpuKernel {
    pub fn new(gpu: &'static Gpu, program: Program) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self {
            gpu,
            id: COUNT.fetch_add(1, Ordering::Relaxed),
            cost: program.nodes.iter().map(|node| node.op.cost()).sum(),
            program,
            modules: Mutex::default(),
        }
    }

    /// The kernel for a program that a primitive needs, which is made once for each device.
    pub fn helper(gpu: &'static Gpu, program: Program) -> &'static Self {
        let new = |program: &Program| &*Box::leak(Box::new(Self::new(gpu, program.clone())));
        lock(&gpu.helpers).entry(program).or_insert_with_key(new)
    }

    fn of(executable: &dyn Executable) -> &Self {
        let code = (executable as &dyn Any).downcast_ref();
        code.expect("this back end compiled the stages")
    }

    fn reductions(&self) -> usize {
        let outputs = self.program.outputs.iter();
        outputs.filter(|output| output.reduce.is_some()).count()
    }

    /// # Safety
    ///
    /// The contract of [`Executable::launch`].
    pub unsafe fn run(&self, job: &Job, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the plan is made from this launch, so its kernel reaches only the launch's
        // operands. The caller gives those in this device's memory, with the outputs exclusive.
        unsafe { PreparedLaunch::new(job, &GridPlan::single(self, launch))?.launch(job) }
    }
}

impl Executable for GpuKernel {
    unsafe fn launch(&self, launch: &Launch<'_>, threads: &dyn Threads) -> Result<()> {
        // SAFETY: `run` needs operands in this device's memory that match the program, and
        // exclusive outputs. The runtime gives those when it calls `launch`.
        unsafe { self.run(&Job::new(self.gpu, threads)?, launch) }
    }
}

impl PreparedLaunch {
    fn new(job: &Job, plan: &GridPlan<'_>) -> Result<Self> {
        let (last, form) = (plan.stages[plan.stages.len() - 1].code, plan.form());
        let [_, shares] = plan.grid.blocks;
        let known = lock(&last.modules).get(&form).copied();
        let module = known.map(Ok).unwrap_or_else(|| {
            job.ensure_may_block()?;
            let programs: Vec<_> = plan.stages.iter().map(|it| &it.code.program).collect();
            let template = if shares > 1 { &IN_SHARES } else { &WHOLE };
            (job.module(source::generate(&form, &programs), template))
                .inspect(|&module| _ = lock(&last.modules).insert(form.clone(), module))
        })?;
        let shares = (shares > 1).then(|| {
            let scratch = job.scratch(8 * shares * plan.outer.size() * last.reductions());
            scratch.map(|scratch| (scratch, plan.finishing_grid()))
        });
        let shares = shares.transpose()?;
        let partials = shares.as_ref().map(|(scratch, _)| scratch.address());
        Ok(Self {
            module,
            args: plan.args(&form, partials.unwrap_or_default()),
            grid: plan.grid,
            shares,
        })
    }

    /// # Safety
    ///
    /// The launches that were planned meet their contracts.
    unsafe fn launch(&self, job: &Job) -> Result<()> {
        // SAFETY: the source and the arguments follow from one form, and only reach the operands.
        unsafe {
            job.launch((self.module, 0), self.grid, &self.args)?;
            (self.shares.iter())
                .try_for_each(|&(_, grid)| job.launch((self.module, 1), grid, &self.args))
        }
    }
}

/// Runs the stages as one kernel, with the temporaries in shared memory, or failing that in turn.
///
/// # Safety
///
/// The contract of `Backend::launch_rows`.
pub unsafe fn launch_rows(job: &Job, rows: &Rows<'_>) -> Result<()> {
    if let Some(plan) = GridPlan::of_rows(rows) {
        // SAFETY: the plan is made from these stages, whose operands the caller gives in this
        // device's memory. It also makes rows independent, so thread blocks may run them in any
        // order.
        return unsafe { PreparedLaunch::new(job, &plan)?.launch(job) };
    }
    let count: usize = rows.outer.iter().product();
    let whole = rows.temporaries.iter().map(|row| job.scratch(row * count));
    let whole = whole.collect::<Result<Vec<_>>>()?;
    let prepare = |stage: &Stage<'_>| {
        let Stage {
            launch,
            temporaries,
            ..
        } = stage;
        let (of_inputs, of_outputs) = temporaries.split_at(launch.inputs.len());
        let inputs = launch.inputs.iter().zip(of_inputs);
        let inputs = inputs.map(|(&input, &temporary)| match input {
            Input::Memory(place) => Input::Memory(within(place, temporary, &whole)),
            other => other,
        });
        let outputs = launch.outputs.iter().zip(of_outputs);
        let outputs = outputs.map(|(&place, &temporary)| within(place, temporary, &whole));
        let launch = Launch {
            inputs: &inputs.collect::<SmallVec<[_; 8]>>(),
            outputs: &outputs.collect::<SmallVec<[_; 4]>>(),
            ..*launch
        };
        PreparedLaunch::new(
            job,
            &GridPlan::single(GpuKernel::of(stage.executable), &launch),
        )
    };
    let stages = rows.stages.iter().map(prepare);
    let stages = stages.collect::<Result<Vec<_>>>()?;
    // SAFETY: each stage was planned from a launch whose operands the caller gives, or from a
    // temporary that has room for all its rows. The stream runs the stages in order.
    stages.iter().try_for_each(|it| unsafe { it.launch(job) })
}

fn within<'a>(place: Place<'a>, temporary: Option<usize>, whole: &[DeviceScratch]) -> Place<'a> {
    temporary.map_or(place, |nth| Place {
        address: whole[nth].address().wrapping_add(place.address.addr()),
        ..place
    })
}
