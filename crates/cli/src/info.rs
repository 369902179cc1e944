//! `ndweave info`, which prints the version, the devices, the SIMD level and the number of threads.

use std::io::Write;

use ndweave_array::{num_gpus, runtime};
use ndweave_layout::{Device, Result};

use crate::text;

pub fn run(out: &mut dyn Write) -> Result<()> {
    let gpus = (0..num_gpus()).map(|id| Device::Gpu(id as _));
    let devices = std::iter::once(Device::default()).chain(gpus);
    let devices: Vec<_> = devices.map(|device| device.to_string()).collect();
    let rows = [
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("devices", devices.join(", ")),
        ("SIMD level", runtime::simd_level().into()),
        ("threads", runtime::settings().threads.to_string()),
    ];
    let rows = rows.map(|(name, value)| vec![name.into(), value]);
    Ok(text::table(out, &rows, 2)?)
}
