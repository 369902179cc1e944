//! The dialect of INI in which AWS's shared files are written.
//!
//! It is that of Python's `configparser`: a line that is indented deeper than the last key goes on
//! with that key's value. The INI crates either flatten such lines or take any indentation for one.

use std::collections::BTreeMap;

use crate::text;

/// Values by their keys, which are in lower case.
pub type Section = BTreeMap<String, String>;

/// The number of a line, and what is wrong with it. The line itself could hold a secret.
pub type SyntaxError = (usize, &'static str);

/// The sections of a file, by their headings. Each inherits what `[DEFAULT]` sets.
pub fn parse(text: &str) -> Result<BTreeMap<String, Section>, SyntaxError> {
    let mut sections = BTreeMap::<String, Section>::new();
    let (mut heading, mut last_key) = (None, None::<(String, usize)>);
    for (line, number) in text::lines(text).zip(1..) {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let section = heading.and_then(|heading| sections.get_mut(heading));
        if let Some((key, _)) = last_key.as_ref().filter(|(_, depth)| indent > *depth) {
            let value = section.and_then(|section| section.get_mut(key));
            value
                .into_iter()
                .for_each(|value| value.extend(["\n", content]));
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|it| it.rsplit_once(']'))
        {
            if sections.insert(name.into(), Section::new()).is_some() {
                return Err((number, "repeats a section"));
            }
            (heading, last_key) = (Some(name), None);
        } else {
            let section = section.ok_or((number, "comes before any [section]"))?;
            let pair = content.split_once(['=', ':']);
            let (key, value) = pair.ok_or((number, "is not of the form `key = value`"))?;
            let key = key.trim_end().to_lowercase();
            if section.insert(key.clone(), value.trim().into()).is_some() {
                return Err((number, "repeats a key"));
            }
            last_key = Some((key, indent));
        }
    }
    for (key, value) in sections.remove("DEFAULT").unwrap_or_default() {
        for section in sections.values_mut() {
            section.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
    Ok(sections)
}

/// The value of `key` in the block that is indented under `block`.
pub fn nested<'a>(section: &'a Section, block: &str, key: &str) -> Option<&'a str> {
    let lines = section.get(block)?.strip_prefix('\n')?.lines();
    let mut pairs = lines.filter_map(|line| line.split_once('='));
    pairs
        .rfind(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}
