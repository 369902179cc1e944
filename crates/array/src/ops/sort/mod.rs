//! Sorting, searching and sets. Every sort is stable, and counts NaN as the greatest value.

mod order;
mod search;
mod unique;

pub use order::{Order, order_statistics, partition_few};
pub use search::Side;
pub use unique::{Unique, UniqueOptions};
