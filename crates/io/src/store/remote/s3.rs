//! Reads and writes objects in S3, by ranged requests and multipart uploads. An upload becomes
//! visible only once it is complete, so it needs no temporary name.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::ErrorKind::Other;
use std::sync::Arc;

use ndweave_array::runtime::entropy;
use ndweave_layout::{Error, Result, error};
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{Attribute, Attributes, GetOptions, ObjectStore, ObjectStoreExt};

use super::aws::{self, ErrorResponse, Settings};
use super::process::{Request, clean_up};
use super::{READ_AHEAD, Sink, Source, causes, changed, failure, root_cause};

/// Reads and writes are cut into requests of this size, a few of which run at a time.
const PART: usize = 8 << 20;
const READS_AT_ONCE: usize = 8;
const UPLOADS_AT_ONCE: usize = 3;
/// S3 takes 10,000 parts, and R2 wants all but the last to be of one size. So the size is chosen
/// for an upload to fit in this many, and grows only for one that does not.
const EQUAL_PARTS: usize = 9000;
/// The size of a part if that of the object is not known, which is enough for 281 GiB.
const STREAM_PART: usize = 32 << 20;
/// After the equal parts, the size doubles at every so many, up to the largest.
const PARTS_PER_DOUBLING: usize = 50;
const LARGEST_PART: u64 = 4 << 30;

/// A multipart upload stores a random token in this metadata. If the response to its completion is
/// lost, the token shows whether the object that is there is its own.
const MARK: Attribute = Attribute::Metadata(Cow::Borrowed("ndweave-upload"));

struct Object {
    settings: Settings,
    path: Path,
}

impl Object {
    fn new(bucket: &str, key: &str) -> Result<Arc<Self>> {
        let path = Path::parse(key).ok().filter(|path| path.as_ref() == key);
        let path = path.ok_or_else(|| {
            error!(
                Value,
                "a key cannot hold control characters, `//`, or the segments `.` and `..`"
            )
        })?;
        let settings = Settings::read(bucket)?;
        Ok(Arc::new(Self { settings, path }))
    }

    /// Starts a request, with a client that belongs to this process.
    fn request<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        request: impl FnOnce(AmazonS3, Path) -> F,
    ) -> Result<Request<T>> {
        let (object, request) = (
            self.clone(),
            request(aws::client(&self.settings)?, self.path.clone()),
        );
        Request::start(async move { request.await.map_err(|error| object.explain(&error)) })
    }

    fn explain(&self, error: &object_store::Error) -> Error {
        if let Some(refusal) = ErrorResponse::find_in(error) {
            return refusal.to_error();
        }
        let own = causes(error).find_map(|cause| cause.downcast_ref::<Error>());
        own.cloned().unwrap_or_else(|| {
            let cause = self.settings.redact(&root_cause(error));
            failure(
                Other,
                format!("the server's answer makes no sense: {cause}"),
            )
        })
    }
}

pub(super) fn open(bucket: &str, key: &str) -> Result<Box<dyn Source>> {
    let object = Object::new(bucket, key)?;
    let describe = object.request(|client, path| async move {
        let is_unexplained =
            |error: &_| ErrorResponse::find_in(error).is_some_and(|it| !it.is_transient());
        let found = client.head(&path).await;
        if !found.as_ref().is_err_and(is_unexplained) {
            return found;
        }
        // The answer to HEAD has no body, so this asks again for the reason. That may be the
        // region, which the client then follows. An empty object has no byte to give.
        let is_empty = |error: &_| ErrorResponse::find_in(error).is_some_and(|it| it.status == 416);
        match client.get_range(&path, 0..1).await {
            Err(error) if !is_empty(&error) => Err(error),
            _ => client.head(&path).await,
        }
    });
    let found = describe?.wait()?;
    Ok(Box::new(S3Source {
        object,
        size: found.size,
        version: found.e_tag,
    }))
}

struct S3Source {
    object: Arc<Object>,
    size: u64,
    /// Every range must come from the object that was opened.
    version: Option<String>,
}

impl Source for S3Source {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, to: &mut [u8]) -> Result<()> {
        let finish = |(request, part): (Request<bytes::Bytes>, &mut [u8])| {
            let bytes = request.wait()?;
            let is_whole = bytes.len() == part.len();
            is_whole
                .then(|| part.copy_from_slice(&bytes))
                .ok_or_else(changed)
        };
        let (mut running, mut start) = (VecDeque::new(), offset);
        for part in to.chunks_mut(PART / 2) {
            if running.len() == READS_AT_ONCE {
                running.pop_front().map(finish).transpose()?;
            }
            let options = GetOptions {
                range: Some((start..start + part.len() as u64).into()),
                if_match: self.version.clone(),
                ..GetOptions::default()
            };
            start += part.len() as u64;
            let get = |client: AmazonS3, path| async move {
                client.get_opts(&path, options).await?.bytes().await
            };
            running.push_back((self.object.request(get)?, part));
        }
        running.into_iter().try_for_each(finish)
    }

    fn read_ahead(&self) -> (usize, usize) {
        READ_AHEAD
    }
}

