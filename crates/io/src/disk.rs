//! Files on a local disk.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use ndweave_layout::{Error, ErrorKind, Result};

/// Says which file an error is about. A failed array's own error passes unchanged.
fn locate(error: Error, operator: &'static str, path: &Path) -> Error {
    match error.kind() {
        kind @ (ErrorKind::Io(_) | ErrorKind::Format) => {
            Error::new(kind, format!("{}: {}", path.display(), error.message())).named(operator)
        }
        _ => error,
    }
}

/// Calls `parse` with the file's contents and their length. A stream is read to its end only if it
/// starts with `signature`.
pub(crate) fn read<R>(
    path: &Path,
    signature: &[u8],
    parse: impl FnOnce(&mut dyn Read, u64) -> Result<R>,
) -> Result<R> {
    let open_and_parse = || {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return parse(&mut BufReader::new(file), metadata.len());
        }
        // A pipe has no length to check sizes against, and a device may have no end.
        let mut contents = Vec::new();
        (&mut file)
            .take(signature.len() as u64)
            .read_to_end(&mut contents)?;
        if contents == signature {
            file.read_to_end(&mut contents)?;
        }
        parse(&mut &contents[..], contents.len() as u64)
    };
    open_and_parse().map_err(|error| locate(error, "load", path))
}

/// Replaces the file with what `write` produces, or leaves it as it was.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let write_to = |file: &File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered)?;
        Ok::<_, Error>(buffered.flush()?)
    };
    let attempt = || {
        let existing = fs::metadata(path).ok();
        if existing
            .as_ref()
            .is_some_and(|existing| !existing.is_file())
        {
            // A device or a pipe is written to, not replaced.
            return write_to(&File::options().write(true).open(path)?);
        }
        let target = follow_links(path)?;
        let folder = target
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let create = |path: &Path| File::options().write(true).create_new(true).open(path);
        let draft = tempfile::Builder::new()
            .prefix(".ndweave-")
            .make_in(folder, create)?;
        if let Some(existing) = existing {
            // Renaming would succeed even over a file that may not be written.
            File::options().write(true).open(&target)?;
            draft.as_file().set_permissions(existing.permissions())?;
        }
        write_to(draft.as_file())?;
        draft.as_file().sync_all()?;
        draft
            .persist(&target)
            .map(drop)
            .map_err(|failure| failure.error.into())
    };
    attempt().map_err(|error| locate(error, "save", path))
}

/// The file that `path` leads to, which need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
