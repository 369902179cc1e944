//! Optimisers. [`update`] has one step of each algorithm as an operator on arrays, and the structs
//! here keep the state of a whole model and call those operators.

mod algorithms;
mod optimiser;
pub mod update;

pub use algorithms::{
    Adagrad, AdagradOptions, Adam, AdamOptions, AdamW, AdamWOptions, Lamb, LambOptions, RmsProp,
    RmsPropOptions, Sgd, SgdOptions,
};
pub use optimiser::{Optimiser, clip_grad_norm};
