//! Matrix products, on cuBLAS wherever it can take them.

use ndweave_kernel::Reduce;
use ndweave_layout::{Dims, Result, Shape, Strides};

use super::tensor::{DeviceArray, reduce};
use crate::driver::blas::{Gemm, Matrices, reading};
use crate::job::Job;
use crate::space::{Space, SpaceAxis};

/// Beyond this many calls, it is quicker to copy the operands into plain stacks.
const MOST_CALLS: usize = 32;

fn last_two<T: Copy>(values: &[T]) -> [T; 2] {
    [values[values.len() - 2], values[values.len() - 1]]
}

/// # Safety
///
/// The contract of `Primitive::Matmul`.
pub unsafe fn run(job: &Job, a: &DeviceArray, b: &DeviceArray, c: &DeviceArray) -> Result<()> {
    let ([rows, depth], [_, columns]) = (last_two(&a.shape), last_two(&b.shape));
    let stack = &c.shape[..c.shape.len() - 2];
    let fits = |extent: usize| i32::try_from(extent).is_ok();
    // SAFETY: `validate` checked that the three stacks are equal, that the matrices' shapes agree,
    // and that `c` is dense and clear of the factors. A packed copy has the shape of its original.
    unsafe {
        if !c.dtype.is_float() || ![rows, columns, depth].into_iter().all(fits) {
            return as_reduction(job, a, b, c);
        }
        let (mut a, mut b) = (readable(job, a)?, readable(job, b)?);
        let stacked = |a: &DeviceArray, b: &DeviceArray| {
            Space::of(stack, &[&a.strides, &b.strides, &c.strides]).0
        };
        let mut axes = stacked(&a, &b);
        let longest = axes.iter().map(|axis| axis.extent).max().unwrap_or(1);
        if stack.iter().product::<usize>() / longest > MOST_CALLS {
            (a, b) = (a.packed(job)?, b.packed(job)?);
            axes = stacked(&a, &b);
        }
        multiply(job, [&a, &b, c], axes, [rows, columns, depth])
    }
}

/// The operand, or a copy that cuBLAS can read.
unsafe fn readable(job: &Job, operand: &DeviceArray) -> Result<DeviceArray> {
    let stack = operand.shape.len() - 2;
    let is_forward = operand.strides[..stack].iter().all(|&stride| stride >= 0);
    if is_forward && reading(last_two(&operand.shape), last_two(&operand.strides)).is_some() {
        return Ok(operand.clone());
    }
    let mut once = operand.distinct();
    once.shape[stack..].copy_from_slice(&operand.shape[stack..]);
    // SAFETY: these are elements of the operand.
    Ok(unsafe { once.packed(job) }?.spread(&operand.shape))
}

/// One call for each position of the stack's `axes`, but for the longest.
unsafe fn multiply(
    job: &Job,
    operands: [&DeviceArray; 3],
    mut axes: Dims<SpaceAxis>,
    mut sizes: [usize; 3],
) -> Result<()> {
    let longest = (0..axes.len()).max_by_key(|&at| axes[at].extent);
    let SpaceAxis {
        extent: mut batch,
        strides: between,
    } = axes.remove(longest.unwrap_or(0));
    let mut strides = operands.map(|operand| last_two(&operand.strides));
    // A stack times one matrix is one tall product, if its rows are evenly spaced.
    let [rows, columns, depth] = sizes;
    let row_stride = |nth: usize| {
        if rows == 1 {
            between[nth]
        } else {
            strides[nth][0]
        }
    };
    let is_even = |nth: usize| between[nth] == row_stride(nth) * rows as isize;
    let tall = [
        [row_stride(0), strides[0][1]],
        strides[1],
        [row_stride(2), 1],
    ];
    if between[1] == 0
        && is_even(0)
        && is_even(2)
        && i32::try_from(batch * rows).is_ok()
        && reading([batch * rows, depth], tall[0]).is_some()
        && reading([batch * rows, columns], tall[2]).is_some()
    {
        (sizes[0], batch, strides) = (batch * rows, 1, tall);
    }
    for call in 0..axes.iter().map(|axis| axis.extent).product() {
        let [a, b, c] = [0, 1, 2].map(|nth| {
            let (mut rest, mut offset): (usize, isize) = (call, 0);
            for axis in &axes {
                offset += (rest % axis.extent) as isize * axis.strides[nth];
                rest /= axis.extent;
            }
            Matrices {
                address: operands[nth].at(offset),
                between: between[nth],
                strides: strides[nth],
            }
        });
        let dtype = operands[2].dtype;
        // SAFETY: these are matrices of the operands.
        unsafe {
            job.multiply(&Gemm {
                dtype,
                batch,
                sizes,
                a,
                b,
                c,
                adds: false,
            })?
        };
    }
    Ok(())
}

unsafe fn as_reduction(job: &Job, a: &DeviceArray, b: &DeviceArray, c: &DeviceArray) -> Result<()> {
    let ([rows, depth], [_, columns]) = (last_two(&a.shape), last_two(&b.shape));
    let stack = Space::of(
        &c.shape[..c.shape.len() - 2],
        &[&a.strides, &b.strides, &c.strides],
    );
    let over = |operand: &DeviceArray, nth: usize, extents: [usize; 3], strides: [isize; 3]| {
        let shape: Shape = stack
            .0
            .iter()
            .map(|axis| axis.extent)
            .chain(extents)
            .collect();
        operand.view(
            &shape,
            &stack.strides(nth).chain(strides).collect::<Strides>(),
        )
    };
    let [of_a, of_b, of_c] = [a, b, c].map(|operand| last_two(&operand.strides));
    let a = over(a, 0, [rows, depth, columns], [of_a[0], of_a[1], 0]);
    let b = over(b, 1, [rows, depth, columns], [0, of_b[0], of_b[1]]);
    let c = over(c, 2, [rows, 1, columns], [of_c[0], 0, of_c[1]]);
    // SAFETY: `reduce` needs views that stay inside operands on this device. These reach just the
    // elements of `a`, `b` and `c`, which `validate` checked, with a stride of 0 on the added axis.
    unsafe {
        reduce(
            job,
            &a.shape,
            &[(&a).into(), (&b).into()],
            (Reduce::Sum, &c),
            |x| x[0] * x[1],
        )
    }
}
