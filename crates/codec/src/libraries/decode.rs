//! Decodes JPEG, PNG, BMP and WebP: a file's header, and its pixels in the channels that the caller
//! wants.

use std::io::Cursor;

use image::codecs::bmp::BmpDecoder;
use image::{ImageDecoder, ImageError};
use image_webp::{DecodingError, WebPDecoder};
use ndweave_layout::Result;
use png::{BitDepth, ColorType, Transformations};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::jpeg_frame::rare_feature;
use crate::edit::luma;
use crate::{Format, Header, zeros};

type Jpeg<'a> = JpegDecoder<ZCursor<&'a [u8]>>;
type ByteCursor<'a, 'b> = &'a mut Cursor<&'b [u8]>;
type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a decoder, and says how far it had read if it fails.
fn reading<R>(
    format: Format,
    bytes: &[u8],
    read: impl FnOnce(ByteCursor) -> Outcome<R>,
) -> Result<R> {
    let mut input = Cursor::new(bytes);
    read(&mut input).map_err(
        |reason| match (reason.downcast_ref(), reason.downcast_ref()) {
            (Some(ImageError::Unsupported(what)), _) => format.unsupported(what),
            (_, Some(DecodingError::UnsupportedFeature(what))) => format.unsupported(what),
            _ => format.damaged(bytes, input.position(), reason),
        },
    )
}

/// Gives `decode` room for pixels of `stored` channels, and leaves them in `to` in its channels.
fn converting(
    header: &Header,
    stored: usize,
    to: &mut [u8],
    decode: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    if to.len() == header.pixels() * stored {
        return decode(to);
    }
    let mut from = zeros(header.pixels() * stored)?;
    decode(&mut from)?;
    let wanted = to.len() / header.pixels();
    for (from, to) in from.chunks_exact(stored).zip(to.chunks_exact_mut(wanted)) {
        let pixel = rgba(from, u8::MAX);
        match to {
            [to] => *to = luma([pixel[0], pixel[1], pixel[2]]),
            _ => to.iter_mut().zip(pixel).for_each(|(to, it)| *to = it),
        }
    }
    Ok(())
}

fn rgba<T: Copy>(pixel: &[T], opaque: T) -> [T; 4] {
    match *pixel {
        [grey] => [grey, grey, grey, opaque],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, opaque],
        _ => [pixel[0], pixel[1], pixel[2], pixel[3]],
    }
}

fn jpeg_failure(bytes: &[u8], decoder: &mut Jpeg, reason: impl ToString) -> ndweave_layout::Error {
    if let Some(feature) = rare_feature(bytes) {
        return Format::Jpeg.unsupported(feature);
    }
    let at = decoder.inner_reader().position().unwrap_or_default();
    Format::Jpeg.damaged(bytes, at, reason.to_string())
}

fn open_jpeg(bytes: &[u8], colours: ColorSpace) -> Result<Jpeg<'_>> {
    // The limits on size are ours to check.
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(colours);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    match decoder.decode_headers() {
        Ok(()) => Ok(decoder),
        Err(reason) => Err(jpeg_failure(bytes, &mut decoder, reason)),
    }
}

pub fn jpeg_header(bytes: &[u8]) -> Result<Header> {
    let decoder = open_jpeg(bytes, ColorSpace::RGB)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let is_grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    Ok(Header {
        format: Format::Jpeg,
        size: [height, width],
        channels: if is_grey { 1 } else { 3 },
        is_deep: false,
    })
}

pub fn jpeg(header: &Header, bytes: &[u8], to: &mut [u8]) -> Result<()> {
    const END: &[u8] = b"\xff\xd9";
    jpeg_pixels(header, bytes, to).or_else(|error| {
        // Some writers leave out the end marker. Only a progressive image needs it to be known whole.
        let info = open_jpeg(bytes, ColorSpace::RGB)?.info();
        if bytes.ends_with(END) || info.is_none_or(|info| info.sof.is_progressive()) {
            return Err(error);
        }
        jpeg_pixels(header, &[bytes, END].concat(), to).map_err(|_| error)
    })
}

fn jpeg_pixels(header: &Header, bytes: &[u8], to: &mut [u8]) -> Result<()> {
    let decode = |mut decoder: Jpeg, to: &mut [u8]| {
        // Stray bytes among the headers are common and harmless. Missing pixels are neither.
        decoder.set_options(decoder.options().set_strict_mode(true));
        let outcome = decoder.decode_into(to);
        outcome.map_err(|reason| jpeg_failure(bytes, &mut decoder, reason))
    };
    let decoder = open_jpeg(bytes, ColorSpace::RGB)?;
    let as_grey = |to: &mut [u8]| decode(open_jpeg(bytes, ColorSpace::Luma)?, to);
    match decoder
        .input_colorspace()
        .filter(|_| to.len() == header.pixels())
    {
        Some(ColorSpace::Luma) => as_grey(to),
        // The decoder's short cut, which skips the colour, fails if that is subsampled only
        // downwards, as in 4:4:0. The grey is then the first of all three channels.
        Some(ColorSpace::YCbCr) => as_grey(to).or_else(|_| {
            let mut whole = zeros(header.pixels() * 3)?;
            decode(open_jpeg(bytes, ColorSpace::YCbCr)?, &mut whole)?;
            to.iter_mut()
                .zip(whole.iter().step_by(3))
                .for_each(|(to, grey)| *to = *grey);
            Ok(())
        }),
        _ => converting(header, 3, to, |to| decode(decoder, to)),
    }
}

