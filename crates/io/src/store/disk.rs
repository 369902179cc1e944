//! Files on a local disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;

use ndweave_array::runtime;
use ndweave_layout::{Error, Result};
use tempfile::{NamedTempFile, TempPath};

use super::{Opened, Reader, Sink, Source};

/// A thread of its own is worth starting for this many bytes.
const THREAD_SHARE: usize = 1 << 20;
const MAX_THREADS: usize = 8;
/// An interruption is looked for after this many bytes.
const STRETCH: usize = 128 << 20;
/// The disk is told to start on what has been written after this many bytes.
const WRITE_BEHIND: u64 = 8 << 20;

pub(super) fn open(path: &Path, label: String) -> Result<Opened> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
    } else if !metadata.is_file() {
        let bytes = Box::new(file);
        return Ok(Opened::Stream { label, bytes });
    }
    let size = metadata.len();
    let source = Box::new(OnDisk { file, size });
    Ok(Opened::Ranged(Reader::new(source, label)))
}

struct OnDisk {
    file: File,
    size: u64,
}

impl OnDisk {
    /// Leaves the file's own position alone, which threads and forked children share.
    #[cfg(unix)]
    fn read_part(&self, offset: u64, to: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, to, offset)
    }

    #[cfg(windows)]
    fn read_part(&self, mut offset: u64, mut to: &mut [u8]) -> io::Result<()> {
        while !to.is_empty() {
            match std::os::windows::fs::FileExt::seek_read(&self.file, to, offset)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => (offset, to) = (offset + count as u64, &mut to[count..]),
            }
        }
        Ok(())
    }

    /// Copying from the page cache is bound by the core. These threads may block, so they are not
    /// the engine's.
    fn read_in_parallel(&self, offset: u64, to: &mut [u8], threads: usize) -> io::Result<()> {
        if threads < 2 {
            return self.read_part(offset, to);
        }
        let (first, second) = to.split_at_mut(to.len() / threads * (threads / 2));
        let middle = offset + first.len() as u64;
        let outcome = thread::scope(|scope| {
            let other = || self.read_in_parallel(offset, first, threads / 2);
            let other = thread::Builder::new().spawn_scoped(scope, other).ok()?;
            let own = self.read_in_parallel(middle, second, threads - threads / 2);
            Some(other.join().ok()?.and(own))
        });
        outcome.unwrap_or_else(|| self.read_part(offset, to))
    }
}

impl Source for OnDisk {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, to: &mut [u8]) -> Result<()> {
        for (index, stretch) in to.chunks_mut(STRETCH).enumerate() {
            let start = offset + (index * STRETCH) as u64;
            let mut threads = (stretch.len() / THREAD_SHARE).min(MAX_THREADS);
            if threads > 1 {
                threads = threads.min(runtime::settings().threads);
            }
            if (start + stretch.len() as u64) / STRETCH as u64 > start / STRETCH as u64 {
                runtime::check_interrupt()?;
            }
            self.read_in_parallel(start, stretch, threads)
                .map_err(|error| match error.kind() {
                    kind @ io::ErrorKind::UnexpectedEof => {
                        io::Error::new(kind, "the file shrank while it was being read")
                    }
                    _ => error,
                })?;
        }
        Ok(())
    }
}

pub(super) fn create(path: &Path) -> Result<Box<dyn Sink>> {
    let existing = fs::metadata(path).ok();
    let is_replaceable = existing.as_ref().is_none_or(fs::Metadata::is_file);
    let Some(target) = follow_links(path)?.filter(|_| is_replaceable) else {
        return Ok(Box::new(Device(File::create(path)?)));
    };
    let folder = target.parent().unwrap_or(&target).to_owned();
    let (file, name) = match linux::create_unnamed(&folder) {
        Some(file) => (file, None),
        None => {
            let create = |path: &Path| File::options().write(true).create_new(true).open(path);
            let (file, name) = make_draft(&folder, create)?.into_parts();
            (file, Some(name))
        }
    };
    if let Some(old) = existing {
        // Renaming would succeed even over a file that may not be written.
        File::options().write(true).open(&target)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Not everyone may give a file away, or to every group.
            _ = fchown(&file, Some(old.uid()), None);
            _ = fchown(&file, None, Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
    }
    Ok(Box::new(Replacement {
        file,
        name,
        folder,
        target,
        written: 0,
        handed_over: 0,
    }))
}

fn make_draft<F>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".ndweave-").make_in(folder, make)
}

/// A device, a pipe or an open descriptor, which is written to and not replaced.
struct Device(File);

impl Sink for Device {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.write_all(bytes)?)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// A new file beside the target. If it has no name yet, a killed process leaves nothing behind.
struct Replacement {
    file: File,
    name: Option<TempPath>,
    folder: PathBuf,
    target: PathBuf,
    written: u64,
    handed_over: u64,
}

impl Sink for Replacement {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes)?;
        self.written += bytes.len() as u64;
        if self.written - self.handed_over >= WRITE_BEHIND {
            linux::start_writing(&self.file, self.handed_over..self.written);
            self.handed_over = self.written;
            runtime::check_interrupt()?;
        }
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.file.sync_all()?;
        let name = match self.name {
            Some(name) => name,
            None => make_draft(&self.folder, |at| linux::link(&self.file, at))?.into_temp_path(),
        };
        drop(self.file);
        name.persist(&self.target)
            .map_err(|failure| Error::from(failure.error))?;
        // This makes the renaming durable, where the file system allows it.
        _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// The file that `path` leads to, which need not exist yet. It is nothing for a descriptor such as
/// `/dev/stdout`, whose holder would not see a file that took its file's place.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(Some(path));
        };
        path.pop();
        if fs::canonicalize(&path).is_ok_and(|folder| folder.starts_with("/proc")) {
            return Ok(None);
        }
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(target_os = "linux")]
mod linux {
    use std::num::NonZero;
    use std::os::fd::AsRawFd;

    use rustix::fs::{Advice, AtFlags, CWD, Mode, OFlags};

    use super::*;

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub fn create_unnamed(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?;
        Some(File::from(file)).filter(|file| handle(file).exists())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)
            .map_err(io::Error::from)
    }

    /// Lets the disk work while we copy. Pages that are still being written stay in the cache.
    pub fn start_writing(file: &File, range: std::ops::Range<u64>) {
        let length = NonZero::new(range.end - range.start);
        _ = rustix::fs::fadvise(file, range.start, length, Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
mod linux {
    use super::*;

    pub fn create_unnamed(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn start_writing(_: &File, _: std::ops::Range<u64>) {}
}
