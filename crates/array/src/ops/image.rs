//! Images as arrays of the shape (height, width, channels). The work runs as tasks on the engine.

use std::sync::{Mutex, PoisonError};

pub use ndweave_codec::{Edit, Format, Header, Interpolation, Orientation, Towards, check_size};
use ndweave_codec::{Picture, Resizer, Sample, Samples};
use ndweave_layout::{DType, Device, Element, Error, Result, Shape, Tuple, ensure, error};

use crate::array::operator;
use crate::{Array, Task, tape, with_device};

/// A thread is given about this many samples of a resized image at a time.
const BAND: usize = 256 << 10;

/// The channels that an image is decoded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Colour {
    /// One `uint8` channel.
    Grey,
    /// Red, green and blue, as `uint8`. Alpha is dropped.
    Rgb,
    /// The same in OpenCV's order.
    Bgr,
    /// Grey, RGB or RGBA as in the file, and `uint16` if that has 16 bits a sample.
    Stored,
}

/// Checks the header of a file in `format`, and queues the decoding of its pixels. `label` is put
/// before the message if that fails.
pub fn decode(format: Format, bytes: &[u8], colour: Colour, label: String) -> Result<Array> {
    let header = format.header(bytes)?;
    let (channels, dtype) = match colour {
        Colour::Grey => (1, DType::U8),
        Colour::Rgb | Colour::Bgr => (3, DType::U8),
        Colour::Stored if header.is_deep => (header.channels, DType::U16),
        Colour::Stored => (header.channels, DType::U8),
    };
    // As an array, the file counts towards the memory that the queue may hold.
    let file = with_device(Device::default(), || {
        Array::from_slice(bytes, &[bytes.len()])
    })?;
    let image = file.new_result(&[header.size[0], header.size[1], channels], dtype)?;
    let task = Task::new("imdecode").read(&file).write(&image);
    task.push(move |inputs, mut outputs| {
        let file = inputs.get(0)?;
        let outcome = match dtype {
            DType::U16 => header.decode_deep(file, outputs.get(0)?),
            _ => header.decode(file, outputs.get(0)?),
        };
        outcome.map_err(|error| error!(Format, "{label}{}", error.message()))?;
        if colour == Colour::Bgr {
            let pixels = outputs.get::<u8>(0)?.as_chunks_mut::<3>().0;
            pixels.iter_mut().for_each(|pixel| pixel.swap(0, 2));
        }
        Ok(())
    })?;
    Ok(image)
}

/// One file of a batch for [`decode_batch`].
pub struct Encoded {
    /// What an error calls the file.
    pub name: String,
    /// The file's contents.
    pub file: Vec<u8>,
    /// What its header says.
    pub header: Header,
    /// What to do to its pixels, in order.
    pub edits: Vec<Edit>,
}

/// Queues the decoding and editing of files, whose edits must leave each in the `shape` (channels,
/// height, width). The result is `uint8` of (files, channels, height, width), in main memory.
pub fn decode_batch(files: Vec<Encoded>, shape: [usize; 3]) -> Result<Array> {
    let [channels, size @ ..] = shape;
    check_size(size)?;
    ensure!(channels > 0, Value, "a picture must have a channel");
    let batch = with_device(Device::default(), || {
        Array::empty(&[files.len(), channels, size[0], size[1]], DType::U8)
    })?;
    // A failed batch has no old values that anyone could want back.
    let task = Task::new("imdecode").write(&batch).without_backups();
    task.push_splitting(move |_, mut outputs, engine| {
        let slots = outputs.get::<u8>(0)?.chunks_mut(shape.iter().product());
        let slots: Vec<_> = slots.map(|slot| Mutex::new((slot, Ok(())))).collect();
        let fill = |it: &Encoded, slot: &mut [u8]| {
            let mut picture = Picture::decode(&it.header, &it.file, channels)?;
            picture.edit(&it.edits)?;
            picture.write_planes(size, slot)
        };
        engine.split(slots.len(), false, &|at| {
            let (slot, outcome) = &mut *slots[at].lock().unwrap_or_else(PoisonError::into_inner);
            *outcome = fill(&files[at], slot);
        });
        slots.into_iter().zip(&files).try_for_each(|(slot, it)| {
            let (_, outcome) = slot.into_inner().unwrap_or_else(PoisonError::into_inner);
            outcome.map_err(|why| Error::new(why.kind(), format!("{}: {}", it.name, why.message())))
        })
    })?;
    Ok(batch)
}

/// Turns and mirrors a decoded image as the EXIF data of its file asks.
///
/// ```
/// # use ndweave_array::{*, image::*};
/// let image = Array::zeros(&[2, 5, 3], DType::U8)?;
/// # let file = encode_png(&image, 1)?;
/// assert_eq!(upright(&image, &file)?.shape(), [2, 5, 3]); // this file has no EXIF data
/// # Ok::<(), Error>(())
/// ```
pub fn upright(image: &Array, file: &[u8]) -> Result<Array> {
    operator("upright", &[image], || {
        image_shape(image)?;
        let (orientation, mut view) = (Orientation::of(file)?, image.clone());
        if orientation.transposes {
            view = view.swap_axes(0, 1)?;
        }
        for (axis, flips) in [(0, orientation.flips_rows), (1, orientation.flips_columns)] {
            if flips {
                view = view.flip(&[axis])?;
            }
        }
        contiguous(view)
    })
}

fn image_shape(image: &Array) -> Result<[usize; 3]> {
    image.shape().try_into().map_err(|_| {
        let shape = Tuple(image.shape());
        error!(
            Shape,
            "an image has the shape (height, width, channels), not {shape}"
        )
    })
}

