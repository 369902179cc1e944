//! A call that needs a feature names it exactly when it is off. Run with the default features, and
//! with `--no-default-features`.

use ndweave::image::{self, Colour, Interpolation};
use ndweave::{Array, DType, Result};

const PNG: &[u8] = include_bytes!("ramp.png");

#[track_caller]
fn assert_names<T>(feature: &str, is_on: bool, outcome: Result<T>) {
    let message = outcome.err().map(|it| it.to_string()).unwrap_or_default();
    let is_named = message.contains(&format!("built without its `{feature}` feature"));
    assert_eq!(is_named, !is_on, "{message}");
}

#[test]
fn gpus() -> Result<()> {
    let moved = Array::ones(&[2], DType::F32)?.to_device(ndweave::Device::Gpu(0));
    assert_names("cuda", cfg!(feature = "cuda"), moved);
    Ok(())
}

#[test]
fn image_files() -> Result<()> {
    let is_on = cfg!(feature = "images");
    let ramp = Array::from_slice(&[0u8, 100], &[1, 2, 1])?;
    assert_names("images", is_on, image::upright(&ramp, PNG));
    let decoded = image::decode(PNG, Colour::Grey);
    match is_on {
        true => assert_eq!(decoded?.to_vec::<u8>()?, [0, 100]),
        false => assert_names("images", is_on, decoded),
    }
    let wide = image::resize(&ramp, 1, 4, Interpolation::Bilinear)?;
    assert_eq!(wide.to_vec::<u8>()?, [0, 25, 75, 100]);
    Ok(())
}

// With the feature, these calls would go to the network.
#[cfg(not(feature = "remote"))]
#[test]
fn remote_stores() -> Result<()> {
    for url in ["s3://bucket/a.params", "hdfs://127.0.0.1:9/a.params"] {
        let ones = Array::ones(&[2], DType::F32)?;
        assert_names("remote", false, ndweave::save(url, [ones]));
        assert_names("remote", false, ndweave::load(url));
    }
    Ok(())
}
