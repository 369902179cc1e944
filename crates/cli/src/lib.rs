//! The `ndweave` command. The binary and the Python package's script both call [`run`].
//!
//! The command is stable. This library is internal to ndweave and may change in any release.
//! Each subcommand is a module with its arguments and a `run`, and a variant of `Command`.

mod convert;
mod diff;
mod info;
mod input;
mod inspect;
mod layers;
mod pack;
mod predict;
mod text;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use clap::Parser;
use ndweave_layout::{ErrorKind, Result};

/// Inspect, convert and compare files of arrays, run saved models, and pack pictures
///
/// A file is a path, or a URL: file:///path, s3://bucket/key or hdfs://host:port/path. It may be in
/// MXNet's format (.params), or be a .npy, .npz or .safetensors file.
#[derive(Parser)]
#[command(name = "ndweave", bin_name = "ndweave", version, verbatim_doc_comment)]
enum Command {
    /// List the arrays in a file, or the layers of a model
    Inspect(inspect::Inspect),
    /// Copy a file to another format or store, or export a model to ONNX
    Convert(convert::Convert),
    /// Compare the arrays in two files; the exit status is 1 if they differ
    Diff(diff::Diff),
    /// Run a saved model on an image or on arrays
    Predict(predict::Predict),
    /// Pack a folder of pictures into .lst, .rec and .idx files for training
    Pack(pack::Pack),
    /// Show the devices, the SIMD level and the number of threads
    Info,
}

/// The exit statuses, as `diff` and the shell have them.
#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    Different = 1,
    Trouble = 2,
    Interrupted = 130,
    BrokenPipe = 141,
}

impl Command {
    fn run(self, out: &mut dyn Write) -> Result<Status> {
        match self {
            Self::Inspect(inspect) => inspect.run(out)?,
            Self::Convert(convert) => convert.run()?,
            Self::Diff(diff) => return diff.run(out),
            Self::Predict(predict) => predict.run(out)?,
            Self::Pack(pack) => pack.run(out)?,
            Self::Info => info::run(out)?,
        }
        Ok(Status::Success)
    }
}

/// Runs the command with the arguments that follow its name, and returns the exit status.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let command = match Command::try_parse_from([vec!["ndweave".into()], arguments].concat()) {
        Ok(command) => command,
        Err(usage) => {
            _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let mut out = BufWriter::new(io::stdout());
    let outcome = command.run(&mut out);
    let flushed = out.flush();
    let status = outcome.and_then(|status| Ok(flushed.map(|()| status)?));
    status.unwrap_or_else(|error| match error.kind() {
        ErrorKind::Interrupted => Status::Interrupted,
        ErrorKind::Io(io::ErrorKind::BrokenPipe) => Status::BrokenPipe,
        _ => {
            _ = writeln!(
                io::stderr(),
                "ndweave: {}",
                text::printable(&error.to_string())
            );
            Status::Trouble
        }
    }) as u8
}
