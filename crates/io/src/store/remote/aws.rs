//! An S3 client from the `AWS_*` variables and the shared files, as the AWS tools read them.

use std::collections::BTreeMap;
use std::io::ErrorKind::PermissionDenied;
use std::path::PathBuf;
use std::time::Duration;

use configparser::ini::Ini;
use ndweave_layout::{Result, ensure, error};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};

use super::failure;
use super::process::PerProcess;

const KEY_ID: &str = "aws_access_key_id";
const SECRET: &str = "aws_secret_access_key";
const TOKEN: &str = "aws_session_token";
const ENDPOINT: &str = "aws_endpoint_url";
const REGION: &str = "aws_region";
const CA_BUNDLE: &str = "aws_ca_bundle";
const MAX_ATTEMPTS: &str = "aws_max_attempts";
const ANONYMOUS: &str = "aws_skip_signature";

const WEB_IDENTITY: &[&str] = &["aws_web_identity_token_file", "aws_role_arn"];
/// Sets of variables with which the client gets a role's credentials by itself.
const ROLES: [&[&str]; 3] = [
    WEB_IDENTITY,
    &["aws_container_credentials_relative_uri"],
    &[
        "aws_container_credentials_full_uri",
        "aws_container_authorization_token_file",
    ],
];
const KEPT_CLIENTS: usize = 8;

type Section = BTreeMap<String, String>;

/// The variables by their lower-case names, completed from the profile. It must never be printed.
#[derive(Clone, PartialEq)]
pub struct Settings {
    bucket: String,
    values: BTreeMap<String, String>,
}

