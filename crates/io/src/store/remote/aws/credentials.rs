//! Getting the keys that requests are signed with, and new ones before they expire.

use std::io::ErrorKind::PermissionDenied;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ndweave_layout::{Error, Result, ensure, error};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential, AwsCredentialProvider};
use object_store::{Certificate, ClientOptions};
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::Settings;
use crate::store::remote::{failure, root_cause};
use crate::text;

/// Keys are renewed this long before they expire, or half-way there if that is later.
const MARGIN: Duration = Duration::from_secs(300);
const AGENT_TIMEOUT: Duration = Duration::from_secs(10);
const AGENT_ATTEMPTS: u32 = 3;

/// Where the keys come from.
#[derive(Clone, PartialEq)]
pub enum Identity {
    /// There are none, and requests are not signed.
    Anonymous,
    Keys(Keys),
    /// A command that prints them.
    Process(String),
    /// The agent of ECS or EKS, which may want a token.
    Container {
        url: Url,
        token: Option<String>,
        token_file: Option<String>,
    },
    /// STS, in exchange for a web identity's token.
    Web {
        token_file: String,
        role: String,
        session: String,
        endpoint: String,
    },
    /// The metadata service of an EC2 instance.
    Instance {
        endpoint: Option<String>,
    },
}

/// Keys, with the names that they have in the JSON of a process or an agent.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    access_key_id: String,
    secret_access_key: String,
    #[serde(alias = "Token")]
    session_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct IssuedKeys {
    #[serde(flatten)]
    keys: Keys,
    version: Option<u32>,
    expiration: Option<chrono::DateTime<chrono::Utc>>,
}

impl Keys {
    /// The keys in one place, if it has any. `get` takes their names in the shared files.
    pub fn find<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Result<Option<Self>> {
        let get = |name| get(name).filter(|it| !it.is_empty()).map(String::from);
        match (get("aws_access_key_id"), get("aws_secret_access_key")) {
            (None, None) => Ok(None),
            (Some(access_key_id), Some(secret_access_key)) => {
                let keys = Self {
                    access_key_id,
                    secret_access_key,
                    session_token: get("aws_session_token"),
                };
                keys.check().map(|()| Some(keys))
            }
            _ => Err(error!(
                Value,
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together, and only one is set"
            )),
        }
    }

    fn named(&self) -> impl Iterator<Item = (&str, &String)> {
        let token = self
            .session_token
            .iter()
            .map(|it| ("AWS_SESSION_TOKEN", it));
        [
            ("AWS_ACCESS_KEY_ID", &self.access_key_id),
            ("AWS_SECRET_ACCESS_KEY", &self.secret_access_key),
        ]
        .into_iter()
        .chain(token)
    }

    /// Refuses characters that cannot be in an HTTP header, on which the signer would panic.
    fn check(&self) -> Result<()> {
        for (name, text) in self.named() {
            ensure!(
                text.bytes()
                    .all(|byte| byte == b' ' || byte.is_ascii_graphic()),
                Value,
                "{name}, or that key in the profile, holds a character that cannot be part of it"
            );
        }
        Ok(())
    }

    pub fn redact(&self, text: String) -> String {
        self.named()
            .fold(text, |text, (_, secret)| text.replace(secret, "***"))
    }

    fn into_credential(self) -> Arc<AwsCredential> {
        Arc::new(AwsCredential {
            key_id: self.access_key_id,
            secret_key: self.secret_access_key,
            token: self.session_token.filter(|token| !token.is_empty()),
        })
    }
}

/// The keys of one identity.
pub struct Credentials {
    identity: Identity,
    /// For the identities whose protocols `object_store` speaks. It renews their keys itself.
    provider: Option<AwsCredentialProvider>,
    /// The last keys that were granted, and when to renew them.
    granted: Mutex<Option<(Arc<AwsCredential>, Option<SystemTime>)>>,
}

impl Credentials {
    pub fn new(settings: &Settings, ca_bundle: &[u8]) -> Result<Self> {
        Ok(Self {
            identity: settings.identity.clone(),
            provider: provider(settings, ca_bundle).map_err(|why| settings.unusable(why))?,
            granted: Mutex::default(),
        })
    }

    /// Keys that are valid now, or nothing if requests are not to be signed.
    pub async fn get(&self, http: &reqwest::Client) -> Result<Option<Arc<AwsCredential>>> {
        if let Some(provider) = &self.provider {
            // The response of STS can quote the token, so it is not shown as it is.
            let refused = |why: object_store::Error| {
                unavailable(root_cause(&why).split('<').next().unwrap_or_default())
            };
            return provider.get_credential().await.map(Some).map_err(refused);
        }
        // The lock is kept, so that parallel requests do not each run the process.
        let mut granted = self.granted.lock().await;
        if let Some((keys, renewal)) = &*granted
            && renewal.is_none_or(|renewal| SystemTime::now() < renewal)
        {
            return Ok(Some(keys.clone()));
        }
        let grant = match &self.identity {
            Identity::Keys(keys) => return Ok(Some(keys.clone().into_credential())),
            Identity::Process(command) => run_process(command).await?,
            Identity::Container {
                url,
                token,
                token_file,
            } => ask_agent(http, url, token.as_deref(), token_file.as_deref()).await?,
            _ => return Ok(None),
        };
        grant.keys.check()?;
        let renewal = grant.expiration.map(SystemTime::from).map(|expiry| {
            let left = expiry.duration_since(SystemTime::now()).unwrap_or_default();
            expiry - MARGIN.min(left / 2)
        });
        Ok(Some(
            granted
                .insert((grant.keys.into_credential(), renewal))
                .0
                .clone(),
        ))
    }

