//! Reads ranges of a local file, large ones on several threads. Pipes and devices open as streams.

use std::fs::File;
use std::io;
use std::path::Path;
use std::thread;

use ndweave_array::runtime;
use ndweave_layout::Result;

use crate::store::{Opened, Reader, Source};

/// A thread of its own is worth starting for this many bytes.
const THREAD_SHARE: usize = 1 << 20;
const MAX_THREADS: usize = 8;
/// An interruption is looked for after this many bytes.
const STRETCH: usize = 128 << 20;

pub fn open(path: &Path, label: String) -> Result<Opened> {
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

    /// One core cannot copy from the page cache at full speed. These threads may block, so they are
    /// not the engine's.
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
