//! Image files, from memory or from any store.

use std::path::Path;

use ndweave_array::Array;
use ndweave_array::image::{self, Colour, Format};
use ndweave_layout::{Error, Result, error};

use crate::format::foreign_to;
use crate::store::{Location, locate};

/// Decodes a JPEG, PNG, BMP or WebP file to the shape (height, width, channels), in main memory.
///
/// The header is checked at once: an image may have 2<sup>28</sup> pixels, and 2<sup>20</sup> a
/// side. The pixels are decoded on the engine, so damage among them is the error of the first read.
///
/// ```
/// # use ndweave_array::{*, image::{Colour, encode_png}}; use ndweave_io::image::*;
/// # let file = encode_png(&Array::full(&[1, 2, 1], 7, DType::U8)?, 1)?;
/// let image = decode(&file, Colour::Rgb)?;
/// assert_eq!((image.shape(), image.to_vec::<u8>()?), (&[1, 2, 3][..], vec![7; 6]));
/// # Ok::<(), Error>(())
/// ```
pub fn decode(file: &[u8], colour: Colour) -> Result<Array> {
    decode_labelled(file, colour, "").map_err(|error| error.named("imdecode"))
}

/// [`decode`], from a path or a `file://`, `s3://` or `hdfs://` URL.
///
/// ```
/// # use ndweave_array::{*, image::{Colour, encode_jpeg}}; use ndweave_io::image::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("cat.jpg");
/// # std::fs::write(&path, encode_jpeg(&Array::ones(&[4, 6, 3], DType::U8)?, 90)?)?;
/// assert_eq!(read(&path, Colour::Grey)?.shape(), [4, 6, 1]);
/// # Ok::<(), Error>(())
/// ```
pub fn read(path: impl AsRef<Path>, colour: Colour) -> Result<Array> {
    read_oriented(path.as_ref(), colour, false)
}

/// [`read`], and then [`image::upright`] if that is asked for.
pub fn read_oriented(path: &Path, colour: Colour, sets_upright: bool) -> Result<Array> {
    let attempt = || {
        let mut reader = Location::parse(path)?.open()?.into_reader()?;
        let (label, mut file) = (reader.label().to_owned(), Vec::new());
        // A large file of another kind is refused before it is fetched.
        reader.append(reader.left().min(512), &mut file)?;
        detect(&file).map_err(|error| locate(error, &label))?;
        reader.append(reader.left(), &mut file)?;
        let decoded = decode_labelled(&file, colour, &label)?;
        match sets_upright {
            true => image::upright(&decoded, &file),
            false => Ok(decoded),
        }
    };
    attempt().map_err(|error: Error| error.named("imread"))
}

fn decode_labelled(file: &[u8], colour: Colour, label: &str) -> Result<Array> {
    let prefix = locate(error!(Format, ""), label).message().to_owned();
    let decoded = detect(file).and_then(|format| image::decode(format, file, colour, prefix));
    decoded.map_err(|error| locate(error, label))
}

fn detect(file: &[u8]) -> Result<Format> {
    Format::detect(file).ok_or_else(|| foreign_to("a JPEG, PNG, BMP or WebP image", file))
}
