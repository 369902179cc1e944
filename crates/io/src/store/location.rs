//! Parsing paths and URLs into a [`Location`], which says which store has a file and where.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use ndweave_layout::{Result, ensure};
use percent_encoding::percent_decode_str;

/// The schemes, each with the form of its URLs. Hadoop's tools write `s3a` and `s3n` for S3.
const SCHEMES: [(&str, &str); 5] = [
    ("file", "file:///path"),
    ("hdfs", "hdfs://host:port/path or hdfs:///path"),
    ("s3", "s3://bucket/key"),
    ("s3a", "s3a://bucket/key"),
    ("s3n", "s3n://bucket/key"),
];

/// The place of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A file, pipe or device on this machine.
    Local(PathBuf),
    /// An object in S3, or in a store that speaks its protocol.
    S3 {
        /// The bucket's name.
        bucket: String,
        /// The key, taken literally.
        key: String,
    },
    /// A file in HDFS.
    Hdfs {
        /// A host and port, a name service, or nothing for the default file system.
        authority: String,
        /// The absolute path, taken literally.
        path: String,
    },
}

impl Location {
    /// Reads a path, which may start with `~`, or a `file`, `s3` or `hdfs` URL.
    pub fn parse(text: impl AsRef<Path>) -> Result<Self> {
        parse(text.as_ref())
    }

    /// Whether the file is in S3 or HDFS.
    pub(crate) fn is_remote(&self) -> bool {
        !matches!(self, Self::Local(_))
    }

    /// What follows the last dot of the file's name.
    pub fn extension(&self) -> Option<&str> {
        let path = match self {
            Self::Local(path) => path,
            Self::S3 { key: path, .. } | Self::Hdfs { path, .. } => Path::new(path),
        };
        path.extension().and_then(OsStr::to_str)
    }

    /// The file with this name in the same folder.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        let mut sibling = self.clone();
        match &mut sibling {
            Self::Local(path) => path.set_file_name(name),
            Self::S3 { key: path, .. } | Self::Hdfs { path, .. } => {
                path.replace_range(path.rfind('/').map_or(0, |slash| slash + 1).., name);
            }
        }
        sibling
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::S3 { bucket, key } => write!(f, "s3://{bucket}/{key}"),
            Self::Hdfs { authority, path } => write!(f, "hdfs://{authority}{path}"),
        }
    }
}

// No message here repeats the text, which could hold a password.
fn parse(path: &Path) -> Result<Location> {
    let text = path.to_string_lossy();
    ensure!(!text.is_empty(), Value, "the path is empty");
    let word = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '+');
    let (scheme, rest) = text.split_at(word.unwrap_or(text.len()));
    let known = SCHEMES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(scheme));
    let Some(&(scheme, form)) = known else {
        // One letter is a drive on Windows.
        ensure!(
            scheme.len() < 2 || !rest.starts_with("://"),
            Value,
            "{scheme}:// is not supported; use a path, file://, s3:// or hdfs://"
        );
        return Ok(Location::Local(expand_home(path)));
    };
    let Some(rest) = rest.strip_prefix("://") else {
        // A scheme's name is also a fair name for a folder.
        let marks = [":/", "//", ":\\", ";/"];
        let is_mistyped = marks.iter().any(|mark| rest.starts_with(mark));
        ensure!(
            !is_mistyped,
            Value,
            "this looks like a mistyped URL: write {form}, as a string, since path objects drop \
             a slash. For a local path, start with ./"
        );
        return Ok(Location::Local(path.into()));
    };
    ensure!(path.to_str().is_some(), Value, "the URL is not UTF-8");
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let is_name = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    };
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if scheme == "hdfs" && !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    };
    let is_address = scheme == "hdfs"
        && (host.strip_prefix('[').and_then(|h| h.strip_suffix(']')))
            .is_some_and(|address| address.parse::<std::net::Ipv6Addr>().is_ok());
    ensure!(
        (is_name(host) || is_address)
            && port.is_none_or(|port| !host.is_empty() && port.parse::<u16>().is_ok()),
        Value,
        "the part of the URL after {scheme}:// is malformed: write {form}, with no credentials"
    );
    ensure!(
        !path.is_empty() && !path.ends_with('/'),
        Value,
        "the URL names no file: write {form}"
    );
    match scheme {
        "file" => {
            ensure!(
                host.is_empty() || host.eq_ignore_ascii_case("localhost"),
                Value,
                "the URL names the host {host}: write {form}, with three slashes"
            );
            decode_path(path).map(Location::Local)
        }
        "hdfs" => Ok(Location::Hdfs {
            authority: authority.into(),
            path: path.into(),
        }),
        _ => {
            ensure!(
                host.starts_with(|c: char| c.is_ascii_alphanumeric()),
                Value,
                "the URL names no bucket: write {form}"
            );
            let (bucket, key) = (host.into(), path[1..].into());
            Ok(Location::S3 { bucket, key })
        }
    }
}

pub(super) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(inside), Some(home)) => home.join(inside),
        _ => path.into(),
    }
}

#[cfg(unix)]
fn decode_path(path: &str) -> Result<PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    Ok(std::ffi::OsString::from_vec(percent_decode_str(path).collect()).into())
}

#[cfg(not(unix))]
fn decode_path(path: &str) -> Result<PathBuf> {
    let has_drive = path.get(2..3) == Some(":");
    let decoded = percent_decode_str(&path[usize::from(has_drive)..]).decode_utf8();
    let decoded = decoded.map_err(|_| ndweave_layout::error!(Value, "the URL is not UTF-8"))?;
    Ok(decoded.as_ref().into())
}
