//! A dependency engine: tasks declare what they read and write, and run as soon as that allows.
//!
//! The engine knows closures, not arrays. Tasks that share a [`Var`], of which at least one
//! writes it, run in the order in which they were pushed. All others may run side by side, and one
//! task can [split](Engine::split) its work over the same threads.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod engine;
mod failure;
#[allow(unsafe_code)]
mod float_mode;
mod graph;
mod held;
mod pool;
#[allow(unsafe_code)]
mod split;
mod sync;
mod task;
mod var;

pub use engine::{Completion, Engine};
pub use failure::{ErrorEpoch, Failure, Progress, Unreported};
pub use float_mode::DefaultFloatMode;
pub use graph::Goal;
pub use held::Peers;
pub use pool::inside_task;
pub use task::Task;
pub use var::Var;
