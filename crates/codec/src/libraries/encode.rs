//! Encodes pixels as JPEG or PNG.

use jpeg_encoder::SamplingFactor;
use ndweave_layout::{Result, ensure, error};
use png::{BitDepth, ColorType, DeflateCompression};

use crate::{Samples, check_size};

fn check_shape([height, width, channels]: [usize; 3]) -> Result<()> {
    ensure!(
        matches!(channels, 1 | 3 | 4),
        Shape,
        "an image has 1, 3 or 4 channels on its last axis, not {channels}"
    );
    check_size([height, width])
}

/// A baseline JPEG of grey, RGB or RGBA pixels, with colour at half the resolution and no alpha.
pub fn encode_jpeg(samples: &[u8], shape: [usize; 3], quality: u8) -> Result<Vec<u8>> {
    check_shape(shape)?;
    let [height, width, channels] = shape;
    let (Ok(rows), Ok(columns)) = (u16::try_from(height), u16::try_from(width)) else {
        return Err(error!(
            Value,
            "a JPEG has at most 65535 pixels a side, not {width} by {height}; use PNG"
        ));
    };
    let colours = match channels {
        1 => jpeg_encoder::ColorType::Luma,
        3 => jpeg_encoder::ColorType::Rgb,
        _ => jpeg_encoder::ColorType::Rgba,
    };
    let mut bytes = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, quality.clamp(1, 100));
    encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
    encoder.set_chroma_subsampling_method(jpeg_encoder::ChromaSubsamplingMethod::Average);
    let outcome = encoder.encode(samples, columns, rows, colours);
    outcome.map_err(|reason| error!(Value, "cannot encode a JPEG: {reason}"))?;
    Ok(bytes)
}

/// A PNG of grey, RGB or RGBA pixels. `level` is zlib's, from 0 to 9.
pub fn encode_png(samples: Samples<'_>, shape: [usize; 3], level: u8) -> Result<Vec<u8>> {
    check_shape(shape)?;
    let (mut bytes, mut swapped) = (Vec::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut bytes, shape[1] as u32, shape[0] as u32);
    encoder.set_color(match shape[2] {
        1 => ColorType::Grayscale,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    encoder.set_deflate_compression(match level {
        0 => DeflateCompression::NoCompression,
        _ => DeflateCompression::Level(level.min(9)),
    });
    let samples = match samples {
        Samples::Bytes(samples) => samples,
        Samples::Deep(samples) => {
            encoder.set_depth(BitDepth::Sixteen);
            swapped.extend(samples.iter().flat_map(|sample| sample.to_be_bytes()));
            &swapped
        }
    };
    let outcome = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(samples)?;
        writer.finish()
    });
    outcome.map_err(|reason| error!(Value, "cannot encode a PNG: {reason}"))?;
    Ok(bytes)
}
