//! The descriptions of a file's arrays (names, shapes, dtypes and offsets), which every format's
//! reader produces and its writer consumes, and the errors for damaged files.

use ndweave_array::Array;
use ndweave_layout::{DType, Device, Error, Result, Shape, Storage, Tuple, ensure, error};

/// The most bytes in an array's name.
pub(crate) const MAX_NAME: usize = 32 << 10;
/// The most arrays in a file.
pub(crate) const MAX_ARRAYS: usize = 10_000_000;

/// The description of one array in a file.
///
/// ```
/// # use ndweave_array::*; use ndweave_io::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.npz");
/// save(&path, [("weight", Array::ones(&[2, 3], DType::F16)?)])?;
/// let weight = &list(&path)?[0];
/// assert_eq!((weight.name(), weight.shape()), (Some("weight"), &[2, 3][..]));
/// assert_eq!((weight.dtype(), weight.storage()), (Some(DType::F16), Some(Storage::Dense)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub(crate) name: Option<String>,
    pub(crate) shape: Shape,
    pub(crate) kind: Contents,
    pub(crate) device: Device,
}

/// What an entry holds, and so whether and how it can be loaded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Contents {
    Dense(DType),
    /// With its dense parts: the values, and then the index arrays.
    Sparse(Storage, Vec<Entry>),
    /// MXNet's handle with no data.
    None,
    /// Elements that ndweave has no dtype for, by the name that the file gives them.
    Foreign(String),
    /// A member of a zip archive that cannot be unpacked, with how it is packed.
    Packed(String),
}

impl Entry {
    /// Where the array is loaded: where it was saved, unless that is a GPU that cannot be used.
    pub(crate) fn destination(&self) -> Device {
        match ndweave_array::is_available(self.device) {
            true => self.device,
            false => Device::default(),
        }
    }

    pub(crate) fn new(shape: Shape, kind: Contents) -> Self {
        Self {
            name: None,
            shape,
            kind,
            device: Device::default(),
        }
    }

    /// Describes an array, given its [`parts`](crate::sparse::parts).
    pub(crate) fn of(name: Option<&str>, array: &Array, parts: &[Array]) -> Self {
        let dense = |part: &Array| Self::new(part.shape().into(), Contents::Dense(part.dtype()));
        let kind = match array.storage() {
            _ if array.is_none() => Contents::None,
            Storage::Dense => Contents::Dense(array.dtype()),
            storage => Contents::Sparse(storage, parts.iter().map(dense).collect()),
        };
        Self {
            name: name.map(str::to_owned),
            device: array.device(),
            ..Self::new(Shape::from_slice(array.shape()), kind)
        }
    }

    /// The array's name, unless the file holds a list.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The array's shape.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The array's dtype, unless it has no data or ndweave has no such dtype.
    pub fn dtype(&self) -> Option<DType> {
        match &self.kind {
            Contents::Dense(dtype) => Some(*dtype),
            Contents::Sparse(_, parts) => parts[0].dtype(),
            Contents::None | Contents::Foreign(_) | Contents::Packed(_) => None,
        }
    }

    /// How the array is stored, unless it has no data.
    pub fn storage(&self) -> Option<Storage> {
        match self.kind {
            Contents::Dense(_) | Contents::Foreign(_) | Contents::Packed(_) => Some(Storage::Dense),
            Contents::Sparse(storage, _) => Some(storage),
            Contents::None => None,
        }
    }

