//! The parts of the API that exist for Rust alone.

mod borrowing;
#[path = "../common/mod.rs"]
mod common;
mod elements;
mod fused;
mod generator;

use ndweave_array::{ErrorKind, Result};

/// Defines tests that return `Result` and have the runtime to themselves.
macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() -> ndweave_array::Result<()> {
            let _turn = crate::common::exclusive(crate::common::DEFAULT);
            $body
            Ok(())
        }
    )*};
}
use tests;

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.err().expect("the call should have been refused");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(message), "{error}");
}
