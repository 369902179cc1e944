//! Plans: how the chosen steps become units of work, with positions in place of buffers and numbers.
//!
//! A plan is a pure function of the steps' [signature](Window::write_signature), by which it is cached.
//! So a loop's second turn plans nothing, and only fills in its own operands.

use std::sync::{Arc, OnceLock};

use ndweave_layout::{AxisSet, Result, Shape, copy_dims};
use smallvec::SmallVec;

use super::fuse::{Fused, Stage, Target, Writes};
use super::inline::{FusedProgram, ProgramCache};
use super::recent::RecentCache;
use super::rows::FusionGroup;
use super::schedule::Liveness;
use super::taints::Taints;
use super::{StepSet, Window, members, slot_of};
use crate::work::{Access, Source, Step, Work};

/// Units of work, in an order in which they can run.
pub(super) type Plan = Arc<[Unit]>;

pub(super) enum Unit {
    /// These steps run one by one.
    Apart(StepSet),
    Fused(FusedPlan),
}

/// See [`Fused`].
pub(super) struct FusedPlan {
    pub steps: StepSet,
    stages: Vec<StagePlan>,
    outer: Shape,
    cost: usize,
    /// By their slots in the window.
    reads: Vec<usize>,
    /// Whether running the kernels, or else skipping them, could lose the old values of a target.
    needs_steps: bool,
}

/// See [`Stage`].
struct StagePlan {
    fused_program: Arc<FusedProgram>,
    shape: Shape,
    reduced: AxisSet,
    /// The position of a step, and the place among its sources.
    sources: Vec<(u8, u8)>,
    targets: Vec<TargetPlan>,
}

/// See [`Target`].
struct TargetPlan {
    position: usize,
    taint: u64,
    writes: Writes,
    is_temporary: bool,
}

#[derive(Default)]
pub(super) struct Planner {
    programs: ProgramCache,
    plans: RecentCache<Box<[u64]>, Plan>,
    /// Kept for its capacity.
    signature: Vec<u64>,
}

impl Planner {
    pub fn plan(&mut self, window: &Window, chosen: StepSet, liveness: &Liveness) -> Plan {
        window.write_signature(chosen, liveness, &mut self.signature);
        if let Some(plan) = self.plans.get(&self.signature[..]) {
            return plan;
        }
        let mut units = Vec::new();
        window.fusion_groups(&window.cut_into_kernels(chosen), &mut |group| {
            let steps = group.steps;
            if steps.count_ones() == 1 {
                return units.push(Unit::Apart(steps));
            }
            let fused = window.plan_group(group, liveness, &mut self.programs);
            debug_assert!(fused.is_ok(), "a fused program failed to compile");
            // Each step has been compiled on its own, so they can still run that way.
            units.push(fused.map_or(Unit::Apart(steps), Unit::Fused));
        });
        let plan = Plan::from(units);
        self.plans.insert(self.signature[..].into(), plan.clone());
        plan
    }
}

impl Window {
    fn plan_group(
        &self,
        group: FusionGroup,
        liveness: &Liveness,
        programs: &mut ProgramCache,
    ) -> Result<FusedPlan> {
        let steps = |set: StepSet| members(set).map(|position| self.step(position));
        let mut taints = Taints::new(self.uses.len());
        steps(group.steps).for_each(|step| taints.follow(step));
        let mut target = |position: usize| {
            let buffer = &self.step(position).target.buffer;
            let mut writers =
                members(self.conflicts([(buffer, Access::Read)].into_iter()) & group.steps);
            let slot = slot_of(buffer).expect("the window knows its steps' buffers");
            TargetPlan {
                position,
                taint: taints.get(buffer),
                writes: taints.writes[slot].unwrap_or_default(),
                is_temporary: !writers.any(|writer| liveness.outlives(writer, group.steps))
                    && !taints.reads.contains(&slot),
            }
        };
        let mut stages = Vec::new();
        for &kernel in &group.kernels {
            let (mut sources, mut targets) = (Vec::new(), Vec::new());
            let store = |position| targets.push(target(position));
            let key = self.program_key(kernel, liveness, &mut sources, store);
            let shaping = self.shaping_step(kernel);
            let mut shape = shaping.shape.clone();
            if shaping.is_flat() && !group.outer.is_empty() {
                let length = shaping.size() / group.outer.iter().product::<usize>();
                shape = group.outer.iter().copied().chain([length]).collect();
            }
            let mut reduced = steps(kernel).map(|step| step.reduced);
            stages.push(StagePlan {
                fused_program: programs.compiled(key, shaping.target.buffer.backend())?,
                shape,
                reduced: reduced.find(|axes| !axes.is_empty()).unwrap_or_default(),
                sources,
                targets,
            });
        }
        let targets = stages.iter().flat_map(|stage| &stage.targets);
        let results = targets.filter(|it| !it.is_temporary).map(|it| it.writes);
        let has_several = results.clone().nth(1).is_some();
        let is_at_risk = |writes: Writes| writes.can_stop_midway || writes.keeps && has_several;
        Ok(FusedPlan {
            steps: group.steps,
            needs_steps: results.clone().any(is_at_risk),
            cost: (stages.iter().map(|it| self.cost_of(it))).fold(0, usize::saturating_add),
            stages,
            outer: group.outer,
            reads: taints.reads,
        })
    }

    /// With its values in registers, a fused operation costs far less than one on its own.
    fn cost_of(&self, stage: &StagePlan) -> usize {
        let views = (stage.sources.iter()).filter_map(|&at| self.source(at).view());
        let in_memory = views.count() + stage.targets.len();
        let each = (stage.fused_program.cost + 3 * in_memory).div_ceil(4);
        (stage.shape.iter()).fold(each, |cost, &extent| cost.saturating_mul(extent))
    }

    fn source(&self, (position, place): (u8, u8)) -> &Source {
        &self.step(position.into()).sources[usize::from(place)]
    }

    /// The work for a plan, on the window's present operands. It may take any steps but those that stay.
    pub(super) fn instantiate(&mut self, plan: &FusedPlan, staying: StepSet) -> Fused {
        let target = |plan: &TargetPlan| {
            let step = self.step(plan.position);
            Target {
                name: step.op_name(),
                view: step.target.clone(),
                access: step.access,
                taint: plan.taint,
                writes: plan.writes,
                is_temporary: plan.is_temporary,
            }
        };
        let mut stages = SmallVec::new();
        for stage in &plan.stages {
            stages.push(Stage {
                fused_program: stage.fused_program.clone(),
                shape: copy_dims(&stage.shape),
                reduced: stage.reduced,
                sources: (stage.sources.iter().map(|&at| self.source(at).clone())).collect(),
                targets: stage.targets.iter().map(target).collect(),
            });
        }
        let reads = plan
            .reads
            .iter()
            .map(|&slot| self.uses[slot].buffer.clone());
        let reads = reads.collect();
        let kept = if plan.needs_steps { plan.steps } else { 0 };
        let mut steps: Vec<Step> = Vec::with_capacity(kept.count_ones() as usize);
        steps.extend(
            members(kept).filter_map(|position| match staying >> position & 1 {
                1 => self.steps[position].clone(),
                _ => self.steps[position].take(),
            }),
        );
        Fused {
            stages,
            outer: copy_dims(&plan.outer),
            cost: plan.cost,
            reads,
            steps,
            epoch: OnceLock::new(),
            progress: OnceLock::new(),
        }
    }
}
