//! Safetensors in several files. An index in JSON names the shard that holds each array.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use ndweave_layout::{Result, ensure, error};
use serde::Deserialize;

use crate::entry::{Listing, Placement};
use crate::store::{Opened, Reader, locate_damage};
use crate::{Format, safetensors};

#[derive(Deserialize)]
pub(crate) struct ShardIndex {
    /// The shard's file, by the array's name.
    weight_map: BTreeMap<String, String>,
}

impl ShardIndex {
    /// The index that a file holds. It is nothing for any other file.
    pub fn read(reader: &mut Reader) -> Result<Option<Self>> {
        let mut head = Vec::new();
        reader.set_position(0);
        reader.append(reader.left().min(64), &mut head)?;
        let is_object = crate::text::decode_lossily(&head)
            .0
            .trim_start()
            .starts_with('{');
        let Some(location) = reader
            .location()
            .filter(|_| is_object && reader.size() <= safetensors::MAX_HEADER)
        else {
            return Ok(None);
        };
        let text = location.open()?.into_text().ok();
        let Some(text) = text.filter(|text| text.contains("\"weight_map\"")) else {
            return Ok(None);
        };
        let malformed = |why| error!(Format, "this index of shards is malformed: {why}");
        serde_json::from_str(&text).map(Some).map_err(malformed)
    }

    /// Opens the shards beside the index, and lists their arrays. Each place names its shard.
    pub fn list(&self, index: &Reader) -> Result<(Listing, Vec<Placement>, Vec<Reader>)> {
        let mut files = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (name, file) in &self.weight_map {
            files.entry(file).or_default().insert(name);
        }
        let mut listing = Listing {
            is_named: true,
            ..Listing::default()
        };
        let (mut places, mut readers) = (Vec::new(), Vec::new());
        for (member, (file, mut wanted)) in files.into_iter().enumerate() {
            let mut reader = open_beside(index, file)?;
            let label = reader.label().to_owned();
            let (shard, shard_places) =
                list_shard(&mut reader).map_err(|it| locate_damage(it, &label))?;
            for (entry, place) in shard.entries.into_iter().zip(shard_places) {
                if entry.name().is_some_and(|name| wanted.remove(name)) {
                    listing.entries.push(entry);
                    places.push(Placement { member, ..place });
                }
            }
            if let Some(name) = wanted.first() {
                return Err(error!(
                    Format,
                    "the index puts {name:?} in {file:?}, which has no such array; the two may \
                     be from different versions of the model"
                ));
            }
            listing.metadata.extend(shard.metadata);
            readers.push(reader);
        }
        Ok((listing, places, readers))
    }
}

/// An index may come from anywhere, so it cannot name a file outside its own folder.
fn open_beside(index: &Reader, file: &str) -> Result<Reader> {
    let is_inside = Path::new(file)
        .components()
        .all(|it| matches!(it, Component::Normal(_)));
    let is_plain = is_inside && !file.is_empty() && !file.contains(char::is_control);
    let outside = || {
        error!(
            Format,
            "the index names the shard {file:?}, which is not in its folder"
        )
    };
    let location = index.location().filter(|_| is_plain).ok_or_else(outside)?;
    location.sibling(file).open().and_then(Opened::into_reader)
}

fn list_shard(reader: &mut Reader) -> Result<(Listing, Vec<Placement>)> {
    let (format, _) = Format::detect(reader)?;
    ensure!(
        format == Format::Safetensors,
        Format,
        "a shard must be safetensors, not {}",
        format.name()
    );
    let size = reader.size();
    reader.set_position(0);
    safetensors::list(reader, size)
}
