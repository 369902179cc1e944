//! Files in HDFS, through its own protocol and with no Java. A save writes a hidden file beside the
//! target, and renames it.

use std::io::ErrorKind::{IsADirectory, NotFound, Other, PermissionDenied, TimedOut};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::client::FileStatus;
use hdfs_native::file::{FileReader, FileWriter};
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use ndweave_array::runtime::entropy;
use ndweave_layout::{Error, Result, error};

use super::fork_guard::ActiveRead;
use super::process::{self, PerProcess, clean_up};
use super::{READ_AHEAD, Sink, Source, changed, failure, umask};

/// The client itself would wait for a silent server for ever.
const TIMEOUT: Duration = Duration::from_secs(180);
/// The most bytes in one step, all of which must pass in that time.
const STEP: usize = 8 << 20;

fn run<T: Send + 'static>(
    request: impl Future<Output = hdfs_native::Result<T>> + Send + 'static,
) -> Result<T> {
    process::run(async {
        let silent = |_| failure(TimedOut, format!("HDFS did not answer in {TIMEOUT:?}"));
        let outcome = tokio::time::timeout(TIMEOUT, request).await;
        outcome.map_err(silent)?.map_err(explain)
    })
}

fn explain(error: HdfsError) -> Error {
    let absent = || failure(NotFound, "there is no such file");
    match error {
        HdfsError::FileNotFound(_) => absent(),
        HdfsError::IsADirectoryError(_) => failure(IsADirectory, "this is a directory"),
        HdfsError::IOError(error) => failure(Other, format!("the connection failed: {error}")),
        HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text) => {
            // What follows the first line is Java's stack trace.
            let text = text.lines().next().unwrap_or_default();
            match class.rsplit('.').next().unwrap_or_default() {
                "FileNotFoundException" => absent(),
                "AccessControlException" => failure(PermissionDenied, text),
                "SecretManager$InvalidToken" => failure(PermissionDenied, "the token is not valid"),
                class => failure(Other, format!("the NameNode says {class}: {text}")),
            }
        }
        other => failure(Other, other.to_string()),
    }
}

/// A client, which connects when it is first used.
fn client(authority: &str) -> Result<Client> {
    let mut builder = ClientBuilder::new().with_io_runtime(process::runtime()?);
    if !authority.is_empty() {
        builder = builder.with_url(format!("hdfs://{authority}"));
    }
    // A port means a single NameNode, so the minutes that a failover may take would be wasted.
    if authority.contains(':') {
        builder = builder.with_config([("dfs.client.failover.max.attempts", "2")]);
    }
    let way_out = "write hdfs://host:port/path, or set HADOOP_CONF_DIR to the folder that holds \
                   core-site.xml and hdfs-site.xml";
    // Building may look up host names, so it runs as a request, which Ctrl-C can interrupt.
    process::run(async move {
        let unusable = |why| error!(Value, "cannot find the NameNode ({why}); {way_out}");
        builder.build().map_err(unusable)
    })
}

pub(super) fn open(authority: &str, path: &str) -> Result<Box<dyn Source>> {
    let (reader, version) = connect(authority, path)?;
    let download = HdfsSource {
        authority: authority.into(),
        path: path.into(),
        version,
        reader: PerProcess::new(),
    };
    *download.reader.lock() = Some(reader);
    Ok(Box::new(download))
}

/// A file's length, and when it was last changed.
type Version = (u64, u64);

fn connect(authority: &str, path: &str) -> Result<(Arc<FileReader>, Version)> {
    let (client, path) = (client(authority)?, path.to_owned());
    run(async move {
        let status = file_status(&client, &path).await?;
        let reader = client.read(&path).await?;
        let version = (reader.file_length() as u64, status.modification_time);
        Ok((Arc::new(reader), version))
    })
}

async fn file_status(client: &Client, path: &str) -> hdfs_native::Result<FileStatus> {
    match client.get_file_info(path).await? {
        status if status.isdir => Err(HdfsError::IsADirectoryError(path.into())),
        status => Ok(status),
    }
}

struct HdfsSource {
    authority: String,
    path: String,
    version: Version,
    reader: PerProcess<Arc<FileReader>>,
}

impl HdfsSource {
    /// A forked child opens the file again.
    fn reader(&self) -> Result<Arc<FileReader>> {
        if let Some(reader) = self.reader.lock().clone() {
            return Ok(reader);
        }
        match connect(&self.authority, &self.path)? {
            (reader, now) if now == self.version => Ok(self.reader.lock().insert(reader).clone()),
            _ => Err(changed()),
        }
    }
}

impl Source for HdfsSource {
    fn size(&self) -> u64 {
        self.version.0
    }

    fn read_at(&self, offset: u64, to: &mut [u8]) -> Result<()> {
        for (index, part) in to.chunks_mut(STEP).enumerate() {
            let (start, length) = (offset as usize + index * STEP, part.len());
            let (reader, reading) = (self.reader()?, ActiveRead::start());
            let read = async move {
                let _reading = reading;
                reader.read_range(start, length).await
            };
            match run(read)? {
                bytes if bytes.len() == length => part.copy_from_slice(&bytes),
                _ => return Err(failure(Other, "some of the file's blocks are missing")),
            }
        }
        Ok(())
    }

    fn read_ahead(&self) -> (usize, usize) {
        READ_AHEAD
    }
}

pub(super) fn create(authority: &str, path: &str) -> Result<Box<dyn Sink>> {
    let (client, target) = (client(authority)?, path.to_owned());
    let (inquirer, path) = (client.clone(), target.clone());
    let old_mode = run(async move {
        match file_status(&inquirer, &path).await {
            Ok(old) => Ok(Some(old.permission.into())),
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    })?;
    let options =
        WriteOptions::default().permission(old_mode.map_or_else(umask::new_file_mode, Ok)?);
    let folder = target.rsplit_once('/').map_or("", |(folder, _)| folder);
    let draft = format!("{folder}/.ndweave-{:016x}", entropy());
    // Made first, so that the draft is removed even if its creation is interrupted.
    let mut upload = HdfsSink {
        client: client.clone(),
        writer: None,
        draft: Some(draft.clone()),
        target,
    };
    upload.writer = Some(run(async move { client.create(&draft, options).await })?);
    Ok(Box::new(upload))
}

struct HdfsSink {
    client: Client,
    /// Each request takes it and gives it back. It is gone once one has failed, or the file is
    /// closed.
    writer: Option<FileWriter>,
    /// Its path, until it is renamed.
    draft: Option<String>,
    target: String,
}

impl HdfsSink {
    fn take_writer(&mut self) -> Result<FileWriter> {
        let failed = || failure(Other, "an earlier write failed");
        self.writer.take().ok_or_else(failed)
    }
}

impl Sink for HdfsSink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for part in bytes.chunks(STEP) {
            let (mut writer, part) = (self.take_writer()?, Bytes::copy_from_slice(part));
            let write = async move { writer.write_bytes(part).await.map(|_| writer) };
            self.writer = Some(run(write)?);
        }
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        match self.writer.take() {
            Some(mut writer) => run(async move { writer.close().await }),
            None => Ok(()),
        }
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.prepare()?;
        let client = self.client.clone();
        let (draft, target) = (self.draft.clone().unwrap_or_default(), self.target.clone());
        run(async move { client.rename(&draft, &target, true).await })?;
        self.draft = None;
        Ok(())
    }
}

impl Drop for HdfsSink {
    fn drop(&mut self) {
        if let Some(draft) = self.draft.take() {
            let client = self.client.clone();
            clean_up(async move { client.delete(&draft, false).await });
        }
    }
}
