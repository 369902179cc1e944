//! Hadoop's umask. It is for the client to apply, and `hdfs-native` neither does so nor shows the
//! settings that it has read.

use std::env;
use std::path::{Path, PathBuf};

use bumpalo::Bump;
use ndweave_layout::{Result, ensure, error};
use roxmltree::{Document, Node, ParsingOptions};

use crate::text;

const KEY: &str = "fs.permissions.umask-mode";
const DEFAULT: u32 = 0o022;
/// Files that include each other would otherwise be read for ever.
const DEEPEST_INCLUDE: usize = 8;

/// The folder that holds `core-site.xml` and `hdfs-site.xml`.
pub fn configuration_folder() -> Option<PathBuf> {
    let in_home = || Some(Path::new(&env::var_os("HADOOP_HOME")?).join("etc/hadoop"));
    env::var_os("HADOOP_CONF_DIR")
        .map(PathBuf::from)
        .or_else(in_home)
}

/// The permissions that the cluster's configuration gives a new file.
pub fn new_file_mode() -> Result<u32> {
    let folder = configuration_folder();
    let mut setting = Setting::default();
    for file in ["core-site.xml", "hdfs-site.xml"] {
        folder
            .iter()
            .try_for_each(|folder| setting.read(&folder.join(file), 0))?;
    }
    let parse = |text: String| {
        let unusable = || {
            error!(
                Value,
                "{KEY} is {text:?}; write it as 077, or as u=rwx,g=,o="
            )
        };
        parse(&text).ok_or_else(unusable)
    };
    Ok(0o666 & !setting.value.map_or(Ok(DEFAULT), parse)?)
}

/// The last value that has been read, or the first that was marked as final.
#[derive(Default)]
struct Setting {
    value: Option<String>,
    is_final: bool,
}

impl Setting {
    fn read(&mut self, path: &Path, depth: usize) -> Result<()> {
        if !path.is_file() {
            return Ok(());
        }
        ensure!(depth <= DEEPEST_INCLUDE, Value, "{path:?} includes itself");
        let (text, entities) = (text::read_local(path)?, Bump::new());
        let beside = |name: &str| {
            path.parent()
                .unwrap_or(path)
                .join(name.trim_start_matches("file://"))
        };
        let read_entity = |_: Option<&str>, name: &str| {
            let text = text::read_local(&beside(name)).ok();
            Ok(text.map(|text| &*entities.alloc_str(&text)))
        };
        let options = ParsingOptions {
            allow_dtd: true,
            entity_resolver: Some(&read_entity),
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(&text, options);
        let document = document.map_err(|why| error!(Value, "{path:?} is not XML: {why}"))?;
        for node in document.descendants() {
            match (node.tag_name().name(), node.attribute("href")) {
                ("include", Some(name)) => self.read(&beside(name), depth + 1)?,
                ("property", _) if field(node, "name") == Some(KEY) && !self.is_final => {
                    self.value = field(node, "value").map(Into::into).or(self.value.take());
                    self.is_final = field(node, "final") == Some("true");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Hadoop takes the parts of a property as elements or as attributes.
fn field<'a>(property: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let element = property.children().find(|it| it.has_tag_name(name));
    element
        .and_then(|it| it.text())
        .or(property.attribute(name))
        .map(str::trim)
}

/// Reads a mask in octal, or in the symbolic form, which names the permissions that are allowed.
fn parse(text: &str) -> Option<u32> {
    if let Ok(mask) = u32::from_str_radix(text, 8) {
        return (mask <= 0o777).then_some(mask);
    }
    let bits = |letters: &str, meanings: &[(char, u32)]| {
        let meaning = |letter| meanings.iter().find(|it| it.0 == letter).map(|it| it.1);
        letters
            .chars()
            .try_fold(0, |bits, letter| Some(bits | meaning(letter)?))
    };
    let mut allowed = 0;
    for clause in text.split(',').map(str::trim) {
        let (who, rest) = clause.split_at(clause.find(['=', '+', '-'])?);
        let classes = [('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)];
        let who = bits(if who.is_empty() { "a" } else { who }, &classes)?;
        let what = who & bits(&rest[1..], &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?;
        allowed = match &rest[..1] {
            "=" => allowed & !who | what,
            "+" => allowed | what,
            _ => allowed & !what,
        };
    }
    Some(0o777 & !allowed)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_mask_is_octal_or_symbolic() {
        for (text, mask) in [
            ("077", Some(0o077)),
            ("0027", Some(0o027)),
            ("u=rwx,g=,o=", Some(0o077)),
            ("a+rx,u+w,o-rx", Some(0o027)),
            ("089", None),
            ("${mask}", None),
        ] {
            assert_eq!(parse(text), mask, "{text}");
        }
    }
}
