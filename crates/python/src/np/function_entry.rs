//! What an entry of [`super::function_table`] may say, and how it is described to Python.

use std::ops::Deref;

use ndweave_array::Array;
use pyo3::prelude::*;
use pyo3::types::PyCFunction;

use super::values::{ArrayArg, DTypeArg, IntsArg, ShapeArg};

/// A type that an entry can give a parameter or its result.
pub trait Annotation {
    /// Its name in `np/_arguments.py`, from which the check for the fallback to NumPy is made.
    fn annotation() -> String;
}

macro_rules! annotations {
    ($($type:ty => $name:literal,)*) => {$(
        impl Annotation for $type {
            fn annotation() -> String {
                $name.to_owned()
            }
        }
    )*};
}

annotations! {
    ArrayArg => "ArrayLike",
    Viewed => "Viewed",
    Out => "Out",
    DTypeArg => "DTypeLike",
    IntsArg => "Ints",
    ShapeArg => "Ints",
    isize => "int",
    i64 => "int",
    f64 => "float",
    bool => "bool",
    &str => "str",
    Array => "ndarray",
    ArrayOrScalar => "Result",
}

impl<T: Annotation> Annotation for Option<T> {
    fn annotation() -> String {
        format!("{} | None", T::annotation())
    }
}

/// Several results.
impl<T: Annotation> Annotation for Vec<T> {
    fn annotation() -> String {
        format!("tuple[{}, ...]", T::annotation())
    }
}

/// An array of which the result may be a view.
#[derive(FromPyObject)]
pub struct Viewed(ArrayArg);

impl Deref for Viewed {
    type Target = Array;

    fn deref(&self) -> &Array {
        &self.0
    }
}

/// NumPy's `out`. The Python function stores the result in it, so the entry's call ignores it.
pub struct Out;

impl FromPyObject<'_, '_> for Out {
    type Error = PyErr;

    fn extract(_: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self)
    }
}

/// A result that the user gets as a scalar if it has no axes.
pub enum ArrayOrScalar {}

/// What an entry can say after `where`.
#[derive(PartialEq)]
pub enum Property {
    /// It only moves or compares values, so `errstate` has no floating-point error to find in it.
    NoArithmetic,
    /// NumPy is quicker, and gets every call that needs no gradient, device or dtype of ours.
    PrefersNumpy,
    /// NumPy gets the calls that have complex numbers.
    RealOnly,
}

/// An entry as `np/_functions.py` reads it, which is as a dict.
#[derive(IntoPyObject)]
pub struct FunctionEntry<'py> {
    name: &'static str,
    /// The parameters and the result, as they follow the name in a `def`.
    signature: String,
    /// The name and the annotation of each parameter.
    parameters: Vec<(&'static str, String)>,
    doc: String,
    computes: bool,
    prefers_numpy: bool,
    takes_complex: bool,
    /// The entry's call, which takes every argument by position.
    call: Bound<'py, PyCFunction>,
}

impl<'py> FunctionEntry<'py> {
    /// `written` is the entry's list of parameters as text, in which no default has a comma.
    pub fn new(
        name: &'static str,
        written: &str,
        parameters: Vec<(&'static str, String)>,
        result: &str,
        doc: &[&str],
        properties: &[Property],
        call: Bound<'py, PyCFunction>,
    ) -> Self {
        let in_python = |item: &str| {
            let name = item.split(':').next().unwrap_or(item).trim();
            let default = item.find('=').map_or("", |at| &item[at..]);
            match parameters.iter().find(|it| it.0 == name) {
                Some((_, annotation)) => format!("{name}: {annotation}{default}"),
                // The markers `/` and `*` are no parameters.
                None => name.to_owned(),
            }
        };
        let listed: Vec<_> = written.split(',').map(in_python).collect();
        let lines = doc.iter().map(|it| it.strip_prefix(' ').unwrap_or(it));
        Self {
            name,
            signature: format!("({}) -> {result}", listed.join(", ")),
            parameters,
            doc: lines.flat_map(|line| [line, "\n"]).collect(),
            computes: !properties.contains(&Property::NoArithmetic),
            prefers_numpy: properties.contains(&Property::PrefersNumpy),
            takes_complex: !properties.contains(&Property::RealOnly),
            call,
        }
    }
}

/// Defines `describe_functions`, which gives Python a [`FunctionEntry`] for each entry.
macro_rules! function_table {
    (@call $py:ident, $name:ident($($parameter:ident: $type:ty $(= $default:expr)? $(, /)? $(, *)?),*) => $body:expr) => {{
        // The parameters are NumPy's, some of which are capitals or make no difference here.
        #[allow(non_snake_case, unused_variables)]
        #[pyfunction]
        fn $name<'py>(py: Python<'py>, $($parameter: $type),*) -> PyResult<Object<'py>> {
            guard(|| $body)?.into_object(py)
        }
        let parameters = vec![$((stringify!($parameter), <$type>::annotation())),*];
        (wrap_pyfunction!($name, $py)?, parameters)
    }};
    ($(
        $(#[doc = $doc:literal])+
        $name:ident($($written:tt)*) -> $result:ty $(where $($property:ident),+)? => $body:expr;
    )*) => {
        /// The entries of the table of functions.
        #[pyfunction]
        pub fn describe_functions<'py>(py: Python<'py>) -> PyResult<Vec<FunctionEntry<'py>>> {
            Ok(vec![$({
                let (call, parameters) = function_table!(@call py, $name($($written)*) => $body);
                FunctionEntry::new(
                    stringify!($name),
                    stringify!($($written)*),
                    parameters,
                    &<$result>::annotation(),
                    &[$($doc),+],
                    &[$($(Property::$property),+)?],
                    call,
                )
            }),*])
        }
    };
}
pub(super) use function_table;