pub(super) fn create(bucket: &str, key: &str) -> Result<Box<dyn Sink>> {
    Ok(Box::new(S3Sink {
        object: Object::new(bucket, key)?,
        part_size: STREAM_PART,
        pending: Vec::new(),
        id: None,
        mark: format!("{:016x}", entropy()),
        running: VecDeque::new(),
        done: Vec::new(),
    }))
}

struct S3Sink {
    object: Arc<Object>,
    part_size: usize,
    pending: Vec<u8>,
    /// Set while an upload in parts is open. An object of one part needs none.
    id: Option<String>,
    mark: String,
    running: VecDeque<Request<PartId>>,
    done: Vec<PartId>,
}

/// The size of the part with this index, in an upload whose first part has `first` bytes.
fn part_size(first: usize, index: usize) -> usize {
    let doublings = (index + 1)
        .saturating_sub(EQUAL_PARTS)
        .div_ceil(PARTS_PER_DOUBLING);
    ((first as u64) << doublings.min(20)).min(LARGEST_PART) as usize
}

impl S3Sink {
    fn parts(&self) -> usize {
        self.done.len() + self.running.len()
    }

    fn wait_until_running(&mut self, most: usize) -> Result<()> {
        while self.running.len() > most
            && let Some(request) = self.running.pop_front()
        {
            self.done.push(request.wait()?);
        }
        Ok(())
    }

    /// Sends what is pending as the next part.
    fn send_part(&mut self) -> Result<()> {
        let id = match &self.id {
            Some(id) => id.clone(),
            None => {
                let marked = Attributes::from_iter([(MARK, self.mark.clone())]).into();
                let begin = |client: AmazonS3, path| async move {
                    client.create_multipart_opts(&path, marked).await
                };
                self.id.insert(self.object.request(begin)?.wait()?).clone()
            }
        };
        self.wait_until_running(UPLOADS_AT_ONCE - 1)?;
        let (number, part) = (self.parts(), std::mem::take(&mut self.pending));
        let send = |client: AmazonS3, path| async move {
            client.put_part(&path, &id, number, part.into()).await
        };
        self.running.push_back(self.object.request(send)?);
        Ok(())
    }
}

impl Sink for S3Sink {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let room = part_size(self.part_size, self.parts()) - self.pending.len();
            if room == 0 {
                self.send_part()?;
                continue;
            }
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            let refused = |_| error!(OutOfMemory, "cannot allocate {room} bytes for an upload");
            self.pending.try_reserve_exact(room).map_err(refused)?;
            self.pending.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    fn expect_size(&mut self, size: u64) {
        // The size may leave out the file's headers, so 500 parts are kept in reserve for those.
        let least = (size / (EQUAL_PARTS as u64 - 500)).next_multiple_of(1 << 20);
        self.part_size = least.clamp(PART as u64, LARGEST_PART) as usize;
    }

    /// Even a small object is sent as a part here, since a plain PUT would be visible at once.
    fn prepare(&mut self) -> Result<()> {
        if self.id.is_none() || !self.pending.is_empty() {
            self.send_part()?;
        }
        self.wait_until_running(0)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        let Some(id) = self.id.clone() else {
            let whole = std::mem::take(&mut self.pending);
            let put = |client: AmazonS3, path| async move { client.put(&path, whole.into()).await };
            return self.object.request(put)?.wait().map(drop);
        };
        self.prepare()?;
        let (parts, mark) = (std::mem::take(&mut self.done), self.mark.clone());
        let complete = |client: AmazonS3, path| async move {
            match client.complete_multipart(&path, &id, parts).await {
                // If only the answer to one attempt was lost, the next finds the upload gone.
                Err(error) if ErrorResponse::find_in(&error).is_some() => {
                    let found = client
                        .get_opts(&path, GetOptions::new().with_head(true))
                        .await;
                    let is_ours =
                        found.is_ok_and(|it| it.attributes.get(&MARK) == Some(&mark.into()));
                    is_ours.then_some(()).ok_or(error)
                }
                outcome => outcome.map(drop),
            }
        };
        self.object.request(complete)?.wait()?;
        self.id = None;
        Ok(())
    }
}

impl Drop for S3Sink {
    fn drop(&mut self) {
        self.running.clear();
        // The parts of an open upload are invisible, but are charged for.
        if let Some(id) = self.id.take()
            && let Ok(client) = aws::client(&self.object.settings)
        {
            let path = self.object.path.clone();
            clean_up(async move { client.abort_multipart(&path, &id).await });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_of_one_size_until_their_numbers_run_short() {
        let sizes = |first| (0..10_000).map(move |index| part_size(first, index));
        assert!(sizes(PART).take(EQUAL_PARTS).all(|size| size == PART));
        assert!(sizes(STREAM_PART).all(|size| size <= 5 << 30));
        assert!(sizes(STREAM_PART).sum::<usize>() > 3 << 40);
    }
}
