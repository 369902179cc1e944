//! Operators that move elements to other places without arithmetic on them: joining, repeating and
//! padding, diagonals and triangles, and converting between flat positions and coordinates.

mod blocks;
mod coordinates;
mod diagonal;
mod join;
mod pad;
mod repeat;

pub use blocks::{depth_to_space_shape, space_to_depth_shape};
pub use coordinates::{ravel_unchecked, unravel_unchecked};
pub(super) use diagonal::triangle_mask;
pub use diagonal::{pack_lower_triangle, unpack_lower_triangle};
pub use pad::{Padding, pad_keeping_order};
