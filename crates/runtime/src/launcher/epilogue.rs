//! Epilogue fusion: a large product or convolution is deferred for a few calls, in case the next
//! thing that reads it is an elementwise kernel, such as a bias and an activation.
//!
//! The product is then computed straight into that kernel's target, and the kernel finishes each block
//! there while it is in cache. No bits change.

use std::sync::Arc;

use ndweave_kernel::{Epilogue, Input, Launch, Place, Primitive, SplitKernel, Threads};
use ndweave_layout::{AxisSet, Layout, Result, Shape, Strides, dense_strides, rules};
use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::work::{
    Access, Pointwise, PrimitiveCall, Source, View, Work, address, has_only_references,
};

/// A smaller result is still in cache once all of it has been computed.
const DEFERRED_FROM_BYTES: usize = 512 << 10;
/// How many steps may be issued while a product waits.
const MAX_DEFERRED_STEPS: u8 = 16;

/// A product that has been issued and not started.
pub(crate) struct DeferredProduct {
    pub product: PrimitiveCall,
    /// The result's layers, rows and columns.
    space: [usize; 3],
    steps_left: u8,
}

impl DeferredProduct {
    /// Gives the call back if it should start at once.
    #[allow(clippy::result_large_err)]
    pub fn new(product: PrimitiveCall) -> std::result::Result<Self, PrimitiveCall> {
        let output = &product.outputs[0];
        let shape = &output.layout.shape;
        let rows = match product.primitive {
            _ if output.buffer.bytes < DEFERRED_FROM_BYTES || product.touches_exposed_memory() => {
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
            steps_left: MAX_DEFERRED_STEPS,
        })
    }

    /// Counts a step, and says whether it is the last that the product waits for.
    pub fn count_step(&mut self) -> bool {
        self.steps_left -= 1;
        self.steps_left == 0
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
        let references = views().map(|view| &view.buffer).chain(kernel.dependencies);
        let is_usable = |view: &View| match self.is_product(view) {
            true => view.is_dense() && view.dtype == output.dtype,
            false => self.strides(view, kernel.shape).is_some(),
        };
        let mut inputs = views()
            .map(|view| &view.buffer)
            .chain(self.product.inputs.iter().map(|input| &input.buffer));
        // A product can run out of scratch memory halfway, so it never goes over old values.
        !kernel.keeps_target
            && SplitKernel::of(kernel.executable).is_none()
            && views().any(|view| self.is_product(view))
            && has_only_references(&output.buffer, references.chain([&output.buffer]))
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
pub(super) struct WithEpilogue<W>(pub DeferredProduct, pub W);

impl<W: Work> Work for WithEpilogue<W> {
    fn op_name(&self) -> &'static str {
        self.0.product.op_name()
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

fn run(deferred: &DeferredProduct, kernel: &Pointwise<'_>, threads: &dyn Threads) -> Result<()> {
    let locate = |view: &View| {
        let view = if deferred.is_product(view) {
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
        .map(|view| deferred.strides(view?, kernel.shape))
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
        shape: &deferred.space,
        reduced: AxisSet::default(),
        inputs: &inputs,
        outputs: &[output],
    };
    let epilogue = Epilogue {
        executable: kernel.executable,
        launch,
        sizes: &sizes,
    };
    // SAFETY:
    // - Room: `accepts` checked that the target has the product's size and dtype.
    // - Clear: it also checked that the target is no input of the product or of the kernel, and
    //   that the kernel reads the product in order, so each block depends on itself alone.
    // - Exclusive: the launcher holds the accesses of both.
    unsafe {
        deferred
            .product
            .run_into(Some((output.address, &epilogue)), threads)
    }
}
