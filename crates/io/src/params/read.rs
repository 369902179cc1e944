//! Reading. Every size is checked against the bytes that are left before anything is allocated.

use std::io::Read;

use ndweave_array::{Array, host};
use ndweave_layout::{Device, Error, MAX_RANK, Result, Shape, Tuple, checked_size, error};

use super::{CONTAINER_MAGIC, DENSE, DTYPES, V1_MAGIC, V2_MAGIC, V3_MAGIC, swap_if_big_endian};
use crate::Saved;

/// Reads a file of `length` bytes.
pub fn read(source: &mut dyn Read, length: u64) -> Result<Saved> {
    Reader::new(source, length)
        .container()
        .map_err(|error| error.named("load"))
}

/// Reads one array with no container, as a pickle holds it.
pub fn read_record(mut bytes: &[u8]) -> Result<Array> {
    let length = bytes.len() as u64;
    Reader::new(&mut bytes, length)
        .record()
        .map_err(|error| error.named("load"))
}

struct Reader<'a> {
    source: &'a mut dyn Read,
    length: u64,
    position: u64,
    /// Where the last field began.
    field: u64,
}

impl<'a> Reader<'a> {
    fn new(source: &'a mut dyn Read, length: u64) -> Self {
        Self {
            source,
            length,
            position: 0,
            field: 0,
        }
    }

    fn damaged(&self, what: impl std::fmt::Display) -> Error {
        error!(Format, "the file is damaged at byte {}: {what}", self.field)
    }

    /// Accounts for a field of `count` bytes that is about to be read.
    fn claim(&mut self, count: u64, what: &str) -> Result<()> {
        let left = self.length - self.position;
        self.field = self.position;
        if count > left {
            let at = self.position;
            return Err(error!(
                Format,
                "the file is cut short or damaged: at byte {at}, {what} needs {count} bytes and {left} are left"
            ));
        }
        self.position += count;
        Ok(())
    }

    fn bytes<const N: usize>(&mut self, what: &str) -> Result<[u8; N]> {
        self.claim(N as u64, what)?;
        let mut bytes = [0; N];
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn u32(&mut self, what: &str) -> Result<u32> {
        self.bytes(what).map(u32::from_le_bytes)
    }

    fn i32(&mut self, what: &str) -> Result<i32> {
        self.bytes(what).map(i32::from_le_bytes)
    }

    fn u64(&mut self, what: &str) -> Result<u64> {
        self.bytes(what).map(u64::from_le_bytes)
    }

    fn container(&mut self) -> Result<Saved> {
        let magic = self.bytes("the header")?;
        if u64::from_le_bytes(magic) != CONTAINER_MAGIC {
            return Err(error!(
                Format,
                "this is not a file of MXNet arrays: it starts with \"{}\"",
                magic.escape_ascii()
            ));
        }
        self.u64("the header")?;
        let count = self.u64("the number of arrays")?;
        let arrays = (0..count)
            .map(|_| self.record())
            .collect::<Result<Vec<_>>>()?;
        match self.u64("the number of names")? {
            0 => Ok(Saved::List(arrays)),
            names if names == count => arrays
                .into_iter()
                .map(|array| Ok((self.name()?, array)))
                .collect::<Result<_>>()
                .map(Saved::Named),
            names => Err(self.damaged(format_args!("there are {names} names for {count} arrays"))),
        }
    }

    fn name(&mut self) -> Result<String> {
        let length = self.u64("the length of a name")?;
        self.claim(length, "a name")?;
        let mut bytes = Vec::new();
        self.source.take(length).read_to_end(&mut bytes)?;
        String::from_utf8(bytes).map_err(|_| self.damaged("a name is not UTF-8"))
    }

    fn record(&mut self) -> Result<Array> {
        let Some(shape) = self.shape()? else {
            return Ok(Array::none());
        };
        let (kind, id) = (self.u32("a device")?, self.u32("a device")?);
        // The device only says where the array once was.
        let device = Device::from_codes(kind, id)
            .filter(|device| device.is_host())
            .unwrap_or_default();
        let code = self.i32("a dtype")?;
        let dtype = usize::try_from(code)
            .ok()
            .and_then(|code| DTYPES.get(code).copied());
        let dtype = dtype.ok_or_else(|| self.damaged(format_args!("{code} is not a dtype")))?;
        let size = checked_size(&shape).map_err(|error| self.damaged(error))?;
        self.claim(
            (size * dtype.size()) as u64,
            &format!("an array of {dtype} with shape {}", Tuple(&shape)),
        )?;
        host::from_writer(&shape, dtype, device, |bytes| {
            self.source.read_exact(bytes)?;
            swap_if_big_endian(bytes, dtype);
            Ok(())
        })
    }

    /// The start of a record, up to its shape. `None` for a none array, whose record ends there.
    fn shape(&mut self) -> Result<Option<Shape>> {
        let magic = self.u32("an array")?;
        if matches!(magic, V2_MAGIC | V3_MAGIC) {
            match self.i32("a storage type")? {
                DENSE => {}
                1 | 2 => {
                    return Err(error!(
                        Format,
                        "the file holds a sparse array, which this version of ndweave cannot load"
                    ));
                }
                other => return Err(self.damaged(format_args!("{other} is not a storage type"))),
            }
        }
        let is_oldest = !matches!(magic, V1_MAGIC | V2_MAGIC | V3_MAGIC);
        let rank = if is_oldest {
            magic.into()
        } else {
            i64::from(self.i32("a rank")?)
        };
        if rank == if magic == V3_MAGIC { -1 } else { 0 } {
            return Ok(None);
        } else if !(0..=MAX_RANK as i64).contains(&rank) {
            return Err(self.damaged(format_args!(
                "an array has {rank} axes, and the limit is {MAX_RANK}"
            )));
        }
        let extent = |_| {
            let extent = if is_oldest {
                self.u32("a shape")?.into()
            } else {
                self.u64("a shape")?.cast_signed()
            };
            usize::try_from(extent)
                .map_err(|_| self.damaged(format_args!("an axis has length {extent}")))
        };
        (0..rank).map(extent).collect::<Result<_>>().map(Some)
    }
}
