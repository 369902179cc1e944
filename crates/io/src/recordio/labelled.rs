//! The header that MXNet's data sets put before a record's contents: a count of labels, a label
//! that is used if the count is 0, two ids, and then that many labels.

use ndweave_layout::{Result, error};

const HEADER: usize = 24;

/// A record of a data set.
#[allow(missing_docs)]
pub struct Labelled<'a> {
    pub id: u64,
    pub labels: Vec<f32>,
    pub contents: &'a [u8],
}

impl<'a> Labelled<'a> {
    /// Splits a record, or says that it has no such header.
    pub fn unpack(record: &'a [u8]) -> Result<Self> {
        let split = || {
            let (header, rest) = record.split_first_chunk::<HEADER>()?;
            let count = u32::from_le_bytes(*header.first_chunk()?) as usize;
            let (labels, contents) = rest.split_at_checked(count.checked_mul(4)?)?;
            let labels = if count == 0 { &header[4..8] } else { labels };
            Some(Self {
                id: u64::from_le_bytes(*header[8..].first_chunk()?),
                labels: Vec::from_iter(
                    labels
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&it| f32::from_le_bytes(it)),
                ),
                contents,
            })
        };
        split().ok_or_else(|| {
            error!(
                Format,
                "it is too short for its header, so it was not made by `pack`"
            )
        })
    }

    /// The record's bytes.
    pub fn pack(&self) -> Vec<u8> {
        let (only, several) = match self.labels[..] {
            [only] => (only, &[][..]),
            ref several => (0.0, several),
        };
        let mut record = [(several.len() as u32).to_le_bytes(), only.to_le_bytes()].concat();
        record.extend([self.id, 0].into_iter().flat_map(u64::to_le_bytes));
        record.extend(several.iter().flat_map(|label| label.to_le_bytes()));
        record.extend_from_slice(self.contents);
        record
    }
}
