//! The safetensors format: the length of a JSON header, the header, and the values with no gaps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::io::{Read, Write};

use ndweave_layout::{DType, MAX_RANK, Result, Shape, checked_size, ensure};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::entry::{
    Contents, Entry, Listing, MAX_NAME, Placement, cut_short, damaged, unsupported,
};
use crate::fields::Fields;
use crate::values::Values;

/// The format's own limit.
pub(crate) const MAX_HEADER: u64 = 100_000_000;
const HEADER_START: u64 = 8;
const METADATA: &str = "__metadata__";
/// The metadata of a file whose arrays were a list.
const LIST_MARK: (&str, &str) = ("ndweave", "list");

fn code(dtype: DType) -> String {
    let class = match dtype {
        DType::Bool => return "BOOL".into(),
        DType::BF16 => "BF",
        _ if dtype.is_float() => "F",
        _ if dtype.is_complex() => "C",
        _ if dtype.is_signed() => "I",
        _ => "U",
    };
    format!("{class}{}", dtype.size() * 8)
}

#[derive(Deserialize, Serialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

/// The header, with its tensors in the order in which it names them.
#[derive(Default)]
struct Header {
    tensors: Vec<(String, Tensor)>,
    metadata: Option<BTreeMap<String, String>>,
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                METADATA => self.metadata = map.next_value()?,
                _ => self.tensors.push((key, map.next_value()?)),
            }
        }
        Ok(self)
    }
}

fn parse(text: &[u8]) -> Result<Header> {
    let mut json = serde_json::Deserializer::from_slice(text);
    let header = json.deserialize_map(Header::default());
    let header = header.and_then(|header| json.end().map(|()| header));
    header.map_err(|error| {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let before = lines.take(error.line().saturating_sub(1)).map(<[u8]>::len);
        let at = before.sum::<usize>() + error.column().saturating_sub(1);
        let what = format_args!("in the safetensors header, {error}");
        damaged(HEADER_START + at as u64, what)
    })
}

/// Reads the header of a file of `size` bytes.
pub(crate) fn list(input: &mut dyn Read, size: u64) -> Result<(Listing, Vec<Placement>)> {
    let mut fields = Fields::new(input, Some(size));
    let length = fields.u64("the length of the header")?;
    if length > MAX_HEADER {
        return Err(fields.unsupported(format_args!(
            "the header has {length} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    let Header { tensors, metadata } = parse(&fields.vec(length as usize, "the header")?)?;
    let start = fields.position();
    let entries = tensors.iter().map(|(name, tensor)| entry(name, tensor));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    check_tiling(&tensors, start, size)?;

    let mut metadata = metadata.unwrap_or_default();
    let was_list = metadata.remove(LIST_MARK.0).as_deref() == Some(LIST_MARK.1);
    let mut listing = Listing {
        entries,
        is_named: true,
        np_shape: false,
        metadata: metadata.into_iter().collect(),
    };
    if was_list {
        listing.restore_list();
    }
    let place = |(_, tensor): &(_, Tensor)| Placement::at(start + tensor.data_offsets.0);
    Ok((listing, tensors.iter().map(place).collect()))
}

fn entry(name: &str, tensor: &Tensor) -> Result<Entry> {
    if name.len() > MAX_NAME {
        let what = format_args!("a name is longer than the limit of {MAX_NAME} bytes");
        return Err(unsupported(HEADER_START, what));
    } else if tensor.shape.len() > MAX_RANK {
        let what = format_args!("{name:?} has more axes than the limit of {MAX_RANK}");
        return Err(unsupported(HEADER_START, what));
    }
    let wrong = |what: &dyn fmt::Display| damaged(HEADER_START, format!("in {name:?}, {what}"));
    checked_size(&tensor.shape).map_err(|error| wrong(&error))?;
    let kind = match DType::ALL.iter().find(|&&it| code(it) == tensor.dtype) {
        Some(&dtype) => Contents::Dense(dtype),
        None => Contents::Foreign(tensor.dtype.chars().take(32).collect()),
    };
    let mut entry = Entry::new(Shape::from_slice(&tensor.shape), kind);
    let (from, to) = tensor.data_offsets;
    if from > to || entry.nbytes().is_some_and(|nbytes| nbytes != to - from) {
        let what = format_args!("{} cannot span bytes {from} to {to}", entry.summary());
        return Err(wrong(&what));
    }
    entry.name = Some(name.to_owned());
    Ok(entry)
}

/// Checks that each byte from `start` to `size` belongs to one tensor, and each name too.
fn check_tiling(tensors: &[(String, Tensor)], start: u64, size: u64) -> Result<()> {
    let mut in_file_order: Vec<_> = tensors.iter().collect();
    in_file_order.sort_by_key(|(_, tensor)| tensor.data_offsets);
    let (mut at, mut names) = (start, HashSet::new());
    for (name, tensor) in in_file_order {
        let (from, to) = tensor.data_offsets;
        if !names.insert(name) {
            return Err(damaged(HEADER_START, format!("{name:?} is named twice")));
        } else if from != at - start {
            let what = format_args!("{name:?} overlaps the array before it, or leaves a gap");
            return Err(damaged(at, what));
        } else if to - from > size - at {
            let what = format!("the array {name:?}");
            return Err(cut_short(at, &what, to - from, size - at));
        }
        at += to - from;
    }
    match size - at {
        0 => Ok(()),
        extra => Err(damaged(at, format!("{extra} bytes follow the last array"))),
    }
}

/// The header keeps the arrays' order. The values go from the widest dtype to the narrowest, which
/// aligns them all for readers that map the file.
pub(crate) fn write(to: &mut dyn Write, listing: &Listing, values: Values) -> Result<()> {
    let entries = &listing.entries;
    let dtypes = entries
        .iter()
        .enumerate()
        .map(|(at, entry)| entry.dense(at));
    let dtypes = dtypes.collect::<Result<Vec<_>>>()?;
    ensure!(
        !dtypes.contains(&DType::C128),
        DType,
        "safetensors has no complex128; convert to complex64 with `astype`, or save a .npz file"
    );
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by_key(|&index| Reverse(dtypes[index].size()));
    let (mut spans, mut end) = (vec![(0, 0); entries.len()], 0u64);
    for &index in &order {
        let start = end;
        end = start.saturating_add(entries[index].nbytes().unwrap_or(0));
        spans[index] = (start, end);
    }

    let metadata = listing.metadata.iter().map(|(key, text)| (&**key, &**text));
    let metadata: BTreeMap<_, _> = metadata
        .chain((!listing.is_named).then_some(LIST_MARK))
        .collect();
    let mut members = Vec::new();
    if !metadata.is_empty() {
        members.push(format!("{}:{}", json!(METADATA), json!(metadata)));
    }
    for (index, key) in listing.keys()?.into_iter().enumerate() {
        ensure!(
            key != METADATA,
            Value,
            "safetensors keeps the name {METADATA} for itself; rename the array"
        );
        let tensor = Tensor {
            dtype: code(dtypes[index]),
            shape: entries[index].shape.to_vec(),
            data_offsets: spans[index],
        };
        members.push(format!("{}:{}", json!(key), json!(tensor)));
    }
    let mut header = format!("{{{}}}", members.join(",")).into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    let length = header.len() as u64;
    ensure!(
        length <= MAX_HEADER,
        Value,
        "the header would have {length} bytes, and the limit is {MAX_HEADER}; use another format"
    );
    to.write_all(&length.to_le_bytes())?;
    to.write_all(&header)?;
    order.into_iter().try_for_each(|index| values(index, to))
}