impl Settings {
    pub fn read(bucket: &str) -> Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let (name, value) = (name.to_str()?, value.to_str()?.trim());
            (name.starts_with("AWS_") && !value.is_empty())
                .then(|| (name.to_ascii_lowercase(), value.to_owned()))
        });
        let mut settings = Self {
            bucket: bucket.into(),
            values: variables.collect(),
        };
        settings.choose(REGION, &[REGION, "aws_default_region"]);
        settings.choose(ENDPOINT, &["aws_endpoint_url_s3", ENDPOINT, "aws_endpoint"]);
        settings.add_profile()?;
        settings.check()?;
        Ok(settings)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    fn has_all(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.get(name).is_some())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        match self.get(name)?.to_ascii_lowercase().as_str() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        }
    }

    /// Keeps the first of some spellings of a setting, under one name.
    fn choose(&mut self, name: &str, spellings: &[&str]) {
        let values = spellings.iter().filter_map(|it| self.values.remove(*it));
        if let Some(value) = values.collect::<Vec<_>>().into_iter().next() {
            self.values.insert(name.into(), value);
        }
    }

    /// One section of a shared file. It is nothing if either is absent.
    fn section(&self, variable: &str, file: &str, name: &str) -> Result<Option<Section>> {
        let in_home = || Some(std::env::home_dir()?.join(".aws").join(file));
        let Some(path) = self.get(variable).map(PathBuf::from).or_else(in_home) else {
            return Ok(None);
        };
        let Ok(text) = std::fs::read_to_string(&path) else {
            return Ok(None);
        };
        let mut ini = Ini::new_cs();
        ini.set_inline_comment_symbols(Some(&[]));
        // The parser's own message could quote a secret.
        let sections = ini.read(text.trim_start_matches('\u{feff}').to_owned());
        let mut sections = sections.map_err(|_| error!(Value, "{path:?} is not an INI file"))?;
        let section = (sections.remove(&format!("profile {name}"))).or(sections.remove(name));
        let setting = |(key, value): (String, Option<String>)| Some((key.to_lowercase(), value?));
        Ok(section.map(|section| section.into_iter().filter_map(setting).collect()))
    }

    fn add_profile(&mut self) -> Result<()> {
        let asked = self.get("aws_profile").or(self.get("aws_default_profile"));
        let name = asked.unwrap_or("default");
        let sections = [
            self.section("aws_shared_credentials_file", "credentials", name)?,
            self.section("aws_config_file", "config", name)?,
        ];
        ensure!(
            asked.is_none() || sections.iter().any(Option::is_some),
            Value,
            "the profile {name:?} is in neither of the shared AWS files; check AWS_PROFILE"
        );
        let needs_none = self.flag(ANONYMOUS) == Some(true) || self.has_all(WEB_IDENTITY);
        let is_settled = |it: &Self| needs_none || it.get(KEY_ID).or(it.get(SECRET)).is_some();
        ensure!(
            is_settled(self) || !(sections.iter().flatten()).any(|it| it.contains_key("role_arn")),
            Value,
            "the AWS profile assumes a role, which ndweave cannot do; set variables with \
             `aws configure export-credentials --format env`"
        );
        for section in sections.into_iter().flatten() {
            // Credentials all come from one place.
            let takes_keys = !is_settled(self) && section.contains_key(KEY_ID);
            if takes_keys {
                self.values.remove(TOKEN);
            }
            for (key, value) in section {
                let key = format!("aws_{}", key.trim_start_matches("aws_"));
                let is_wanted = match key.as_str() {
                    KEY_ID | SECRET | TOKEN => takes_keys,
                    REGION | ENDPOINT | CA_BUNDLE | MAX_ATTEMPTS => true,
                    _ => false,
                };
                if is_wanted && !value.is_empty() {
                    self.values.entry(key).or_insert(value);
                }
            }
        }
        Ok(())
    }

    /// The client would panic on some of these, and print others.
    fn check(&self) -> Result<()> {
        for name in [KEY_ID, SECRET, TOKEN, REGION] {
            let is_fit = |byte: u8| match name {
                REGION => byte.is_ascii_alphanumeric() || b"-_".contains(&byte),
                _ => byte == b' ' || byte.is_ascii_graphic(),
            };
            ensure!(
                self.get(name).is_none_or(|text| text.bytes().all(is_fit)),
                Value,
                "{} holds a character that cannot be part of it",
                name.to_uppercase()
            );
        }
        let is_sound = |text: &str| {
            let url = reqwest::Url::parse(text);
            url.is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
                && text.contains("://")
                && text
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b":/.-_[]%~".contains(&byte))
        };
        ensure!(
            self.get(ENDPOINT).is_none_or(is_sound),
            Value,
            "AWS_ENDPOINT_URL must have the form https://host:port, with no credentials"
        );
        ensure!(
            self.get(KEY_ID).is_some() == self.get(SECRET).is_some(),
            Value,
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together, and only one is set"
        );
        // Anywhere but on EC2, asking the instance for credentials only ends in a long silence.
        let has_credentials = self.get(KEY_ID).is_some()
            || self.flag(ANONYMOUS) == Some(true)
            || ROLES.iter().any(|role| self.has_all(role))
            || self.flag("aws_ec2_metadata_disabled") == Some(false);
        has_credentials.then_some(()).ok_or_else(|| {
            failure(
                PermissionDenied,
                "no S3 credentials are configured. Set AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY, or fill in ~/.aws/credentials. For a public bucket set \
                 AWS_SKIP_SIGNATURE=true, and for an EC2 instance's role \
                 AWS_EC2_METADATA_DISABLED=false",
            )
        })
    }

    /// Takes the credentials out of a text that came from elsewhere.
    pub fn redact(&self, text: &str) -> String {
        let is_secret = |name: &str| ["key", "token"].iter().any(|word| name.contains(word));
        let secrets = self.values.iter().filter(|(name, _)| is_secret(name));
        secrets.fold(text.into(), |text, (_, secret)| text.replace(secret, "***"))
    }

    /// A client, which shares its connections with the last ones that had these settings.
    pub fn client(&self) -> Result<AmazonS3> {
        static RECENT: PerProcess<Vec<(Settings, AmazonS3)>> = PerProcess::new();
        let mut recent = RECENT.lock();
        let recent = recent.get_or_insert_default();
        if let Some((_, client)) = recent.iter().find(|(settings, _)| settings == self) {
            return Ok(client.clone());
        }
        let client = self.build()?;
        recent.truncate(KEPT_CLIENTS - 1);
        recent.insert(0, (self.clone(), client.clone()));
        Ok(client)
    }

    fn build(&self) -> Result<AmazonS3> {
        // This fails if the program has chosen a provider already, which serves as well.
        #[allow(deprecated, reason = "it only lacks post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let unusable = |error: object_store::Error| {
            let why = self.redact(&error.to_string());
            error!(Value, "the S3 settings cannot be used: {why}")
        };
        let is_plain = |url: &str| url.to_ascii_lowercase().starts_with("http:");
        let mut options = ClientOptions::new()
            .with_timeout(Duration::from_secs(60))
            .with_allow_http(self.get(ENDPOINT).is_some_and(is_plain));
        if let Some(path) = self.get(CA_BUNDLE) {
            let bundle = std::fs::read(path);
            let bundle = bundle.map_err(|why| error!(Value, "AWS_CA_BUNDLE is {path:?}: {why}"))?;
            for certificate in Certificate::from_pem_bundle(&bundle).map_err(unusable)? {
                options = options.with_root_certificate(certificate);
            }
        }
        let attempts = self.get(MAX_ATTEMPTS).and_then(|text| text.parse().ok());
        let retry = RetryConfig {
            max_retries: attempts.unwrap_or(8usize).saturating_sub(1),
            backoff: BackoffConfig {
                init_backoff: Duration::from_millis(200),
                max_backoff: Duration::from_secs(10),
                base: 3.0,
            },
            ..RetryConfig::default()
        };
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options)
            .with_retry(retry);
        for (name, value) in &self.values {
            if let Ok(key) = name.parse() {
                builder = builder.with_config(key, value);
            }
        }
        let builder = builder.with_bucket_name(&self.bucket);
        builder.build().map_err(unusable)
    }
}
