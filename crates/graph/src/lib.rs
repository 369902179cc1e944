//! Graphs of operators: symbols, inference of shapes and dtypes, executors and cached graphs.
//!
//! Everything here is generic over [`Operator`], which a dialect implements for its nodes. The
//! crate defines no operator and knows no operator's name, attributes or file format. Running a
//! node is an ordinary eager call, so a graph fuses and is differentiated as eager code is.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod bind;
mod cached;
mod dtypes;
mod executor;
mod graph;
mod infer;
mod meta;
mod names;
mod node;
mod operator;
mod recording;
mod replay;
mod subgraph;
mod symbol;

pub use cached::{CachedOp, Monitor};
pub use executor::{Executor, GradientTarget};
pub use graph::Graph;
pub use infer::{Aspect, Inference, Inferred, infer};
pub use meta::Meta;
pub use names::{abridged, by_name};
pub use node::{Node, Port, blame};
pub use operator::{Declaration, InputDTypes, Operator, Outputs};
pub use recording::{Action, Recording, Step, StepOutput};
pub use replay::Replay;
pub use subgraph::Subgraph;
pub use symbol::Symbol;