fn contiguous(array: Array) -> Result<Array> {
    if array.is_contiguous() {
        Ok(array)
    } else {
        array.copy()
    }
}

/// Waits for a `uint8` image, and returns a JPEG file of a `quality` from 1 to 100.
pub fn encode_jpeg(image: &Array, quality: u8) -> Result<Vec<u8>> {
    ndweave_codec::encode_jpeg(&image.to_vec()?, image_shape(image)?, quality)
}

/// Waits for a `uint8` or `uint16` image, and returns a PNG file compressed at a `level` up to 9.
pub fn encode_png(image: &Array, level: u8) -> Result<Vec<u8>> {
    let shape = image_shape(image)?;
    match image.dtype() {
        DType::U16 => ndweave_codec::encode_png(Samples::Deep(&image.to_vec()?), shape, level),
        _ => ndweave_codec::encode_png(Samples::Bytes(&image.to_vec()?), shape, level),
    }
}

/// Images of the shape (..., height, width, channels) in another size and the same dtype.
/// Integers are rounded, and saturate.
///
/// ```
/// # use ndweave_array::{*, image::*};
/// let ramp = Array::from_slice(&[0u8, 100], &[1, 2, 1])?;
/// let wide = resize(&ramp, 1, 4, Interpolation::Bilinear)?;
/// assert_eq!(wide.to_vec::<u8>()?, [0, 25, 75, 100]);
/// # Ok::<(), Error>(())
/// ```
pub fn resize(
    images: &Array,
    height: usize,
    width: usize,
    interpolation: Interpolation,
) -> Result<Array> {
    operator("resize", &[images], || {
        ensure!(
            images.ndim() >= 3,
            Shape,
            "images have the shape (..., height, width, channels), not {}",
            Tuple(images.shape())
        );
        check_size(size_of_each(images))?;
        check_size([height, width])?;
        let dtype = images.dtype();
        let working = match dtype {
            DType::U8 | DType::F32 => dtype,
            _ if dtype.size() <= 2 => DType::F32,
            _ => DType::F64,
        };
        let resized = apply(
            &images.in_dtype(working)?,
            [height, width],
            interpolation,
            false,
        )?;
        match dtype.is_float() || dtype == working {
            true => resized.into_dtype(dtype),
            false => saturate(&resized.round()?, dtype),
        }
    })
}

/// Floats in an integer dtype, truncated and held to its range.
pub fn saturate(values: &Array, dtype: DType) -> Result<Array> {
    let (low, high) = dtype.exact_integers();
    // The largest integers of a wide dtype round up as floats, to just beyond its range.
    let highest = |high: i128| match values.dtype() {
        DType::F32 if high as f32 as i128 > high => f64::from((high as f32).next_down()),
        _ if high as f64 as i128 > high => (high as f64).next_down(),
        _ => high as f64,
    };
    values.clip(low as f64, highest(high))?.into_dtype(dtype)
}

fn size_of_each(images: &Array) -> [usize; 2] {
    [3, 2].map(|back| images.shape()[images.ndim() - back])
}

/// Resizing or its adjoint, each of which is the other's gradient.
fn apply(images: &Array, size: [usize; 2], how: Interpolation, adjoint: bool) -> Result<Array> {
    let old = size_of_each(images);
    let forward = || {
        let mut shape = Shape::from_slice(images.shape());
        shape[images.ndim() - 3..][..2].copy_from_slice(&size);
        let result = images.new_result(&shape, images.dtype())?;
        let push = match images.dtype() {
            DType::U8 => push_resize::<u8>,
            DType::F32 => push_resize::<f32>,
            _ => push_resize::<f64>,
        };
        if result.size() > 0 {
            push(&contiguous(images.clone())?, &result, how, adjoint)?;
        }
        Ok(result)
    };
    tape::record("resize", &[images], forward, |entry, _| {
        entry.gradient(0, [], move |output_grad, []| {
            let output_grad =
                output_grad.in_dtype(crate::ops::reduce::working_dtype(output_grad.dtype()))?;
            apply(&output_grad, old, how, !adjoint)
        });
    })
}

fn push_resize<T: Element + Sample>(
    images: &Array,
    result: &Array,
    how: Interpolation,
    adjoint: bool,
) -> Result<()> {
    let (old, new) = (size_of_each(images), size_of_each(result));
    let channels = images.shape()[images.ndim() - 1];
    let task = Task::new("resize").read(images).write(result);
    task.push_splitting(move |inputs, mut outputs, engine| {
        let resizer = match adjoint {
            true => Resizer::adjoint(new, old, how),
            false => Resizer::new(old, new, how),
        };
        let (row, band_rows) = (new[1] * channels, BAND.div_ceil(new[1] * channels));
        let images = inputs.get::<T>(0)?.chunks(old[0] * old[1] * channels);
        let results = outputs.get::<T>(0)?.chunks_mut(new[0] * row);
        let bands: Vec<_> = (images.zip(results))
            .flat_map(|(image, result)| {
                let bands = result.chunks_mut(band_rows * row).enumerate();
                bands.map(move |(at, band)| (image, at * band_rows, Mutex::new((band, Ok(())))))
            })
            .collect();
        engine.split(bands.len(), false, &|at| {
            let (image, first, band) = &bands[at];
            let (band, outcome) = &mut *band.lock().unwrap_or_else(PoisonError::into_inner);
            *outcome = T::resize(&resizer, image, channels, *first, band);
        });
        (bands.into_iter())
            .try_for_each(|(.., band)| band.into_inner().unwrap_or_else(PoisonError::into_inner).1)
    })
}
