//! Image files, from memory or from any store.

use std::path::Path;

use ndweave_array::Array;
use ndweave_array::image::{self, Colour, Format};
use ndweave_layout::{DType, Error, Result, Tuple, ensure, error};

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

/// What [`decode_planes`] does to an image after decoding it.
pub struct PlaneOptions<'a> {
    /// The part to keep, as (x0, y0, x1, y1). All zeros keep the whole image.
    pub clip: [i64; 4],
    /// What to subtract: a value for each channel, or an array that broadcasts to the result.
    pub mean: Option<&'a Array>,
    /// Where to write the result: an array of its shape, or a batch of such arrays.
    pub out: Option<&'a Array>,
    /// The position in `out`, if that is a batch.
    pub index: i64,
}

/// MXNet's `nd.imdecode`: decodes a file to floats of (channels, height, width), clips it and
/// subtracts a mean. It returns the result unless it has written that to `out`.
///
/// ```
/// # use ndweave_array::{*, image::{Colour, encode_png}}; use ndweave_io::image::*;
/// # let file = encode_png(&Array::full(&[2, 3, 1], 7, DType::U8)?, 1)?;
/// let options = PlaneOptions { clip: [1, 0, 3, 1], mean: None, out: None, index: 0 };
/// assert_eq!(decode_planes(&file, Colour::Rgb, &options)?.unwrap().shape(), [3, 1, 2]);
/// # Ok::<(), Error>(())
/// ```
pub fn decode_planes(file: &[u8], colour: Colour, options: &PlaneOptions) -> Result<Option<Array>> {
    let attempt = || {
        let PlaneOptions { mean, out, .. } = *options;
        let planes = clipped(decode(file, colour)?, options.clip)?.permute(&[2, 0, 1])?;
        let target = out.map(|out| slot(out, options.index, planes.shape()));
        let target = target.transpose()?;
        let dtype = out.map_or(DType::F32, Array::dtype);
        let planes = planes.astype(match dtype {
            DType::F64 => DType::F64,
            _ => DType::F32,
        })?;
        if let Some(mean) = mean {
            ensure!(
                dtype.is_float(),
                Value,
                "with `mean`, `out` must hold floats, not {dtype}"
            );
            planes.sub_assign(&aligned(mean, &planes)?)?;
        }
        match target {
            Some(target) => target.assign(&planes).map(|()| None),
            None => Ok(Some(planes)),
        }
    };
    attempt().map_err(|error: Error| error.named("imdecode"))
}

fn clipped(image: Array, clip @ [x0, y0, x1, y1]: [i64; 4]) -> Result<Array> {
    if clip == [0; 4] {
        return Ok(image);
    }
    let [height, width] = [0, 1].map(|axis| image.shape()[axis] as i64);
    ensure!(
        0 <= x0 && x0 < x1 && x1 <= width && 0 <= y0 && y0 < y1 && y1 <= height,
        Value,
        "`clip_rect` ({x0}, {y0}, {x1}, {y1}) is empty, or leaves an image {width} wide and \
         {height} high"
    );
    image.slice(y0..y1)?.slice_axis(1, x0..x1)
}

/// The part of `out` that takes an image of this shape.
fn slot(out: &Array, index: i64, shape: &[usize]) -> Result<Array> {
    let is_batch = out.ndim() == 4;
    ensure!(
        out.shape()[usize::from(is_batch)..] == *shape,
        Value,
        "the image has the shape {}, but `out` has {}, which is neither that nor a batch of it",
        Tuple(shape),
        Tuple(out.shape())
    );
    let slots = if is_batch { out.shape()[0] } else { 1 };
    ensure!(
        (0..slots as i64).contains(&index),
        Index,
        "`index` is {index}, but `out` has room for {slots}"
    );
    match is_batch {
        true => out.at(index),
        false => Ok(out.clone()),
    }
}

/// The mean in a shape that broadcasts to the planes, and on their device.
fn aligned(mean: &Array, planes: &Array) -> Result<Array> {
    let values = match mean.ndim() {
        1 => mean.reshape(&[mean.size(), 1, 1])?,
        _ => mean.clone(),
    };
    let mut pairs = values.shape().iter().rev().zip(planes.shape().iter().rev());
    ensure!(
        values.ndim() <= 3 && pairs.all(|(&given, &needed)| given == 1 || given == needed),
        Value,
        "`mean` has the shape {}; give one number for each channel, or a shape that broadcasts to {}",
        Tuple(mean.shape()),
        Tuple(planes.shape())
    );
    match values.device() == planes.device() {
        true => Ok(values),
        false => values.to_device(planes.device()),
    }
}

fn decode_labelled(file: &[u8], colour: Colour, label: &str) -> Result<Array> {
    let prefix = locate(error!(Format, ""), label).message().to_owned();
    let decoded = detect(file).and_then(|format| image::decode(format, file, colour, prefix));
    decoded.map_err(|error| locate(error, label))
}

/// The format of an image file. The error for any other file says what that is.
pub fn detect(file: &[u8]) -> Result<Format> {
    Format::detect(file).ok_or_else(|| foreign_to("a JPEG, PNG, BMP or WebP image", file))
}
