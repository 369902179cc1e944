//! Turns the bytes of a text file into a string. Every text format that ndweave reads starts here:
//! RecordIO indexes, labels, JSON, and the configuration files of S3 and HDFS.
//!
//! Text is UTF-8, unless a byte order mark says that it is UTF-16. Nothing is guessed.

use std::borrow::Cow;

use ndweave_layout::{Result, error};

/// The text in `bytes`, without byte order marks. The error for anything else names the line.
///
/// ```
/// # use ndweave_io::text::decode;
/// assert_eq!(decode(b"\xef\xbb\xbfcat")?, "cat");
/// assert_eq!(decode(b"\xff\xfec\0a\0t\0")?, "cat");
/// assert!(decode(b"cat\ncaf\xe9").unwrap_err().message().starts_with("line 2 "));
/// # Ok::<(), ndweave_layout::Error>(())
/// ```
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, is_malformed) = decode_lossily(bytes);
    // NUL is valid UTF-8, but in a text file it means UTF-16 without a mark, UTF-32 or binary data.
    let is_bad = |it| it == '\0' || is_malformed && it == char::REPLACEMENT_CHARACTER;
    if text.contains(is_bad) {
        let line = lines(&text).take_while(|it| !it.contains(is_bad)).count() + 1;
        return Err(error!(
            Format,
            "line {line} is not text in UTF-8; save the file as UTF-8"
        ));
    }
    // Files that were joined, as by `cat`, have a mark at the start of each part.
    let lines = text.split_inclusive(['\n', '\r']);
    Ok(lines.map(|it| it.trim_start_matches('\u{feff}')).collect())
}

/// As [`decode`], for a sample that may be binary or end inside a character. Malformed bytes become
/// U+FFFD, and the flag says whether there were any.
pub(crate) fn decode_lossily(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (text, is_malformed)
}

/// The text of a local file. Errors name the file.
#[cfg(feature = "remote")]
pub(crate) fn read_local(path: &std::path::Path) -> Result<String> {
    let read = || decode(&std::fs::read(path)?);
    read().map_err(|why| {
        let message = format!("{}: {}", path.display(), why.message());
        ndweave_layout::Error::new(why.kind(), message)
    })
}

/// The lines of a text, whether they end in LF, CRLF or CR alone.
///
/// ```
/// # use ndweave_io::text::lines;
/// assert_eq!(Vec::from_iter(lines("a\r\n\rb\n")), ["a", "", "b"]);
/// ```
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}
