//! From one storage type to another, and what is said when that is not asked for.

use ndweave_layout::{DType, Device, ErrorKind, Result, Storage, Tuple, error};

use super::create::check_shape;
use super::indices::{contiguous, numbers};
use super::pattern::Pattern;
use super::{Stored, on_parts, operator};
use crate::array::is_quiet;
use crate::{Array, tape, warning, with_device};

/// The topic of the warning that a sparse array is made dense.
pub const DENSE_FALLBACK: &str = "dense";

pub(super) fn warn_of_dense(name: &'static str, array: &Array) -> Result<()> {
    if is_quiet() {
        return Ok(());
    }
    warning::once(DENSE_FALLBACK, name, || {
        format!(
            "there is no sparse form for this, so a {} array of shape {} falls back to dense \
             storage; convert it first to avoid this warning",
            array.storage(),
            Tuple(array.shape())
        )
    })
}

/// The array in dense storage, for an operator that needs that. A sparse one causes a warning.
pub fn fall_back(name: &'static str, array: &Array) -> Result<Array> {
    if !array.is_sparse() {
        return Ok(array.clone());
    }
    let dense = array
        .to_storage(Storage::Dense)
        .map_err(|error| error.named(name))?;
    warn_of_dense(name, array)?;
    Ok(dense)
}

/// Zeros for the dense form of a sparse array. Whether there is room for them is known at once.
pub(super) fn room_for(sparse: &Array, dtype: DType) -> Result<Array> {
    let dense = with_device(sparse.device(), || Array::empty(sparse.shape(), dtype))?;
    dense.allocate().map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => error!(
            OutOfMemory,
            "this needs a {} array of shape {} in dense storage, whose {} bytes do not fit in \
             memory; work on some of its rows, or use an operator that has a sparse form",
            sparse.storage(),
            Tuple(sparse.shape()),
            dense.nbytes()
        ),
        _ => error,
    })?;
    Ok(dense)
}

impl Stored {
    /// Without the entries that are zero throughout. Waits for the values.
    pub(super) fn pruned(&self) -> Result<Self> {
        self.only(&nonzero_rows(&self.values)?)
    }

    fn from_dense(dense: &Array, storage: Storage) -> Result<Self> {
        let keys = match storage {
            Storage::Csr => dense.flat_nonzero()?,
            _ => nonzero_rows(dense)?,
        };
        let pattern = Pattern::from_keys(dense.shape(), storage, keys)?;
        let values = contiguous(&pattern.places()?.read(dense)?)?;
        Ok(Self::new(pattern, values))
    }

    /// A row-sparse matrix as csr, with every element of its rows.
    pub(super) fn rows_as_csr(&self) -> Result<Self> {
        let (shape, rows) = (&self.pattern.shape, &self.pattern.indices);
        let starts = super::indices::search(rows, &numbers(shape[0] + 1)?)?.mul(shape[1])?;
        let columns = numbers(shape[1])?.tile(&[rows.size()])?;
        let values = self.values.reshape(&[self.values.size()])?;
        Ok(Self::new(
            Pattern::new(shape, Some(starts), columns),
            values,
        ))
    }

    fn csr_as_rows(&self) -> Result<Self> {
        let Self { pattern, values } = self.pruned()?;
        let rows = super::indices::Distinct::of(&pattern.rows()?, pattern.shape[0])?;
        let dense = Array::empty(&[rows.keys.size(), pattern.shape[1]], values.dtype())?;
        super::pattern::Places(vec![rows.ranks, pattern.indices.clone()]).write(&dense, &values)?;
        Ok(Self::new(
            Pattern::new(&pattern.shape, None, rows.keys),
            dense,
        ))
    }

    /// The parts of any array in a sparse storage type.
    pub(super) fn of(array: &Array, storage: Storage) -> Result<Self> {
        check_shape(array.shape(), storage)?;
        match array.storage() {
            Storage::Dense => Self::from_dense(array, storage),
            same if same == storage => array.stored(),
            Storage::Csr => array.stored()?.csr_as_rows(),
            _ => array.stored()?.rows_as_csr()?.pruned(),
        }
    }

    pub(super) fn converted(self, dtype: DType, device: Device) -> Result<Self> {
        let values = self.values.in_dtype(dtype)?;
        if device == values.device() {
            return Ok(self.with_values(values));
        }
        let Pattern {
            shape,
            starts,
            indices,
            ..
        } = &*self.pattern;
        let starts = starts.as_ref().map(|starts| starts.to_device(device));
        let pattern = Pattern::new(shape, starts.transpose()?, indices.to_device(device)?);
        Ok(Self::new(pattern, values.to_device(device)?))
    }
}

fn nonzero_rows(dense: &Array) -> Result<Array> {
    match dense.ndim() {
        1 => dense.flat_nonzero(),
        rank => dense
            .any(&(1..rank as isize).collect::<Vec<_>>()[..])?
            .flat_nonzero(),
    }
}

impl Array {
    /// A copy in a storage type. On the way to another sparse one, zeros are left out, so the call
    /// waits for the values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[0, 0, 0, 5], &[2, 2])?.to_storage(Storage::RowSparse)?;
    /// assert_eq!(a.stored_values()?.to_vec::<i32>()?, [0, 5]);
    /// assert_eq!(a.to_storage(Storage::Csr)?.stored_values()?.to_vec::<i32>()?, [5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_storage(&self, storage: Storage) -> Result<Self> {
        const NAME: &str = "cast_storage";
        let forward = || match storage {
            Storage::Dense => {
                let Stored { pattern, values } = self.stored()?;
                let dense = room_for(self, self.dtype())?;
                pattern.places()?.write(&dense, &values)?;
                Ok(dense)
            }
            _ => Stored::of(self, storage)?.into_array(),
        };
        operator(NAME, &[self], || match (self.storage(), storage) {
            (Storage::Dense, Storage::Dense) => self.copy(),
            _ => tape::record_op(
                || CastStorage { storage },
                NAME,
                &[self],
                || on_parts(self, forward),
                |entry, _| {
                    entry.gradient(0, [], |output_grad, []| Ok(output_grad.clone()));
                },
            ),
        })
    }

    /// The array itself if it has that storage type, and otherwise a copy that has.
    #[doc(hidden)]
    #[inline]
    pub fn into_storage(self, storage: Storage) -> Result<Self> {
        match self.storage() == storage {
            true => Ok(self),
            false => self.to_storage(storage),
        }
    }

    /// [`Array::to_device`], for a sparse array.
    pub(super) fn sparse_to_device(&self, device: Device) -> Result<Self> {
        let (forward, home) = (
            || self.stored()?.converted(self.dtype(), device)?.into_array(),
            self.device(),
        );
        tape::record(
            "to_device",
            &[self],
            || on_parts(self, forward),
            |entry, _| {
                entry.gradient(0, [], move |output_grad, []| output_grad.to_device(home));
            },
        )
    }
}

tape::operations! {
    /// See [`Array::to_storage`].
    CastStorage = "cast_storage" { storage: Storage } => |[x]| x.to_storage(storage);
}