    /// MXNet's name for [`Entry::storage`].
    #[doc(hidden)]
    pub fn stype(&self) -> &'static str {
        self.storage().map_or("undefined", Storage::name)
    }

    /// The dtype's name, or the file's own name for a type that ndweave lacks.
    #[doc(hidden)]
    pub fn type_name(&self) -> &str {
        match &self.kind {
            Contents::Foreign(name) | Contents::Packed(name) => name,
            _ => self.dtype().map_or("none", DType::name),
        }
    }

    /// The bytes in the values, and in the indices of a sparse array.
    #[doc(hidden)]
    pub fn nbytes(&self) -> Option<u64> {
        match &self.kind {
            Contents::Sparse(_, parts) => parts.iter().try_fold(0u64, |total, part| {
                Some(total.saturating_add(part.nbytes()?))
            }),
            Contents::Dense(dtype) => {
                Some((self.shape.iter().product::<usize>() * dtype.size()) as u64)
            }
            _ => None,
        }
    }

    /// The dtype in which the values can be read, or nothing for a handle with no data.
    pub(crate) fn readable(&self, index: usize) -> Result<Option<DType>> {
        let refuse = |why: String| {
            let way_out = "the other arrays can be picked by name or position";
            Err(error!(Format, "{} {why}; {way_out}", self.title(index)))
        };
        match &self.kind {
            Contents::Dense(_) | Contents::Sparse(..) | Contents::None => Ok(self.dtype()),
            Contents::Foreign(name) if name == "object" => {
                refuse("holds Python objects, which ndweave never unpickles".into())
            }
            Contents::Foreign(name) => refuse(format!("has the unsupported type {name:?}")),
            Contents::Packed(how) => refuse(format!(
                "is {how}, which is not supported (numpy.savez and savez_compressed write what is)"
            )),
        }
    }

    /// The dtype, for a format that holds only dense arrays.
    pub(crate) fn dense(&self, index: usize) -> Result<DType> {
        let title = || self.title(index);
        let no_data = || error!(Value, "{} has no data; only .params can hold it", title());
        ensure!(
            !matches!(self.kind, Contents::Sparse(..)),
            Value,
            "{} is {}; only .params can hold it, unless it is made dense first",
            title(),
            self.stype()
        );
        self.readable(index)?.ok_or_else(no_data)
    }

    /// What messages call the array.
    pub(crate) fn title(&self, index: usize) -> String {
        match &self.name {
            Some(name) => format!("array {name:?}"),
            None => format!("array {index}"),
        }
    }

    /// What messages call the array's values.
    pub(crate) fn summary(&self) -> String {
        let (dtype, shape) = (self.type_name().escape_debug(), Tuple(&self.shape));
        format!("an array of {dtype} with shape {shape}")
    }
}

/// All that a file holds, but for the values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    pub entries: Vec<Entry>,
    /// Whether the entries have names, which an empty file cannot otherwise tell.
    pub is_named: bool,
    /// Whether MXNet's records are in the layout for NumPy's shapes.
    pub np_shape: bool,
    /// The free text in a safetensors file.
    pub metadata: Vec<(String, String)>,
}

impl Listing {
    /// Refuses to write what could not be read again.
    pub fn check_limits(&self) -> Result<()> {
        let count = self.entries.len();
        ensure!(
            count <= MAX_ARRAYS,
            Value,
            "there are {count} arrays, and the limit is {MAX_ARRAYS}"
        );
        let longest = self.entries.iter().filter_map(Entry::name).map(str::len);
        let longest = longest.max().unwrap_or(0);
        ensure!(
            longest <= MAX_NAME,
            Value,
            "a name has {longest} bytes, and the limit is {MAX_NAME}"
        );
        Ok(())
    }

    /// A different key for each array, for a format that has no lists. They are NumPy's.
    pub fn keys(&self) -> Result<Vec<String>> {
        let mut seen = std::collections::HashSet::new();
        let key = |(index, entry): (usize, &Entry)| match entry.name() {
            Some(name) if !seen.insert(name.to_owned()) => Err(error!(
                Value,
                "two arrays are named {name:?}; only .params can hold both"
            )),
            Some(name) => Ok(name.to_owned()),
            None => Ok(format!("arr_{index}")),
        };
        self.entries.iter().enumerate().map(key).collect()
    }

    /// Undoes [`Listing::keys`], for a file that is marked as a list and has not been edited since.
    pub fn restore_list(&mut self) {
        let is_key = |(index, entry): (usize, &Entry)| entry.name == Some(format!("arr_{index}"));
        if self.entries.iter().enumerate().all(is_key) {
            self.entries.iter_mut().for_each(|entry| entry.name = None);
            self.is_named = false;
        }
    }
}

/// Where an array's values are, and in what order.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placement {
    /// Their start, in the file or in the member.
    pub offset: u64,
    /// The member of a zip archive, or the shard.
    pub member: usize,
    pub is_column_major: bool,
    pub is_big_endian: bool,
}

impl Placement {
    pub fn at(offset: u64) -> Self {
        Self {
            offset,
            ..Self::default()
        }
    }
}

/// The error for a field that makes no sense.
pub(crate) fn damaged(at: u64, what: impl std::fmt::Display) -> Error {
    error!(Format, "the file is damaged at byte {at}: {what}")
}

/// The error for a field that may be sound, but is beyond what ndweave reads.
pub(crate) fn unsupported(at: u64, what: impl std::fmt::Display) -> Error {
    error!(
        Format,
        "the file has what is not supported at byte {at}: {what}"
    )
}

/// The error for a field that the file ends in.
pub(crate) fn cut_short(at: u64, what: &str, needed: u64, left: u64) -> Error {
    error!(
        Format,
        "the file is cut short or damaged: at byte {at}, {what} needs {needed} bytes and {left} are left"
    )
}
