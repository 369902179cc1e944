//! A product that waits a few calls, to take the kernel that consumes it as its epilogue.
//!
//! The product is then computed straight into the kernel's target, and each block of it is finished
//! there while it is in cache. No bits change.

use std::sync::Arc;

use ndweave_kernel::{Epilogue, Executable, Input, Launch, Place, Primitive, Threads};
use ndweave_layout::{AxisSet, Layout, Result, Shape, Strides, dense_strides, rules};
use smallvec::SmallVec;

use super::work::address;
use super::{Access, PrimitiveCall, Work};
use crate::buffer::Buffer;
use crate::window::{Source, View};

/// A smaller result is still in cache once all of it has been computed.
const HELD_FROM_BYTES: usize = 512 << 10;
/// How many steps may be issued while a product waits.
const PATIENCE: u8 = 16;

/// A kernel that reduces nothing, and overwrites one whole buffer in order.
pub(crate) struct Pointwise<'a> {
    pub executable: &'a dyn Executable,
    pub shape: &'a [usize],
    pub sources: &'a [Source],
    pub target: &'a View,
    /// The references that the work has to an input, beside one for each source.
    pub other_references: usize,
}

pub(super) struct Held {
    pub product: PrimitiveCall,
    /// The result's layers, rows and columns.
    space: [usize; 3],
    patience: u8,
}

impl Held {
    /// Gives the call back if it should start at once.
    #[allow(clippy::result_large_err)]
    pub fn new(product: PrimitiveCall) -> std::result::Result<Self, PrimitiveCall> {
        let output = &product.outputs[0];
        let shape = &output.layout.shape;
        let rows = match product.primitive {
            _ if output.buffer.bytes < HELD_FROM_BYTES || product.touches_exposed_memory() => {
                return Err(product);
            }
            Primitive::Matmul => shape.len() - 2,
            Primitive::Convolve { .. } => 1,
            _ => return Err(product),
        };
        let space = [
            rules::size(&shape[..rows]),
            shape[rows],
            rules::size(&shape[rows + 1..]),
        ];
        Ok(Self {
            product,
            space,
            patience: PATIENCE,
        })
    }

    /// Counts a step, and says whether it is one too many.
    pub fn tires(&mut self) -> bool {
        self.patience -= 1;
        self.patience == 0
    }

    /// Whether these accesses must come after the product.
    pub fn precedes<'a>(
        &self,
        mut accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)>,
    ) -> bool {
        accesses.any(|(buffer, access)| {
            let mut own = self.product.accesses();
            own.any(|(used, how)| {
                Arc::ptr_eq(used, buffer) && (access != Access::Read || how != Access::Read)
            })
        })
    }

    fn is_product(&self, view: &View) -> bool {
        Arc::ptr_eq(&view.buffer, &self.product.outputs[0].buffer)
    }

    /// A view's strides over the result's layers, rows and columns.
    fn strides(&self, view: &View, shape: &[usize]) -> Option<Strides> {
        if view.is_dense() {
            return Some(dense_strides(&self.space));
        }
        let layout = Layout {
            offset: 0,
            shape: Shape::from_slice(shape),
            strides: view.strides.clone(),
        };
        Some(layout.reshaped(&self.space)?.strides)
    }

    /// Whether `kernel` is the only reader that the product will ever have, and can work in place.
    pub fn accepts(&self, kernel: &Pointwise<'_>) -> bool {
        let (output, target) = (&self.product.outputs[0], kernel.target);
        let views = || kernel.sources.iter().filter_map(Source::view);
        let readings = views().filter(|view| self.is_product(view)).count();
        let is_usable = |view: &View| match self.is_product(view) {
            true => view.is_dense() && view.dtype == output.dtype,
            false => self.strides(view, kernel.shape).is_some(),
        };
        let mut inputs = views()
            .map(|view| &view.buffer)
            .chain(self.product.inputs.iter().map(|input| &input.buffer));
        readings > 0
            && Arc::strong_count(&output.buffer) == 1 + readings + kernel.other_references
            && (target.dtype, target.buffer.bytes) == (output.dtype, output.buffer.bytes)
            && !kernel
                .sources
                .iter()
                .any(|source| matches!(source, Source::Position(_)))
            && views().all(is_usable)
            && !inputs.any(|input| Arc::ptr_eq(input, &target.buffer))
    }
}

/// A product, and work whose [`Pointwise`] it has accepted.
pub(super) struct Followed<W>(pub Held, pub W);

impl<W: Work> Work for Followed<W> {
    fn culprit(&self) -> &'static str {
        self.0.product.culprit()
    }

    fn describe(&self) -> String {
        format!(
            "{}, with the epilogue {}",
            self.0.product.describe(),
            self.1.describe()
        )
    }

    fn cost(&self) -> usize {
        self.0.product.cost().saturating_add(self.1.cost())
    }

    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        let product = &self.0.product;
        let both = product.accesses().chain(self.1.accesses());
        both.filter(|(buffer, _)| !Arc::ptr_eq(buffer, &product.outputs[0].buffer))
    }

    fn keeps(&self, target: &Buffer) -> bool {
        self.1.keeps(target)
    }

    fn run(&self, threads: &dyn Threads) -> Result<()> {
        run(
            &self.0,
            &self.1.as_pointwise().expect("it was accepted as one"),
            threads,
        )
    }
}

fn run(held: &Held, kernel: &Pointwise<'_>, threads: &dyn Threads) -> Result<()> {
    let locate = |view: &View| {
        let view = if held.is_product(view) {
            kernel.target
        } else {
            view
        };
        let access = if std::ptr::eq(view, kernel.target) {
            Access::Overwrite
        } else {
            Access::Read
        };
        address(&view.buffer, view.offset, view.dtype, access)
    };
    let views = || {
        kernel
            .sources
            .iter()
            .map(Source::view)
            .chain([Some(kernel.target)])
    };
    let strides: SmallVec<[_; 8]> = views()
        .map(|view| held.strides(view?, kernel.shape))
        .collect();
    let sizes: SmallVec<[_; 8]> = views()
        .map(|view| view.map_or(0, |view| view.dtype.size()))
        .collect();
    let place = |view, at: usize| {
        locate(view).map(|address| Place {
            address,
            strides: strides[at].as_deref(),
        })
    };
    let mut inputs = SmallVec::<[_; 8]>::new();
    for (at, source) in kernel.sources.iter().enumerate() {
        inputs.push(match source {
            Source::View(view) => Input::Memory(place(view, at)?),
            Source::Scalar(bits) => Input::Scalar(*bits),
            Source::Position(_) => unreachable!("`accepts` refuses positions"),
        });
    }
    let output = place(kernel.target, inputs.len())?;
    let launch = Launch {
        shape: &held.space,
        reduced: AxisSet::default(),
        inputs: &inputs,
        outputs: &[output],
    };
    let epilogue = Epilogue {
        executable: kernel.executable,
        launch,
        sizes: &sizes,
    };
    // SAFETY: `accepts` checked that the target has the product's size and dtype, that it is no input
    // of either, and that the kernel reads the product in order. The launcher holds the accesses.
    unsafe {
        held.product
            .run_into(Some((output.address, &epilogue)), threads)
    }
}
