//! An operator together with its parameters, which can be run again on other arrays.
//!
//! Only the operators that others are composed of need one. Each is declared beside its
//! implementation with [`operations!`], which also registers it, so that a saved graph finds it by name.

use std::any::Any;
use std::sync::Arc;

use ndweave_layout::{Result, error};

use super::{Parameter, ParameterValue};
use crate::Array;

/// The parameters of an operation, by keyword.
pub type Parameters = Vec<(&'static str, ParameterValue)>;

/// An operator with all its arguments except the arrays.
pub trait Operation: Any + Send + Sync {
    /// Its name in errors and in saved graphs.
    fn name(&self) -> &'static str;

    /// What [`find_operation`] needs to make it again. `None` if it holds a user's code, which
    /// cannot be saved.
    fn parameters(&self) -> Option<Parameters>;

    /// Computes the results, and records them as the first call did.
    fn run(&self, inputs: &[&Array]) -> Result<Vec<Array>>;

    /// Whether a second run is sure to give the same results, and to have no other effect.
    fn is_repeatable(&self) -> bool {
        true
    }
}

/// Gives the value of a parameter from its keyword.
pub type ParameterLookup<'a> = &'a dyn Fn(&str) -> Option<ParameterValue>;

/// An operation's entry in the registry.
pub struct OperationDefinition {
    /// See [`Operation::name`].
    pub name: &'static str,
    /// Makes the operation from its saved parameters.
    pub create: fn(ParameterLookup<'_>) -> Result<Arc<dyn Operation>>,
}

inventory::collect!(OperationDefinition);

/// The operation with this name.
pub fn find_operation(name: &str) -> Option<&'static OperationDefinition> {
    let mut all = inventory::iter::<OperationDefinition>.into_iter();
    all.find(|definition| definition.name == name)
}

pub(crate) fn read_parameter<T: Parameter>(given: ParameterLookup<'_>, keyword: &str) -> Result<T> {
    given(keyword)
        .and_then(|value| T::from_value(&value))
        .ok_or_else(|| {
            error!(
                Value,
                "`{keyword}` is missing, or has a value that this version of ndweave does not know"
            )
        })
}

/// What an operator returns: one array or several.
pub(crate) trait Results {
    fn arrays(&self) -> &[Array];
}

impl Results for Array {
    fn arrays(&self) -> &[Array] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Results for [Array; N] {
    fn arrays(&self) -> &[Array] {
        self
    }
}

/// Declares and registers [`Operation`]s, each as a struct of its parameters and the call that it
/// stands for:
///
/// ```text
/// CumSum = "cumsum" { axis: isize } => |[x]| x.cumsum(axis);
/// ```
///
/// One that draws random numbers or writes to an input ends with `, is_repeatable: false`.
///
/// The operator then wraps its body in [`traced`](super::traced). The name and the keywords are
/// written to files, so they never change. A file may give any values, so the call must check them.
macro_rules! operations {
    ($($(#[$doc:meta])* $visibility:vis $type:ident = $name:literal { $($field:ident: $field_type:ty),* $(,)? }
        => |$inputs:pat_param| $run:expr $(, is_repeatable: $repeatable:literal)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        $visibility struct $type { $(pub(crate) $field: $field_type),* }

        impl $crate::tape::Operation for $type {
            fn name(&self) -> &'static str {
                $name
            }

            fn parameters(&self) -> Option<$crate::tape::Parameters> {
                Some(vec![$((stringify!($field), $crate::tape::Parameter::to_value(&self.$field)?)),*])
            }

            #[allow(irrefutable_let_patterns)]
            fn run(&self, inputs: &[&$crate::Array]) -> ndweave_layout::Result<Vec<$crate::Array>> {
                let Self { $($field),* } = self.clone();
                let $inputs = inputs else {
                    return Err(ndweave_layout::error!(Argument, "it cannot take {} arrays", inputs.len()));
                };
                let results: ndweave_layout::Result<_> = $run;
                Ok($crate::tape::Results::arrays(&results?).to_vec())
            }

            $(fn is_repeatable(&self) -> bool { $repeatable })?
        }

        inventory::submit! {
            $crate::tape::OperationDefinition {
                name: $name,
                create: |_given| Ok(std::sync::Arc::new($type {
                    $($field: $crate::tape::read_parameter(_given, stringify!($field))?),*
                })),
            }
        }
    )*};
}

pub(crate) use operations;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_operations_share_a_name() {
        for definition in inventory::iter::<OperationDefinition> {
            let found = find_operation(definition.name).unwrap();
            assert!(std::ptr::eq(found, definition), "{}", definition.name);
        }
    }
}
