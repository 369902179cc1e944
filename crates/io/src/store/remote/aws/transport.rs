//! Signs each request to S3, sends it, follows a redirect to another region, and retries with
//! backoff.

use std::fmt;
use std::io::ErrorKind::{Other, TimedOut};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http_body_util::BodyExt;
use md5::{Digest, Md5};
use ndweave_array::runtime::entropy;
use ndweave_layout::{Error, Result, error};
use object_store::ClientOptions;
use object_store::aws::AwsAuthorizer;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::{Certificate, Method, redirect};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::credentials::Credentials;
use super::response::{ErrorResponse, field};
use super::settings::{Settings, amazon_host};
use crate::store::remote::{failure, root_cause};

/// A body is handed over in pieces of this size, and each piece restarts the idle timeout.
const PIECE: usize = 16 << 10;
/// No request asks for this much, so a larger response is refused before it fills the memory.
const LARGEST_RESPONSE: usize = 16 << 20;
/// Joining the parts of an upload can take a server minutes, so it may be silent this much longer.
const COMPLETION_TIMEOUT_FACTOR: u32 = 10;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: u32 = 2;

/// The connections to one bucket.
#[derive(Clone)]
pub struct Transport(Arc<TransportState>);

struct TransportState {
    settings: Settings,
    http: reqwest::Client,
    credentials: Credentials,
    /// The configured one, until the server names another.
    region: watch::Sender<String>,
}

/// Why one attempt failed.
enum AttemptError {
    Refused(ErrorResponse),
    /// The connection broke or went silent, which is worth another try.
    Connection(Error),
    Fatal(Error),
}

impl Transport {
    pub fn new(settings: &Settings) -> Result<Self> {
        let read = |path: &String| {
            std::fs::read(path).map_err(|why| error!(Value, "AWS_CA_BUNDLE is {path:?}: {why}"))
        };
        let ca_bundle = settings
            .ca_bundle
            .as_ref()
            .map(read)
            .transpose()?
            .unwrap_or_default();
        let http = Certificate::from_pem_bundle(&ca_bundle).and_then(|certificates| {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("ndweave/", env!("CARGO_PKG_VERSION")))
                .tls_certs_merge(certificates)
                .connect_timeout(settings.idle_timeout.min(Duration::from_secs(5)))
                // A signature is for one host, so a redirect is only heeded for the region it
                // names.
                .redirect(redirect::Policy::none())
                .http1_only();
            // Another crate in the program could have turned decompression on, which changes sizes.
            builder.no_gzip().no_brotli().no_zstd().no_deflate().build()
        });
        Ok(Self(Arc::new(TransportState {
            settings: settings.clone(),
            http: http.map_err(|why| settings.unusable(why))?,
            credentials: Credentials::new(settings, &ca_bundle)?,
            region: watch::Sender::new(settings.region.clone()),
        })))
    }
}

impl TransportState {
    async fn send(&self, request: &HttpRequest) -> Result<HttpResponse, AttemptError> {
        let (mut attempts, mut redirects, mut backoff) = (1, 0, FIRST_BACKOFF);
        loop {
            let region = self.region.borrow().clone();
            let failure = match self.attempt(request.clone(), &region).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let is_transient = match &failure {
                AttemptError::Refused(ErrorResponse {
                    region: Some(right),
                    ..
                }) if *right != region && redirects < MOST_REDIRECTS => {
                    self.region.send_replace(right.clone());
                    redirects += 1;
                    continue;
                }
                AttemptError::Refused(refusal) if refusal.blames_credentials() => {
                    self.credentials.forget().await;
                    false
                }
                AttemptError::Refused(refusal) => refusal.is_transient(),
                AttemptError::Connection(_) => true,
                AttemptError::Fatal(_) => false,
            };
            if !is_transient || attempts >= self.settings.attempts {
                return Err(failure);
            }
            // A random share of the backoff keeps the workers of a job from returning all at once.
            sleep(backoff.mul_f64(entropy() as f64 / u64::MAX as f64)).await;
            (attempts, backoff) = (attempts + 1, (backoff * 3).min(LONGEST_BACKOFF));
        }
    }

    /// Addresses a request to the region, and signs it with the keys and the time of this attempt.
    async fn sign(&self, request: &mut HttpRequest, region: &str) -> Result<()> {
        let settings = &self.settings;
        if settings.endpoint.is_none() {
            let path = request.uri().path_and_query().map_or("", |it| it.as_str());
            let url = format!("https://{}{path}", amazon_host("s3", region));
            *request.uri_mut() = url.parse().map_err(|why| settings.unusable(why))?;
        }
        let Some(keys) = self.credentials.get(&self.http).await? else {
            return Ok(());
        };
        let signer =
            AwsAuthorizer::new(&keys, "s3", region).with_request_payer(settings.pays_for_requests);
        signer
            .try_authorize(request, None)
            .map_err(|why| settings.unusable(why))
    }

