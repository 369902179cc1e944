//! Where to connect and as whom, from the `AWS_*` variables and the profile, in botocore's order.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::ErrorKind::PermissionDenied;
use std::net::IpAddr;
use std::time::Duration;

use ndweave_layout::{Error, Result, ensure, error};
use reqwest::Url;

use super::credentials::{Identity, Keys};
use super::ini;
use super::profile::Profile;
use crate::store::remote::failure;

const DEFAULT_ATTEMPTS: u32 = 8;
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// The agents of ECS and EKS, which may be asked for credentials without TLS.
const CONTAINER_AGENTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"];
/// The domains of the regions outside `amazonaws.com`, by how their names start.
const DOMAINS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
];

/// Everything that decides how requests for a bucket are sent. It holds secrets, so it has no
/// `Debug`.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub bucket: String,
    pub region: String,
    /// Nothing for Amazon's own.
    pub endpoint: Option<String>,
    pub identity: Identity,
    pub ca_bundle: Option<String>,
    pub attempts: u32,
    /// How long a connection may be silent.
    pub idle_timeout: Duration,
    pub pays_for_requests: bool,
    pub variables: BTreeMap<String, String>,
}

impl Settings {
    pub fn read(bucket: &str) -> Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let (name, value) = (name.to_str()?, value.to_str()?.trim());
            (name.starts_with("AWS_") && !value.is_empty()).then(|| (name.into(), value.into()))
        });
        let variables = variables.collect();
        let sources = Sources {
            profile: Profile::read(&variables)?,
            variables,
        };
        let region = (sources.variable("AWS_REGION"))
            .or(sources.setting("AWS_DEFAULT_REGION", "region"))
            .unwrap_or("us-east-1");
        ensure!(
            is_region(region),
            Value,
            "AWS_REGION, or the profile's `region`, holds a character that cannot be part of it; \
             write a name such as eu-west-1, with no quotes or comment"
        );
        let attempts = sources.setting("AWS_MAX_ATTEMPTS", "max_attempts");
        let payer = sources.variable("AWS_REQUEST_PAYER");
        Ok(Self {
            bucket: bucket.into(),
            region: region.into(),
            endpoint: sources.endpoint()?,
            identity: sources.identity(region)?,
            ca_bundle: sources
                .setting("AWS_CA_BUNDLE", "ca_bundle")
                .map(Into::into),
            attempts: attempts
                .and_then(|it| it.parse().ok())
                .unwrap_or(DEFAULT_ATTEMPTS),
            idle_timeout: sources.idle_timeout()?,
            pays_for_requests: payer == Some("requester") || flag(payer) == Some(true),
            variables: sources.variables,
        })
    }

    /// Takes the credentials out of a text that came from elsewhere.
    pub fn redact(&self, text: &str) -> String {
        let is_secret = |name: &str| ["KEY", "TOKEN"].iter().any(|word| name.contains(word));
        let variables = self.variables.iter().filter(|(name, _)| is_secret(name));
        let text = variables.fold(text.to_owned(), |text, (_, it)| text.replace(it, "***"));
        match &self.identity {
            Identity::Keys(keys) => keys.redact(text),
            _ => text,
        }
    }

    /// The error for a library's refusal of these settings.
    pub fn unusable(&self, why: impl Display) -> Error {
        let why = self.redact(&why.to_string());
        error!(Value, "the S3 settings cannot be used: {why}")
    }
}

/// Whether a name is fit to be put in a host's name and in a header.
pub fn is_region(name: &str) -> bool {
    let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    !name.is_empty() && name.bytes().all(is_fit)
}

/// The host at which Amazon offers a service in a region.
pub fn amazon_host(service: &str, region: &str) -> String {
    let other = DOMAINS.iter().find(|(start, _)| region.starts_with(start));
    let domain = other.map_or("amazonaws.com", |(_, domain)| domain);
    format!("{service}.{region}.{domain}")
}

