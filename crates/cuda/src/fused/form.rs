//! Splits a plan into its form, which the generated source depends on, and the arguments of a
//! launch.

use ndweave_kernel::Input;
use smallvec::SmallVec;

use super::plan::{Arrangement, GridPlan};
use super::sweep::Sweep;
use crate::job::{Args, is_wide};

/// Squares of more inputs would not fit in shared memory.
const MOST_TURNED: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Form {
    pub arrangement: Arrangement,
    /// Whether indices need 64 bits.
    pub is_wide: bool,
    /// Whether each row is cut into shares, which a second kernel combines.
    pub has_shares: bool,
    pub outer_rank: usize,
    pub shared_bytes: usize,
    pub stages: SmallVec<[StageForm; 1]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct StageForm {
    program: u64,
    pub inner_rank: usize,
    pub width: usize,
    pub unroll: usize,
    /// How many different lists of strides there are. Operands with the same share their offsets.
    pub patterns: usize,
    /// One for each input and then each output.
    pub roles: SmallVec<[OperandForm; 16]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct OperandForm {
    pub access: OperandAccess,
    pub pattern: u16,
    pub is_temporary: bool,
}

/// How a pack of an operand is had.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum OperandAccess {
    Scalar,
    Position,
    /// One element serves for all.
    Uniform,
    Vector,
    Strided,
    /// From a square in shared memory.
    Turned,
}

impl GridPlan<'_> {
    /// Each stage, and where its operands start among those of the rows.
    fn sweeps(&self) -> impl Iterator<Item = (&Sweep<'_>, usize)> {
        self.stages.iter().scan(0, |next, sweep| {
            Some((sweep, std::mem::replace(next, *next + sweep.operands.len())))
        })
    }

    fn strides(
        &self,
        (sweep, first): (&Sweep<'_>, usize),
        at: usize,
    ) -> impl Iterator<Item = isize> {
        self.outer
            .strides(first + at)
            .chain(sweep.inner.strides(at))
    }

    pub fn form(&self) -> Form {
        let reach = |(sweep, first): (&Sweep<'_>, usize)| {
            let of = |at| {
                self.outer
                    .reach(first + at)
                    .saturating_add(sweep.inner.reach(at))
            };
            (0..sweep.operands.len())
                .map(of)
                .fold(sweep.inner.size(), usize::max)
        };
        Form {
            arrangement: self.arrangement,
            is_wide: is_wide(self.sweeps().map(reach).fold(self.outer.size(), usize::max)),
            has_shares: self.grid.blocks[1] > 1,
            outer_rank: self.outer.rank(),
            shared_bytes: self.shared_bytes[1],
            stages: self.sweeps().map(|it| self.stage_form(it)).collect(),
        }
    }

    fn stage_form(&self, stage @ (sweep, first): (&Sweep<'_>, usize)) -> StageForm {
        let scalar = OperandForm {
            access: OperandAccess::Scalar,
            pattern: 0,
            is_temporary: false,
        };
        let count = sweep.inputs.len() + sweep.code.program.outputs.len();
        let (mut roles, mut turned) = (SmallVec::from_elem(scalar, count), 0);
        // The first operand with each pattern.
        let mut models = SmallVec::<[usize; 8]>::new();
        for (at, operand) in sweep.operands.iter().enumerate() {
            let is_like = |&model: &usize| self.strides(stage, model).eq(self.strides(stage, at));
            let pattern = models.iter().position(is_like).unwrap_or_else(|| {
                models.push(at);
                models.len() - 1
            });
            let is_turned = self.arrangement == Arrangement::Tiles
                && turned < MOST_TURNED
                && sweep.turns(at, &sweep.inner.0[0], sweep.inner.last());
            turned += usize::from(is_turned);
            let access = match () {
                _ if operand.address.is_none() => OperandAccess::Position,
                _ if is_turned => OperandAccess::Turned,
                _ if sweep.width == 1 || operand.is_total => OperandAccess::Strided,
                _ if sweep.inner.last().strides[at] == 0 => OperandAccess::Uniform,
                _ if sweep.is_vector(at, sweep.width, &self.outer, first) => OperandAccess::Vector,
                _ => OperandAccess::Strided,
            };
            roles[operand.nth] = OperandForm {
                access,
                pattern: pattern as u16,
                is_temporary: operand.is_temporary,
            };
        }
        StageForm {
            program: sweep.code.id,
            inner_rank: sweep.inner.rank(),
            width: sweep.width,
            unroll: sweep.unroll,
            patterns: models.len(),
            roles,
        }
    }

    /// The fields that `source::declare` lists.
    pub fn args(&self, form: &Form, partials: *mut u8) -> Args {
        let mut args = Args::default();
        args.size(self.outer.size()).size(self.shared_bytes[0]);
        args.size(self.grid.blocks[1]).address(partials);
        for axis in &self.outer.0 {
            args.extent(axis.extent);
        }
        for (stage @ (sweep, _), form) in self.sweeps().zip(&form.stages) {
            args.size(sweep.packs()).size(sweep.inner.last().extent);
            for axis in &sweep.inner.0[..sweep.inner.rank() - 1] {
                args.extent(axis.extent);
            }
            args.extent(sweep.packs_in_line());
            let mut located = sweep.operands.iter();
            for nth in 0..form.roles.len() {
                args.word(match sweep.inputs.get(nth) {
                    Some(&Input::Scalar(bits)) => bits,
                    _ => located.next().and_then(|it| it.address).unwrap_or(0),
                });
            }
            let mut next = 0;
            for (at, operand) in sweep.operands.iter().enumerate() {
                if form.roles[operand.nth].pattern == next {
                    args.strides(self.strides(stage, at));
                    next += 1;
                }
            }
        }
        args
    }
}
