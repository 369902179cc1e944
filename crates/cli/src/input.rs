//! Opens a file of arrays for a subcommand, and picks arrays from it by the `--only` option.

use std::path::Path;

use ndweave_io::store::Location;
use ndweave_io::{Archive, Key};
use ndweave_layout::Result;

pub fn open(file: &Path) -> Result<Archive> {
    Archive::new(Location::parse(file)?.open()?).map(Archive::on_host)
}

/// The choice of some of a file's arrays.
#[derive(clap::Args)]
pub struct Only {
    /// Take only this array: a name, or a position in a list. May be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
}

impl Only {
    /// The positions of the chosen arrays, or of all.
    pub fn find(&self, archive: &Archive) -> Result<Vec<usize>> {
        let is_list = archive.entries().iter().all(|entry| entry.name().is_none());
        let key = |text: &String| match text.parse() {
            Ok(position) if is_list => Key::Position(position),
            _ => Key::Name(text.clone()),
        };
        let keys: Vec<_> = self.only.iter().map(key).collect();
        archive.find((!keys.is_empty()).then_some(&keys))
    }
}
