//! Opening and creating the file at a [`Location`]. This is where the store is chosen.

use std::path::PathBuf;

use ndweave_layout::Result;

use super::{Draft, Location, Opened, Reader, Visibility, disk, locate, remote};

impl Location {
    /// Opens the file for reading.
    pub fn open(&self) -> Result<Opened> {
        let label = self.to_string();
        let ranged = |source| Opened::Ranged(Reader::new(source, label.clone()));
        let opened = match self {
            Self::Local(path) => disk::open(path, label.clone()),
            _ => remote::open(self).map(ranged),
        };
        let mut opened = opened.map_err(|error| locate(error, &label))?;
        if let Opened::Ranged(reader) = &mut opened {
            reader.set_location(self.clone());
        }
        Ok(opened)
    }

    /// Starts a file that will take this one's place.
    pub fn create(&self) -> Result<Draft> {
        self.create_as(Visibility::Hidden)
    }

    /// [`Location::create`], with a choice of where a local draft is kept.
    pub(crate) fn create_as(&self, visibility: Visibility) -> Result<Draft> {
        let sink = match self {
            Self::Local(path) => disk::create(path, visibility),
            _ => remote::create(self),
        };
        let sink = sink.map_err(|error| locate(error, &self.to_string()))?;
        Ok(Draft::new(sink, self.clone()))
    }

    /// Whether this is a local path at which there is nothing yet.
    pub(crate) fn is_vacant(&self) -> bool {
        matches!(self, Self::Local(path) if !path.exists())
    }

    /// The [partial file](Visibility::Partial) that a writer has left beside this one, if any.
    pub(crate) fn leftover(&self) -> Option<PathBuf> {
        match self {
            Self::Local(path) => disk::leftover(path),
            _ => None,
        }
    }

    /// The server that the current settings send this location to, if its URL does not name that.
    pub(crate) fn server(&self) -> String {
        remote::server(self).unwrap_or_default()
    }
}