fn open_png<'a, 'b>(
    input: ByteCursor<'a, 'b>,
    transformations: Transformations,
) -> Outcome<png::Reader<ByteCursor<'a, 'b>>> {
    let mut decoder = png::Decoder::new(input);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(transformations);
    Ok(decoder.read_info()?)
}

pub fn png_header(bytes: &[u8]) -> Result<Header> {
    let mut header = reading(Format::Png, bytes, |input| {
        let mut decoder = png::Decoder::new(input);
        let info = decoder.read_header_info()?;
        Ok(Header {
            format: Format::Png,
            size: [info.height as usize, info.width as usize],
            channels: info.color_type.samples(),
            is_deep: info.bit_depth == BitDepth::Sixteen,
        })
    })?;
    // Reading on would allocate rows.
    crate::check_size(header.size)?;
    header.channels = reading(Format::Png, bytes, |input| {
        let reader = open_png(input, Transformations::EXPAND)?;
        Ok(
            match (reader.info().color_type, reader.output_color_type().0) {
                (ColorType::Grayscale, _) => 1,
                (_, ColorType::Rgb) => 3,
                _ => 4,
            },
        )
    })?;
    Ok(header)
}

/// How many channels the decoder gives, which for grey with alpha is two.
fn png_channels(bytes: &[u8]) -> Result<usize> {
    reading(Format::Png, bytes, |input| {
        let reader = open_png(input, Transformations::EXPAND)?;
        Ok(reader.output_color_type().0.samples())
    })
}

fn png_frame(bytes: &[u8], transformations: Transformations, to: &mut [u8]) -> Result<()> {
    reading(Format::Png, bytes, |input| {
        open_png(input, transformations)?.next_frame(to)?;
        Ok(())
    })
}

pub fn png(header: &Header, bytes: &[u8], to: &mut [u8]) -> Result<()> {
    converting(header, png_channels(bytes)?, to, |to| {
        png_frame(bytes, Transformations::normalize_to_color8(), to)
    })
}

pub fn deep_png(header: &Header, bytes: &[u8], to: &mut [u16]) -> Result<()> {
    let stored = png_channels(bytes)?;
    let mut from = zeros(header.pixels() * stored * 2)?;
    png_frame(bytes, Transformations::EXPAND, &mut from)?;
    let from = from.as_chunks::<2>().0.chunks_exact(stored);
    for (from, to) in from.zip(to.chunks_exact_mut(header.channels)) {
        for (to, sample) in to.iter_mut().zip(rgba(from, [u8::MAX; 2])) {
            *to = u16::from_be_bytes(sample);
        }
    }
    Ok(())
}

pub fn bmp_header(bytes: &[u8]) -> Result<Header> {
    reading(Format::Bmp, bytes, |input| {
        let decoder = BmpDecoder::new(input)?;
        let (width, height) = decoder.dimensions();
        Ok(Header {
            format: Format::Bmp,
            size: [height as usize, width as usize],
            channels: decoder.color_type().channel_count().into(),
            is_deep: false,
        })
    })
}

pub fn bmp(header: &Header, bytes: &[u8], to: &mut [u8]) -> Result<()> {
    converting(header, header.channels, to, |to| {
        // Runs may skip pixels.
        to.fill(0);
        reading(Format::Bmp, bytes, |input| {
            Ok(BmpDecoder::new(input)?.read_image(to)?)
        })
    })
}

pub fn webp_header(bytes: &[u8]) -> Result<Header> {
    reading(Format::WebP, bytes, |input| {
        let decoder = WebPDecoder::new(input)?;
        let (width, height) = decoder.dimensions();
        Ok(Header {
            format: Format::WebP,
            size: [height as usize, width as usize],
            channels: if decoder.has_alpha() { 4 } else { 3 },
            is_deep: false,
        })
    })
}

pub fn webp(header: &Header, bytes: &[u8], to: &mut [u8]) -> Result<()> {
    converting(header, header.channels, to, |to| {
        reading(Format::WebP, bytes, |input| {
            Ok(WebPDecoder::new(input)?.read_image(to)?)
        })
    })
}
