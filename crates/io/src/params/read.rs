//! Reads MXNet's `.params` format. The names come last and a record does not state its length, so
//! finding one array means parsing the header of every array before it.

use std::io::Read;

use ndweave_array::Array;
use ndweave_layout::{DType, Device, MAX_RANK, Result, Shape, Storage, checked_size};

use super::{RECORD_MAGICS, V2_MAGIC, V3_MAGIC};
use crate::entry::{Contents, Entry, Listing, MAX_ARRAYS, MAX_NAME, Placement};
use crate::fields::Fields;
use crate::store::Reader;
use crate::{Saved, values};

/// Reads a whole file in one pass, and nothing beyond it.
pub(crate) fn read(input: &mut dyn Read, size: Option<u64>) -> Result<Saved> {
    let mut fields = Fields::new(input, size);
    let arrays = (0..array_count(&mut fields)?)
        .map(|index| array(&mut fields, index))
        .collect::<Result<Vec<_>>>()?;
    Ok(match names(&mut fields, arrays.len())? {
        Some(names) => Saved::Named(names.into_iter().zip(arrays).collect()),
        None => Saved::List(arrays),
    })
}

/// Reads one array with no container, as a pickle holds it, and nothing beyond it.
pub fn read_record(input: &mut dyn Read, size: Option<u64>) -> Result<Array> {
    array(&mut Fields::new(input, size), 0).map_err(|error| error.named("load"))
}

/// Reads everything but the values.
pub(crate) fn list(reader: &mut Reader) -> Result<(Listing, Vec<Placement>)> {
    let size = reader.size();
    let mut fields = Fields::new(reader, Some(size));
    let (mut listing, mut places) = (Listing::default(), Vec::new());
    for _ in 0..array_count(&mut fields)? {
        let record = record(&mut fields)?;
        places.push(Placement::at(fields.position()));
        fields.pass(record.entry.nbytes().unwrap_or(0), &|| {
            record.entry.summary()
        })?;
        fields.input.set_position(fields.position());
        listing.np_shape |= record.np_shape;
        listing.entries.push(record.entry);
    }
    if let Some(names) = names(&mut fields, places.len())? {
        listing.is_named = true;
        for (entry, name) in listing.entries.iter_mut().zip(names) {
            entry.name = Some(name);
        }
    }
    Ok((listing, places))
}

fn array_count(fields: &mut Fields<impl Read>) -> Result<usize> {
    // The magic number has been seen by `Format::detect`.
    fields.bytes::<16>("the header")?;
    match fields.u64("the number of arrays")? {
        count if count <= MAX_ARRAYS as u64 => Ok(count as usize),
        count => Err(fields.unsupported(format_args!(
            "there are {count} arrays, and the limit is {MAX_ARRAYS}"
        ))),
    }
}

fn names(fields: &mut Fields<impl Read>, count: usize) -> Result<Option<Vec<String>>> {
    match fields.u64("the number of names")? {
        0 => Ok(None),
        names if names == count as u64 => (0..count).map(|_| name(fields).map(Some)).collect(),
        names => Err(fields.damaged(format_args!("there are {names} names for {count} arrays"))),
    }
}

fn name(fields: &mut Fields<impl Read>) -> Result<String> {
    let length = fields.u64("the length of a name")?;
    if length > MAX_NAME as u64 {
        return Err(fields.unsupported(format_args!(
            "a name has {length} bytes, and the limit is {MAX_NAME}"
        )));
    }
    let bytes = fields.vec(length as usize, "a name")?;
    String::from_utf8(bytes).map_err(|_| fields.damaged("a name is not UTF-8"))
}

fn array(fields: &mut Fields<impl Read>, index: usize) -> Result<Array> {
    let entry = record(fields)?.entry;
    let what = || entry.summary();
    fields.expect(entry.nbytes().unwrap_or(0), &what)?;
    values::read(&entry, index, Placement::default(), &mut |bytes| {
        fields.fill(bytes, &what)
    })
}

/// A record, up to its values.
struct Record {
    entry: Entry,
    np_shape: bool,
}

fn record(fields: &mut Fields<impl Read>) -> Result<Record> {
    let magic = fields.u32("an array")?;
    let (np_shape, is_oldest) = (magic == V3_MAGIC, !RECORD_MAGICS.contains(&magic));
    let code = match magic {
        V2_MAGIC | V3_MAGIC => fields.u32("a storage type")?,
        _ => 0,
    };
    let unknown = || fields.damaged(format_args!("{} is not a storage type", code.cast_signed()));
    let storage = Storage::from_code(code as usize).ok_or_else(unknown)?;
    let index_arrays = code as usize;
    let stored_shape = (index_arrays > 0).then(|| shape(fields)).transpose()?;
    let rank = match is_oldest {
        true => magic.into(),
        false => i64::from(fields.i32("a rank")?),
    };
    if rank == -i64::from(np_shape) {
        return Ok(Record {
            entry: Entry::new(Shape::new(), Contents::None),
            np_shape,
        });
    }
    let logical_shape = extents(fields, rank, is_oldest)?;
    let device = Device::from_codes(fields.u32("a device")?, fields.u32("a device")?);
    let device = device.unwrap_or_default();
    let element = dtype(fields)?;

    let kind = match stored_shape {
        Some(stored) => Contents::Sparse(storage, parts(fields, stored, element, index_arrays)?),
        None => Contents::Dense(element),
    };
    let entry = Entry {
        device,
        ..Entry::new(logical_shape, kind)
    };
    Ok(Record { entry, np_shape })
}

/// Describes the values of a sparse array, and then its index arrays.
fn parts(
    fields: &mut Fields<impl Read>,
    mut stored: Shape,
    element: DType,
    index_arrays: usize,
) -> Result<Vec<Entry>> {
    let mut parts = Vec::new();
    for _ in 0..index_arrays {
        let (dtype, length) = (dtype(fields)?, shape(fields)?.iter().product::<usize>());
        parts.push(Entry::new([length][..].into(), Contents::Dense(dtype)));
        // MXNet may write the first extent before it has been computed.
        if let Some(first) = stored.first_mut() {
            *first = length;
        }
    }
    checked_size(&stored).map_err(|error| fields.damaged(error))?;
    parts.insert(0, Entry::new(stored, Contents::Dense(element)));
    Ok(parts)
}

fn dtype(fields: &mut Fields<impl Read>) -> Result<DType> {
    let code = fields.i32("a dtype")?;
    let dtype = usize::try_from(code).ok().and_then(DType::from_code);
    let unknown = || fields.damaged(format_args!("{code} is not a dtype"));
    dtype.ok_or_else(unknown)
}

fn shape(fields: &mut Fields<impl Read>) -> Result<Shape> {
    let rank = fields.i32("a rank")?;
    extents(fields, rank.into(), false)
}

fn extents(fields: &mut Fields<impl Read>, rank: i64, are_narrow: bool) -> Result<Shape> {
    if !(0..=MAX_RANK as i64).contains(&rank) {
        return Err(fields.unsupported(format_args!(
            "an array has {rank} axes, and the limit is {MAX_RANK}"
        )));
    }
    let extent = |_| {
        let extent = match are_narrow {
            true => fields.u32("a shape")?.into(),
            false => fields.u64("a shape")?.cast_signed(),
        };
        usize::try_from(extent)
            .map_err(|_| fields.damaged(format_args!("an axis has length {extent}")))
    };
    let shape: Shape = (0..rank).map(extent).collect::<Result<_>>()?;
    checked_size(&shape).map_err(|error| fields.damaged(error))?;
    Ok(shape)
}
