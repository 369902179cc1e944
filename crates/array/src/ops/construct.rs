//! Arrays from Rust's own values: vectors, nested literals, iterators and closures.

use ndweave_layout::{Element, Layout, Result, Shape, Tuple, checked_size, ensure, error};

use crate::array::{operator, sparse_operator};
use crate::{Array, Device, current_device, exchange};

/// Makes an [`Array`] from a literal, which may be nested to any depth. The dtype is that of the
/// elements, so as everywhere in Rust it is `int32` or `float64` unless a suffix says otherwise.
///
/// ```
/// # use ndweave_array::*;
/// let a = array![[1f32, 2., 3.], [4., 5., 6.]];
/// assert_eq!((a.shape(), a.dtype()), (&[2, 3][..], DType::F32));
/// assert_eq!(array![[0u8; 4]; 2].shape(), [2, 4]);
/// ```
///
/// Rows of different lengths do not compile:
///
/// ```compile_fail,E0308
/// # use ndweave_array::*;
/// array![[1, 2], [3]];
/// ```
///
/// Like Rust's operators on arrays, it returns no `Result`. If there is no memory, or the current
/// device does not exist, every use of the array returns that error.
#[macro_export]
macro_rules! array {
    ($($elements:tt)*) => {
        $crate::ops::construct::from_nested(&[$($elements)*])
    };
}

/// An element, or a Rust array of them at any depth: what [`array!`](crate::array!) takes.
#[diagnostic::on_unimplemented(
    message = "`array!` takes numbers, `bool`s or arrays of them, not `{Self}`"
)]
pub trait Nested: Sized {
    /// The innermost type.
    type Element: Element;

    /// Appends the extent of each level.
    fn extend_shape(shape: &mut Shape);

    /// The elements of `items` in row-major order.
    fn flatten(items: &[Self]) -> &[Self::Element];
}

impl<T: Nested, const N: usize> Nested for [T; N] {
    type Element = T::Element;

    fn extend_shape(shape: &mut Shape) {
        shape.push(N);
        T::extend_shape(shape);
    }

    fn flatten(items: &[Self]) -> &[T::Element] {
        T::flatten(items.as_flattened())
    }
}

// One impl for all of `Element` would overlap the one above, as far as the compiler can tell.
macro_rules! nested_elements {
    ($($Element:ty),*) => {$(
        impl Nested for $Element {
            type Element = Self;

            fn extend_shape(_: &mut Shape) {}

            fn flatten(items: &[Self]) -> &[Self] {
                items
            }
        }
    )*};
}

nested_elements!(
    bool,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
    crate::f16,
    crate::bf16,
    f32,
    f64,
    crate::Complex<f32>,
    crate::Complex<f64>
);

/// What [`array!`](crate::array!) calls.
pub fn from_nested<T: Nested>(items: &[T]) -> Array {
    let mut shape = Shape::from_slice(&[items.len()]);
    T::extend_shape(&mut shape);
    Array::from_slice(T::flatten(items), &shape).unwrap_or_else(Array::refused)
}

/// A vector on the current device, which is an array of one axis. An error is returned by every use
/// of the array, as for [`array!`](crate::array!).
///
/// ```
/// # use ndweave_array::*;
/// let squares: Array = (1..4).map(|n| n * n).collect();
/// assert_eq!(squares.to_vec::<i32>()?, [1, 4, 9]);
/// # Ok::<(), Error>(())
/// ```
impl<T: Element> FromIterator<T> for Array {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values: Vec<T> = values.into_iter().collect();
        let shape = [values.len()];
        Self::from_vec(values, &shape).unwrap_or_else(Self::refused)
    }
}

impl Array {
    /// Takes over a vector of row-major values. They are not copied, unless the current device is
    /// other than the default one.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let values = vec![1f32, 2., 3., 4.];
    /// let address = values.as_ptr();
    /// let a = Array::from_vec(values, &[2, 2])?;
    /// assert_eq!(a.as_slice::<f32>()?.as_ptr(), address);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<Self> {
        operator("from_vec", &[], || {
            let (size, given) = (checked_size(shape)?, values.len());
            ensure!(
                size == given,
                Shape,
                "the shape {} has {size} elements, but the vector has {given}",
                Tuple(shape)
            );
            let array = exchange::from_vec(values, &Layout::dense(shape.into()))?;
            match current_device() {
                device if device == Device::default() => Ok(array),
                device => array.to_device(device),
            }
        })
    }

    /// Calls `element` with each index in row-major order, on this thread. Where operators can
    /// compute the values, as [`Array::arange`] can, they are far quicker.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_fn(&[2, 3], |at| (10 * at[0] + at[1]) as u8)?;
    /// assert_eq!(a.to_vec::<u8>()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_fn<T: Element>(
        shape: &[usize],
        mut element: impl FnMut(&[usize]) -> T,
    ) -> Result<Self> {
        const NAME: &str = "from_fn";
        let mut values = Vec::new();
        let size = operator(NAME, &[], || {
            let size = checked_size(shape)?;
            let refused = |_| error!(OutOfMemory, "cannot allocate {size} values of {}", T::DTYPE);
            values.try_reserve_exact(size).map_err(refused)?;
            Ok(size)
        })?;
        let mut index = Shape::from_elem(0, shape.len());
        for _ in 0..size {
            values.push(element(&index));
            // Advances like an odometer: the last axis moves, and carries when it wraps.
            for (position, &extent) in index.iter_mut().zip(shape).rev() {
                *position += 1;
                if *position < extent {
                    break;
                }
                *position = 0;
            }
        }
        operator(NAME, &[], || Self::from_vec(values, shape))
    }

    /// An array of zeros, with this array's shape, dtype and device. Like the other `_like` forms,
    /// it gives a dense, contiguous array.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = array![7u8, 8];
    /// assert_eq!(a.zeros_like()?.to_vec::<u8>()?, [0, 0]);
    /// assert_eq!(a.ones_like()?.to_vec::<u8>()?, [1, 1]);
    /// assert_eq!(a.empty_like()?.shape(), [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros_like(&self) -> Result<Self> {
        sparse_operator("zeros_like", &[self], || self.full_like(0))
    }

    /// An array of ones. See [`Array::zeros_like`].
    pub fn ones_like(&self) -> Result<Self> {
        sparse_operator("ones_like", &[self], || self.full_like(1))
    }

    /// An array with unspecified values, as from [`Array::empty`]. See [`Array::zeros_like`].
    pub fn empty_like(&self) -> Result<Self> {
        sparse_operator("empty_like", &[self], || {
            crate::with_device(self.device(), || Self::empty(self.shape(), self.dtype()))
        })
    }
}
