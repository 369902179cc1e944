//! `ndweave convert`, which copies a file of arrays to another format or store, a piece at a time.

use std::path::PathBuf;

use ndweave_io::Format;
use ndweave_io::store::Location;
use ndweave_layout::{Result, ensure};

use crate::input::{self, Only};
use crate::text::progress_bar;

const ONNX_HELP: &str = "To export a saved model: ndweave convert PREFIX model.onnx [--verify]
Add --help to that for its options. It needs Python: pip install 'ndweave[onnx]'";

#[derive(clap::Args)]
#[command(after_help = ONNX_HELP)]
pub struct Convert {
    /// The path or URL to read
    source: PathBuf,
    /// The path or URL to write. A file that is there is replaced only once the new one is whole
    destination: PathBuf,
    /// params, npy, npz or safetensors [default: the destination's extension, or else params]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    only: Only,
    // Python's command takes every call that has this. Here it only leads to the error in `run`.
    #[arg(long, hide = true)]
    verify: bool,
}

impl Convert {
    pub fn run(self) -> Result<()> {
        let extension = self.destination.extension();
        let is_onnx = extension.is_some_and(|it| it.eq_ignore_ascii_case("onnx"));
        let copies = !self.verify && (!is_onnx || self.format.is_some());
        ensure!(
            copies,
            Argument,
            "ONNX export needs Python: pip install 'ndweave[onnx]', and then run \
             python -m ndweave convert PREFIX model.onnx"
        );
        let destination = Location::parse(&self.destination)?;
        let format = self.format.unwrap_or(Format::for_location(&destination));
        let mut archive = input::open(&self.source)?;
        let chosen = self.only.find(&archive)?;
        let sizes = chosen
            .iter()
            .filter_map(|&at| archive.entries()[at].nbytes());
        let size = sizes.sum();
        let bar = progress_bar(size, "{decimal_bytes} of {decimal_total_bytes}");
        let mut draft = destination.create()?;
        draft.expect_size(size);
        archive.convert(&chosen, &mut draft, format, &|bytes| bar.inc(bytes))?;
        draft.commit()
    }
}
