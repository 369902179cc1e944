//! S3 and HDFS. Their clients are asynchronous, and run on two threads that start at first use.

mod aws;
#[allow(unsafe_code)]
mod fork_guard;
mod hdfs;
mod process;
mod s3;
mod umask;

use ndweave_layout::{Error, ErrorKind, Result};

use super::{Location, Sink, Source};

/// The least and the most to read ahead. Both are large, since each request has a high latency.
const READ_AHEAD: (usize, usize) = (64 << 10, 16 << 20);

pub(super) fn open(location: &Location) -> Result<Box<dyn Source>> {
    match location {
        Location::S3 { bucket, key } => s3::open(bucket, key),
        Location::Hdfs { authority, path } => hdfs::open(authority, path),
        Location::Local(_) => unreachable!("a local file is not remote"),
    }
}

pub(super) fn create(location: &Location) -> Result<Box<dyn Sink>> {
    match location {
        Location::S3 { bucket, key } => s3::create(bucket, key),
        Location::Hdfs { authority, path } => hdfs::create(authority, path),
        Location::Local(_) => unreachable!("a local file is not remote"),
    }
}

/// What tells two servers apart that have the same URLs: S3's endpoint, or Hadoop's configuration.
pub(super) fn server(location: &Location) -> Option<String> {
    match location {
        Location::S3 { bucket, .. } => aws::Settings::read(bucket).ok()?.endpoint,
        Location::Hdfs { authority, .. } if authority.is_empty() => {
            Some(umask::configuration_folder()?.display().to_string())
        }
        _ => None,
    }
}

fn failure(kind: std::io::ErrorKind, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io(kind), message)
}

/// An error, what caused it, what caused that, and so on.
fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// The innermost of an error's causes. The outer ones only say which library it passed through.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn changed() -> Error {
    let message = "the file was replaced while it was being read";
    failure(std::io::ErrorKind::Other, message)
}