    /// Has the next request get new keys, since the server has refused these.
    pub async fn forget(&self) {
        *self.granted.lock().await = None;
    }
}

fn unavailable(why: impl std::fmt::Display) -> Error {
    failure(
        PermissionDenied,
        format!("no AWS credentials could be had: {why}"),
    )
}

fn provider(
    settings: &Settings,
    ca_bundle: &[u8],
) -> object_store::Result<Option<AwsCredentialProvider>> {
    use AmazonS3ConfigKey::*;
    let configuration = match &settings.identity {
        Identity::Web {
            token_file,
            role,
            session,
            endpoint,
        } => vec![
            (WebIdentityTokenFile, token_file),
            (RoleArn, role),
            (RoleSessionName, session),
            (StsEndpoint, endpoint),
        ],
        Identity::Instance { endpoint } => {
            endpoint.iter().map(|it| (MetadataEndpoint, it)).collect()
        }
        _ => return Ok(None),
    };
    let certificates = Certificate::from_pem_bundle(ca_bundle)?.into_iter();
    let options = certificates.fold(ClientOptions::new(), ClientOptions::with_root_certificate);
    let builder = AmazonS3Builder::new()
        .with_bucket_name(&settings.bucket)
        .with_client_options(options);
    let builder = (configuration.into_iter()).fold(builder, |builder, (key, value)| {
        builder.with_config(key, value)
    });
    Ok(Some(builder.build()?.credentials().clone()))
}

/// Parses the JSON of a process or an agent. The parser's message is dropped: it could quote a
/// secret.
fn parse_keys(json: &[u8], source: &str) -> Result<IssuedKeys> {
    serde_json::from_slice(json).map_err(|_| {
        unavailable(format_args!(
            "{source} did not give JSON with AccessKeyId, SecretAccessKey and, if they expire, an \
             Expiration such as 2030-01-31T12:00:00Z"
        ))
    })
}

async fn run_process(command: &str) -> Result<IssuedKeys> {
    let words = shlex::split(command).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else {
        return Err(unavailable(
            "the profile's credential_process has an unclosed quote",
        ));
    };
    // The arguments could hold a secret, so messages name only the program.
    let source = format!("the credential_process {program:?}");
    let mut command = Command::new(program);
    // It may ask the user for a code, and it explains its own failures.
    command
        .args(arguments)
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit());
    let output = tokio::task::spawn_blocking(move || command.output()).await;
    let output = (output.map_err(unavailable)?)
        .map_err(|why| unavailable(format_args!("{source} cannot be run: {why}")))?;
    if !output.status.success() {
        return Err(unavailable(format_args!(
            "{source} failed with {}",
            output.status
        )));
    }
    match parse_keys(&output.stdout, &source)? {
        grant if grant.version == Some(1) => Ok(grant),
        _ => Err(unavailable(format_args!(
            "{source} must give \"Version\": 1"
        ))),
    }
}

async fn ask_agent(
    http: &reqwest::Client,
    url: &Url,
    token: Option<&str>,
    token_file: Option<&str>,
) -> Result<IssuedKeys> {
    // EKS replaces the file from time to time, so it is read for each request.
    let read =
        |path: &str| text::read_local(path.as_ref()).map_err(|why| unavailable(why.message()));
    let from_file = token_file.map(read).transpose()?;
    let ask = || async {
        let mut request = http.get(url.clone()).timeout(AGENT_TIMEOUT);
        if let Some(token) = from_file.as_deref().or(token) {
            request = request.header(reqwest::header::AUTHORIZATION, token.trim());
        }
        request.send().await?.error_for_status()?.bytes().await
    };
    let mut answer = ask().await;
    for _ in 1..AGENT_ATTEMPTS {
        let is_final =
            |error: &reqwest::Error| error.status().is_some_and(|it| it.is_client_error());
        if answer.as_ref().is_err_and(|error| !is_final(error)) {
            tokio::time::sleep(Duration::from_secs(1)).await;
            answer = ask().await;
        }
    }
    let source = "the container's agent";
    let failed = |why: reqwest::Error| {
        unavailable(format_args!(
            "{source} failed: {}",
            root_cause(&why.without_url())
        ))
    };
    parse_keys(&answer.map_err(failed)?, source)
}
