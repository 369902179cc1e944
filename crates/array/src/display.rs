//! Printing an array's values.

use std::fmt;

use ndweave_layout::{DType, Result, Scalar};

use crate::{Array, host};

/// Arrays larger than this show only the ends of each axis.
const SHOWN_WHOLE: usize = 1000;
const EDGE: usize = 3;

/// Waits for the values and shows them, or shows the error.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// assert_eq!(a.to_string(), "[[1, 2],\n [3, 4]]");
/// # Ok::<(), Error>(())
/// ```
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_sparse() {
            return fmt::Debug::fmt(self, f);
        }
        match self
            .wait_to_read()
            .and_then(|()| render(self, self.size() > SHOWN_WHOLE, 1))
        {
            Ok(text) => f.write_str(&text),
            Err(error) => write!(f, "<Array: {error}>"),
        }
    }
}

fn render(array: &Array, shortened: bool, depth: usize) -> Result<String> {
    let Some(&length) = array.shape().first() else {
        return Ok(match host::scalar(array)? {
            Scalar::Float(value) if array.dtype() != DType::F64 => format!("{:?}", value as f32),
            Scalar::Complex(z) if array.dtype() == DType::C64 => {
                format!("{:?}{:+?}i", z.re as f32, z.im as f32)
            }
            value => value.to_string(),
        });
    };
    if array.size() == 0 {
        return Ok("[]".into());
    }
    let item = |at: usize| render(&array.at(at as i64)?, shortened, depth + 1);
    let items: Result<Vec<_>> = if shortened && length > 2 * EDGE {
        (0..EDGE)
            .map(item)
            .chain([Ok("...".into())])
            .chain((length - EDGE..length).map(item))
            .collect()
    } else {
        (0..length).map(item).collect()
    };
    let separator = if array.ndim() == 1 {
        ", ".into()
    } else {
        format!(",\n{:depth$}", "")
    };
    Ok(format!("[{}]", items?.join(&separator)))
}
