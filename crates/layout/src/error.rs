//! The one error type that every layer returns.

use std::borrow::Cow;
use std::fmt;

/// The result of anything in ndweave that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that treat some failures differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes or axes do not fit together.
    Shape,
    /// The array has no such axis.
    Axis,
    /// The operator is not defined for a dtype.
    DType,
    /// An index is out of range.
    Index,
    /// An argument has a value that the operator cannot use.
    Value,
    /// A number does not fit the integer dtype that it has to take.
    Overflow,
    /// A matrix is singular or not positive definite, or its decomposition did not converge.
    Linalg,
    /// An argument is missing, unknown or of the wrong type.
    Argument,
    /// A device is absent, or operands are on different devices.
    Device,
    /// Memory could not be had.
    OutOfMemory,
    /// The operating system refused a read or a write.
    Io(std::io::ErrorKind),
    /// A file is damaged or in another format.
    Format,
    /// A wait was interrupted. The work that it waited for goes on.
    Interrupted,
    /// A task panicked or was abandoned.
    Task,
}

/// A failure, with the operator that met it and a message that gives the values involved.
///
/// ```
/// # use ndweave_layout::{Error, ErrorKind};
/// let error = Error::new(ErrorKind::Value, "the rate is -1; it must be positive").named("decay");
/// assert_eq!(error.kind(), ErrorKind::Value);
/// assert_eq!(error.operator(), "decay");
/// assert_eq!(error.to_string(), "decay: the rate is -1; it must be positive");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    operator: Cow<'static, str>,
    message: String,
}

impl Error {
    /// An error that names no operator yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (operator, message) = (Cow::Borrowed(""), message.into());
        Self(Box::new(Details {
            kind,
            operator,
            message,
        }))
    }

    /// Attributes the error to `operator`, in place of any that it named before.
    #[cold]
    #[must_use]
    pub fn named(mut self, operator: impl Into<Cow<'static, str>>) -> Self {
        self.0.operator = operator.into();
        self
    }

    /// The class of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The operator that failed, or an empty string.
    pub fn operator(&self) -> &str {
        &self.0.operator
    }

    /// The message, without the operator's name.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.operator().is_empty() {
            write!(f, "{}: ", self.operator())?;
        }
        f.write_str(self.message())
    }
}

// `main` prints a returned error with `Debug`, so it has to read well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} [{:?}]", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        // It may only be carrying one of ours through code that knows nothing else.
        error
            .downcast()
            .unwrap_or_else(|error| Self::new(ErrorKind::Io(error.kind()), error.to_string()))
    }
}

/// The text of a caught panic.
pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload
        .downcast_ref()
        .copied()
        .or_else(owned)
        .unwrap_or("no message")
}

/// Builds an [`Error`] from the name of an [`ErrorKind`] and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`error!`] from the enclosing function unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if $condition {
        } else {
            return Err($crate::error!($($error)+).into());
        }
    };
}
