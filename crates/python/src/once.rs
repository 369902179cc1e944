//! Values that are looked up on first use, in a way that `fork` cannot catch half done.
//!
//! PyO3's `PyOnceLock` is held while its thread waits for the GIL. If the thread that has the GIL
//! forks, the child waits for that lock for ever. Here the value is made first, perhaps twice.

use std::sync::OnceLock;

use pyo3::PyTypeCheck;
use pyo3::panic::PanicException;
use pyo3::prelude::*;

pub struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn get_or_try_init<E>(
        &self,
        _: Python<'_>,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        // The caller is about to call into Python, which may end this thread during shutdown.
        crate::shutdown::protect_thread();
        match self.0.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.0.get_or_init(|| value)),
        }
    }
}

impl<T: PyTypeCheck> Once<Py<T>> {
    /// An attribute of a module.
    pub fn import<'py>(
        &self,
        py: Python<'py>,
        module: &str,
        name: &str,
    ) -> PyResult<&Bound<'py, T>> {
        let find = || Ok(py.import(module)?.getattr(name)?.cast_into()?.unbind());
        self.get_or_try_init(py, find).map(|it| it.bind(py))
    }
}

/// Initialises, at import, those of PyO3's own lazy statics that our calls can reach, so that no
/// later `fork` can find one of them locked.
pub fn initialise_pyo3(py: Python<'_>) -> PyResult<()> {
    let class = py.get_type::<PanicException>();
    class.qualname()?;
    class.name()?.try_iter()?.size_hint();
    // One argument is converted by its `__bool__`, and the other is refused with a note.
    let function = wrap_pyfunction!(takes_a_flag, py)?;
    function.call1((py.import("numpy")?.getattr("True_")?,))?;
    _ = function.call1((py.None(),));
    Ok(())
}

#[pyfunction]
fn takes_a_flag(flag: bool) -> bool {
    flag
}

/// As `pyo3::intern!`.
macro_rules! intern {
    ($py:expr, $text:expr) => {{
        use pyo3::types::PyString;
        static TEXT: $crate::once::Once<pyo3::Py<PyString>> = $crate::once::Once::new();
        let py = $py;
        let make = || Ok::<_, std::convert::Infallible>(PyString::intern(py, $text).unbind());
        let Ok(text) = TEXT.get_or_try_init(py, make);
        text.bind(py)
    }};
}

pub(crate) use intern;
