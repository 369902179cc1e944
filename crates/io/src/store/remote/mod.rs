//! S3 and HDFS. Their clients are asynchronous, and run on two threads that start at first use.

mod aws;
mod hdfs;
#[allow(unsafe_code)]
mod idle;
mod process;
mod s3;

use ndweave_layout::{Error, ErrorKind, Result};

use super::{Location, Sink, Source};

/// A request costs as much as many bytes do.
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

fn failure(kind: std::io::ErrorKind, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io(kind), message)
}

fn changed() -> Error {
    let message = "the file was replaced while it was being read";
    failure(std::io::ErrorKind::Other, message)
}
