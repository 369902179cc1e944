//! Reads S3's error responses: whether to try again, and what to tell the user.

use std::fmt;
use std::io::ErrorKind::{NotFound, Other, PermissionDenied};

use ndweave_layout::Error;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::settings::is_region;
use crate::store::remote::{changed, failure};

/// The codes that are worth another try although their status, 200 or 400, does not say so.
const TRANSIENT: [&str; 6] = [
    "BadDigest",
    "IncompleteBody",
    "InternalError",
    "RequestTimeout",
    "ServiceUnavailable",
    "SlowDown",
];

/// An answer that is an error. Its text can quote the key and the signed headers, so none is kept.
#[derive(Debug)]
pub struct ErrorResponse {
    pub status: StatusCode,
    /// S3's name for the error. The answer to HEAD has no body, and so no code.
    pub code: Option<String>,
    /// The bucket's region, if the request may have gone to the wrong one.
    pub region: Option<String>,
}

/// The text of a child of the root of an XML document, if that root has the name `root`.
pub fn field(body: &[u8], root: &str, child: &str) -> Option<String> {
    // A server that is still at work sends spaces to keep the connection open.
    let document = roxmltree::Document::parse(str::from_utf8(body).ok()?.trim_start()).ok()?;
    let root = Some(document.root_element()).filter(|it| it.tag_name().name() == root)?;
    let child = root.children().find(|it| it.tag_name().name() == child)?;
    Some(child.text()?.trim().into())
}

impl ErrorResponse {
    pub fn new(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let is_code =
            |code: &String| code.len() <= 64 && code.bytes().all(|it| it.is_ascii_alphanumeric());
        let in_header = headers
            .get("x-amz-bucket-region")
            .and_then(|it| it.to_str().ok());
        let region = in_header
            .map(String::from)
            .or_else(|| field(body, "Error", "Region"));
        let may_be_misdirected = status.is_redirection() || status == StatusCode::BAD_REQUEST;
        Self {
            status,
            code: field(body, "Error", "Code").filter(is_code),
            region: region.filter(|region| may_be_misdirected && is_region(region)),
        }
    }

    /// The refusal that an error from the client stems from, if it stems from one.
    pub fn find_in(error: &object_store::Error) -> Option<&Self> {
        crate::store::remote::causes(error).find_map(|cause| cause.downcast_ref())
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=599)
            || self
                .code
                .as_deref()
                .is_some_and(|code| TRANSIENT.contains(&code))
    }

    pub fn has_expired(&self) -> bool {
        matches!(
            self.code.as_deref(),
            Some("ExpiredToken" | "TokenRefreshRequired")
        )
    }

    pub fn blames_credentials(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 403)
            || self.has_expired()
            || self.code.as_deref() == Some("InvalidToken")
    }

    pub fn to_error(&self) -> Error {
        match (self.status.as_u16(), self.code.as_deref()) {
            (412, _) => changed(),
            (_, Some("NoSuchBucket")) => failure(NotFound, "there is no such bucket"),
            (404, _) => failure(NotFound, format!("not found: {self}")),
            _ if self.has_expired() => failure(
                PermissionDenied,
                format!("the AWS credentials have expired: {self}; get new ones"),
            ),
            _ if self.blames_credentials() => failure(
                PermissionDenied,
                format!("access was refused: {self}; check the AWS credentials"),
            ),
            (300..400, _) | (_, Some("AuthorizationHeaderMalformed")) => failure(
                Other,
                format!("{self}; if the bucket is in another region, set AWS_REGION"),
            ),
            _ => failure(Other, format!("the request failed: {self}")),
        }
    }
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => write!(f, "the server says {code}"),
            None => write!(f, "the server says {}", self.status),
        }
    }
}

impl std::error::Error for ErrorResponse {}
