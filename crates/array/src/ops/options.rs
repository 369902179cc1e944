//! The macro that declares an operator's optional parameters.

/// Declares structs of options, each field as `name: Type = default`. A struct gets `Default` and
/// one chaining setter for each field, and can gain fields later without breaking its users. With
/// `name: Type as Argument = default`, the setter takes an `Argument` and converts it.
macro_rules! options {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[doc = $about:literal])* $field:ident: $type:ty $(as $argument:ty)? = $default:expr,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[doc = $about])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {$(
            $(#[doc = $about])*
            #[must_use]
            #[allow(clippy::useless_conversion)]
            pub fn $field(mut self, value: options!(@first $($argument,)? $type)) -> Self {
                self.$field = value.into();
                self
            }
        )*}
    )*};
    (@first $first:ty $(, $other:ty)?) => { $first };
}
pub(super) use options;
