//! Operators that move elements to other places without arithmetic on them: joining, repeating and
//! padding, diagonals and triangles, and converting between flat positions and coordinates.

mod blocks;
mod coordinates;
mod diagonal;
mod join;
mod pad;
mod repeat;

pub use blocks::*;
pub use coordinates::*;
pub use diagonal::*;
pub use pad::*;