    async fn attempt(
        &self,
        mut request: HttpRequest,
        region: &str,
    ) -> Result<HttpResponse, AttemptError> {
        self.sign(&mut request, region)
            .await
            .map_err(AttemptError::Fatal)?;
        let is_completion = request.method() == Method::POST
            && request
                .uri()
                .query()
                .is_some_and(|it| it.contains("uploadId="));
        let idle_timeout = self.settings.idle_timeout
            * if is_completion {
                COMPLETION_TIMEOUT_FACTOR
            } else {
                1
            };
        let mut response = self
            .exchange(request, idle_timeout)
            .await
            .map_err(AttemptError::Connection)?;
        let body = std::mem::take(response.body_mut());
        let refusal = || {
            AttemptError::Refused(ErrorResponse::new(
                response.status(),
                response.headers(),
                &body,
            ))
        };
        if !response.status().is_success() {
            return Err(refusal());
        } else if !is_completion {
            return Ok(response.map(|_| body.into()));
        }
        // The status of a completion is sent before its outcome is known.
        const RESULT: &str = "CompleteMultipartUploadResult";
        if field(&body, "Error", "Code").is_some() {
            return Err(refusal());
        } else if field(&body, RESULT, "ETag").is_none() {
            return Err(AttemptError::Connection(failure(
                Other,
                "the server did not confirm the upload",
            )));
        }
        // `object_store` treats a word such as `SlowDown` anywhere in this response as an error,
        // even inside the key. Nothing in the response is needed, so it gets a fixed one.
        Ok(response.map(|_| format!("<{RESULT}><ETag>-</ETag></{RESULT}>").into()))
    }

    /// Sends a request and reads its answer, for as long as bytes keep moving.
    async fn exchange(
        &self,
        request: HttpRequest,
        idle_timeout: Duration,
    ) -> Result<http::Response<Vec<u8>>> {
        let silent = |_| {
            failure(
                TimedOut,
                format!("the server was silent for {idle_timeout:?}; see AWS_TIMEOUT"),
            )
        };
        let broken = |why: reqwest::Error| {
            let cause = self.settings.redact(&root_cause(&why.without_url()));
            failure(Other, format!("the request failed: {cause}"))
        };
        let (head, body) = request.into_parts();
        let mut outgoing = self
            .http
            .request(head.method, head.uri.to_string())
            .headers(head.headers);
        let last_moved = watch::Sender::new(Instant::now());
        if let Some(body) = body.as_bytes().filter(|body| !body.is_empty()) {
            outgoing = outgoing.body(watched(body.clone(), last_moved.clone()));
        }
        let deadline = || *last_moved.borrow() + idle_timeout;
        let mut sending = pin!(outgoing.send());
        let mut incoming = loop {
            match timeout_at(deadline(), &mut sending).await {
                Err(_) if Instant::now() < deadline() => {}
                outcome => break outcome.map_err(silent)?.map_err(broken)?,
            }
        };
        let mut response = http::Response::new(Vec::new());
        *response.status_mut() = incoming.status();
        response.headers_mut().clone_from(incoming.headers());
        while let Some(piece) = timeout(idle_timeout, incoming.chunk())
            .await
            .map_err(silent)?
            .map_err(broken)?
        {
            if response.body().len() + piece.len() > LARGEST_RESPONSE {
                return Err(failure(
                    Other,
                    "the server sent far more than was asked for",
                ));
            }
            response.body_mut().extend_from_slice(&piece);
        }
        Ok(response)
    }
}

/// A body that notes the time whenever the connection takes a piece of it.
fn watched(body: Bytes, last_moved: watch::Sender<Instant>) -> reqwest::Body {
    let pieces = (0..body.len()).step_by(PIECE).map(move |start| {
        last_moved.send_replace(Instant::now());
        Ok::<_, std::convert::Infallible>(body.slice(start..body.len().min(start + PIECE)))
    });
    reqwest::Body::wrap_stream(futures_util::stream::iter(pieces))
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (mut head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        if !body.is_empty() {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        if head.method == Method::PUT {
            // Object Lock demands a checksum, and this is the one that every S3 server knows.
            let digest = base64::prelude::BASE64_STANDARD.encode(Md5::digest(&body));
            let digest = HeaderValue::try_from(digest).expect("base64 is plain ASCII");
            head.headers.insert("content-md5", digest);
        }
        let outcome = self
            .0
            .send(&HttpRequest::from_parts(head, body.into()))
            .await;
        outcome.map_err(|failure| match failure {
            AttemptError::Refused(refusal) => HttpError::new(HttpErrorKind::Unknown, refusal),
            AttemptError::Connection(error) | AttemptError::Fatal(error) => {
                HttpError::new(HttpErrorKind::Unknown, error)
            }
        })
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// The settings hold secrets.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}
