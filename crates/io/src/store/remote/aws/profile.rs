//! The chosen profile, from the shared files `credentials` and `config`.

use std::collections::BTreeMap;
use std::path::Path;

use ndweave_layout::{Result, ensure, error};

use super::ini::{self, Section};
use crate::store::location::expand_home;
use crate::text;

pub struct Profile {
    pub name: String,
    /// Its section in each file. Where both set a key, `credentials` counts.
    pub in_credentials: Section,
    pub in_config: Section,
    /// The `[services NAME]` section that it names.
    pub services: Section,
}

impl Profile {
    /// `variables` may name the profile and the files.
    pub fn read(variables: &BTreeMap<String, String>) -> Result<Self> {
        let path = |variable, default| variables.get(variable).map_or(default, String::as_str);
        let mut credentials = read_file(path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"))?;
        let config = read_file(path("AWS_CONFIG_FILE", "~/.aws/config"))?;
        let asked = variables
            .get("AWS_PROFILE")
            .or(variables.get("AWS_DEFAULT_PROFILE"));
        let name = asked.map_or("default", String::as_str);
        let unprefixed = config.get(name).filter(|_| name == "default");
        let in_config = titled(&config, "profile", name).or(unprefixed).cloned();
        let in_credentials = credentials.remove(name);
        ensure!(
            asked.is_none() || in_credentials.is_some() || in_config.is_some(),
            Value,
            "the profile {name:?} is in neither of the shared AWS files; check AWS_PROFILE, and \
             that its heading in the config file is [profile {name}]"
        );
        let mut profile = Self {
            name: name.into(),
            in_credentials: in_credentials.unwrap_or_default(),
            in_config: in_config.unwrap_or_default(),
            services: Section::new(),
        };
        if let Some(services) = profile.get("services") {
            let absent = || error!(Value, "the AWS config file lacks [services {services}]");
            profile.services = titled(&config, "services", services)
                .ok_or_else(absent)?
                .clone();
        }
        Ok(profile)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.in_credentials.get(key).or(self.in_config.get(key));
        value
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }
}

/// The section with a heading such as `[profile work]` or `[profile "my work"]`.
fn titled<'a>(file: &'a BTreeMap<String, Section>, kind: &str, name: &str) -> Option<&'a Section> {
    let is_it = |heading: &str| shlex::split(heading).is_some_and(|words| words == [kind, name]);
    file.iter()
        .find_map(|(heading, section)| is_it(heading).then_some(section))
}

/// A file that is absent has no sections. One that cannot be read is an error, since going on
/// without it could mean another server or another identity.
fn read_file(path: &str) -> Result<BTreeMap<String, Section>> {
    let path = expand_home(Path::new(path));
    if !path.is_file() {
        return Ok(BTreeMap::new());
    }
    let text = text::read_local(&path)?;
    ini::parse(&text).map_err(|(line, fault)| error!(Value, "line {line} of {path:?} {fault}"))
}
