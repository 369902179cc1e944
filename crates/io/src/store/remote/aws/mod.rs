//! An S3 client that is configured as the AWS tools are.
//!
//! `object_store` turns calls into requests and reads the answers. Signing, sending and retrying
//! are done by [`transport`], since the library's own cannot follow a bucket to its region, tell a
//! slow link from a silent one, or go by an error's code.

mod credentials;
mod ini;
mod profile;
mod response;
mod settings;
mod transport;

use ndweave_layout::Result;
use object_store::RetryConfig;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
pub use response::ErrorResponse;
pub use settings::Settings;

use super::process::PerProcess;
use transport::Transport;

const KEPT_CLIENTS: usize = 8;

/// A client, which shares its connections and credentials with the last that had these settings.
pub fn client(settings: &Settings) -> Result<AmazonS3> {
    static RECENT: PerProcess<Vec<(Settings, AmazonS3)>> = PerProcess::new();
    let mut recent = RECENT.lock();
    let recent = recent.get_or_insert_default();
    if let Some((_, client)) = recent.iter().find(|(other, _)| other == settings) {
        return Ok(client.clone());
    }
    let client = build(settings)?;
    recent.truncate(KEPT_CLIENTS - 1);
    recent.insert(0, (settings.clone(), client.clone()));
    Ok(client)
}

fn build(settings: &Settings) -> Result<AmazonS3> {
    // This fails if the program has chosen a provider already, which serves as well.
    #[allow(deprecated, reason = "it only lacks post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let amazon = || format!("https://{}", settings::amazon_host("s3", &settings.region));
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&settings.bucket)
        .with_endpoint(settings.endpoint.clone().unwrap_or_else(amazon))
        .with_http_connector(Transport::new(settings)?)
        .with_skip_signature(true)
        .with_retry(RetryConfig {
            max_retries: 0,
            ..RetryConfig::default()
        });
    // The library's own variables that decide how an object is stored, and under which key.
    for (name, value) in &settings.variables {
        builder = match name.to_ascii_lowercase().parse() {
            Ok(key @ AmazonS3ConfigKey::Encryption(_)) => builder.with_config(key, value),
            Ok(key @ AmazonS3ConfigKey::VirtualHostedStyleRequest)
                if settings.endpoint.is_some() =>
            {
                builder.with_config(key, value)
            }
            _ => builder,
        };
    }
    builder.build().map_err(|error| settings.unusable(error))
}