fn flag(text: Option<&str>) -> Option<bool> {
    match text?.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// The libraries would panic on some URLs, and print the passwords in others.
fn check_endpoint(text: &str) -> Result<String> {
    let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b":/.-_[]%~".contains(&byte);
    ensure!(
        Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
            && text.contains("://")
            && text.bytes().all(is_fit),
        Value,
        "AWS_ENDPOINT_URL, or the profile's endpoint_url, must have the form https://host:port, \
         with no credentials"
    );
    Ok(text.into())
}

struct Sources {
    variables: BTreeMap<String, String>,
    profile: Profile,
}

impl Sources {
    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn setting(&self, variable: &str, key: &str) -> Option<&str> {
        self.variable(variable).or(self.profile.get(key))
    }

    fn idle_timeout(&self) -> Result<Duration> {
        const LONGEST: Duration = Duration::from_secs(86_400);
        let Some(text) = self.variable("AWS_TIMEOUT") else {
            return Ok(DEFAULT_IDLE_TIMEOUT);
        };
        let unusable = |_| error!(Value, "AWS_TIMEOUT is {text:?}; write a time such as 60s");
        Ok(humantime::parse_duration(text)
            .map_err(unusable)?
            .min(LONGEST))
    }

    fn service_endpoint(&self, service: &str) -> Option<&str> {
        ini::nested(&self.profile.services, service, "endpoint_url").filter(|it| !it.is_empty())
    }

    fn endpoint(&self) -> Result<Option<String>> {
        let key = "ignore_configured_endpoint_urls";
        if flag(self.setting("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", key)) == Some(true) {
            return Ok(None);
        }
        let variables = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
        let endpoint = (variables.iter().find_map(|name| self.variable(name)))
            .or(self.service_endpoint("s3"))
            .or(self.profile.get("endpoint_url"));
        // A plug-in for the AWS command reads this form. Whoever wrote it does not mean Amazon.
        ensure!(
            endpoint.is_some()
                || ini::nested(&self.profile.in_config, "s3", "endpoint_url").is_none(),
            Value,
            "the AWS profile {:?} has endpoint_url only in its `s3 =` block, where Amazon's \
             libraries ignore it; move it out of the block, or to a `services` section",
            self.profile.name
        );
        endpoint.map(check_endpoint).transpose()
    }

    /// The first source of credentials that is configured. It is never passed over for a later one,
    /// which would be someone else's.
    fn identity(&self, region: &str) -> Result<Identity> {
        let has = |key| self.profile.get(key).is_some();
        if flag(self.variable("AWS_SKIP_SIGNATURE")) == Some(true) {
            return Ok(Identity::Anonymous);
        }
        if let Some(keys) = Keys::find(|key| self.variable(&key.to_ascii_uppercase()))? {
            return Ok(Identity::Keys(keys));
        }
        self.refuse_if(
            has("role_arn") && !has("web_identity_token_file"),
            "assumes a role",
        )?;
        if let Some(identity) = self.web_identity(region)? {
            return Ok(identity);
        }
        self.refuse_if(has("sso_account_id") || has("sso_role_name"), "uses SSO")?;
        let keys_in = |file: &ini::Section| Keys::find(|key| file.get(key).map(|it| it.trim()));
        if let Some(keys) = keys_in(&self.profile.in_credentials)? {
            return Ok(Identity::Keys(keys));
        }
        self.refuse_if(has("login_session"), "uses `aws login`")?;
        if let Some(command) = self.profile.get("credential_process") {
            return Ok(Identity::Process(command.into()));
        }
        if let Some(keys) = keys_in(&self.profile.in_config)? {
            return Ok(Identity::Keys(keys));
        }
        if let Some(identity) = self.container()? {
            return Ok(identity);
        }
        // Anywhere but on EC2, asking the instance for credentials only ends in a long silence.
        if flag(self.variable("AWS_EC2_METADATA_DISABLED")) == Some(false) {
            let endpoint = self.variable("AWS_METADATA_ENDPOINT").map(Into::into);
            return Ok(Identity::Instance { endpoint });
        }
        Err(failure(
            PermissionDenied,
            "no S3 credentials are configured. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
             fill in ~/.aws/credentials. For a public bucket set AWS_SKIP_SIGNATURE=true, and for \
             an EC2 instance's role AWS_EC2_METADATA_DISABLED=false",
        ))
    }

    fn refuse_if(&self, is_so: bool, what: &str) -> Result<()> {
        let name = &self.profile.name;
        ensure!(
            !is_so,
            Value,
            "the AWS profile {name:?} {what}, which ndweave cannot do. Use another profile with \
             `credential_process = aws configure export-credentials --profile {name}`"
        );
        Ok(())
    }

    fn web_identity(&self, region: &str) -> Result<Option<Identity>> {
        let token_file = self.setting("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
        let Some(token_file) = token_file else {
            return Ok(None);
        };
        let no_role = || {
            error!(
                Value,
                "a web identity needs AWS_ROLE_ARN, or role_arn in the profile"
            )
        };
        let endpoint = self
            .variable("AWS_ENDPOINT_URL_STS")
            .or(self.service_endpoint("sts"));
        let amazon = || Ok(format!("https://{}", amazon_host("sts", region)));
        let session = self.setting("AWS_ROLE_SESSION_NAME", "role_session_name");
        Ok(Some(Identity::Web {
            token_file: token_file.into(),
            role: self
                .setting("AWS_ROLE_ARN", "role_arn")
                .ok_or_else(no_role)?
                .into(),
            session: session.unwrap_or("ndweave").into(),
            endpoint: endpoint.map_or_else(amazon, check_endpoint)?,
        }))
    }

    fn container(&self) -> Result<Option<Identity>> {
        let relative = self.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let relative = relative.map(|path| format!("http://{}{path}", CONTAINER_AGENTS[0]));
        let full = self.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
        let Some(url) = relative.as_deref().or(full) else {
            return Ok(None);
        };
        let is_near = |host: &str| {
            let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
            address.is_ok_and(|it| it.is_loopback())
                || host == "localhost"
                || CONTAINER_AGENTS.contains(&host)
        };
        let is_safe = |url: &Url| url.scheme() == "https" || url.host_str().is_some_and(is_near);
        let url = Url::parse(url).ok().filter(is_safe).ok_or_else(|| {
            error!(
                Value,
                "AWS_CONTAINER_CREDENTIALS_FULL_URI must start with https://, or name this machine \
                 or the agent of ECS or EKS"
            )
        })?;
        Ok(Some(Identity::Container {
            url,
            token: self
                .variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")
                .map(Into::into),
            token_file: self
                .variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
                .map(Into::into),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::amazon_host;

    #[test]
    fn each_region_has_the_domain_of_its_partition() {
        for (region, host) in [
            ("eu-west-1", "s3.eu-west-1.amazonaws.com"),
            ("us-gov-west-1", "s3.us-gov-west-1.amazonaws.com"),
            ("cn-northwest-1", "s3.cn-northwest-1.amazonaws.com.cn"),
            ("eusc-de-east-1", "s3.eusc-de-east-1.amazonaws.eu"),
            ("us-isob-east-1", "s3.us-isob-east-1.sc2s.sgov.gov"),
        ] {
            assert_eq!(amazon_host("s3", region), host);
        }
    }
}
