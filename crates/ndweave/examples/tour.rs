//! A tour of ndweave: `cargo run --release -p ndweave --example tour`.

use std::time::Instant;

use ndweave::{Array, DType, Device, Result, idx, mxnet, with_device};

fn creation() -> Result<()> {
    let a = Array::from_slice(&[4f32, 5., 6., 7., 8., 9.], &[2, 3])?;
    assert_eq!(
        (a.shape(), a.size(), a.dtype()),
        (&[2, 3][..], 6, DType::F32)
    );
    assert_eq!(Array::full(&[2], 9, DType::I32)?.to_vec::<i32>()?, [9, 9]);
    assert_eq!(
        Array::arange(0, 3, 1, DType::U8)?
            .repeat(2, 0)?
            .to_vec::<u8>()?,
        [0, 0, 1, 1, 2, 2]
    );
    println!("{a:?}\n{a}");
    Ok(())
}

fn arithmetic() -> Result<()> {
    let a = Array::arange(0, 6, 1, DType::F32)?.reshape(&[2, 3])?;
    assert_eq!(
        a.maximum(4 - &a)?.to_vec::<f32>()?,
        [4., 3., 2., 3., 4., 5.]
    );
    assert_eq!(
        a.matmul(&a.transpose())?.to_vec::<f32>()?,
        [5., 14., 14., 50.]
    );
    assert_eq!(a.sum(1)?.to_vec::<f32>()?, [3., 12.]);
    assert_eq!((&a * &a + 1).mean(..)?.item::<f32>()?, 61. / 6.);
    assert_eq!(Array::concatenate(&[&a, &(&a * 2)], 1)?.shape(), [2, 6]);
    assert_eq!(a.index(&idx![.., 1])?.to_vec::<f32>()?, [1., 4.]);

    // MXNet's operators are there by name, with MXNet's results.
    assert_eq!(mxnet::invoke("sum", &[&a], &[])?[0].shape(), [1]);
    Ok(())
}

fn views_and_copies() -> Result<()> {
    let mut a = Array::zeros(&[3, 2], DType::F32)?;
    let (row, flat, snapshot, later) = (a.at(1)?, a.reshape(&[6])?, a.copy()?, &a + 1);
    a += 5;
    row.fill(7)?;
    assert_eq!(flat.to_vec::<f32>()?, [5., 5., 7., 7., 5., 5.]);
    assert_eq!(snapshot.to_vec::<f32>()?, [0.; 6]);
    assert_eq!(later.to_vec::<f32>()?, [1.; 6]); // issued before the writes, so it does not see them
    Ok(())
}

fn devices() -> Result<()> {
    let device = if ndweave::num_gpus() > 0 {
        Device::Gpu(0)
    } else {
        Device::Cpu(1)
    };
    let inside = with_device(device, || Array::ones(&[8, 8], DType::F32))?;
    let outside = Array::ones(&[8, 8], DType::F32)?;
    assert_eq!(
        (inside.device(), outside.device()),
        (device, Device::Cpu(0))
    );
    assert_eq!(
        (inside + outside.to_device(device)?)
            .sum(..)?
            .item::<f32>()?,
        128.
    );
    Ok(())
}

fn saving() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("arrays.params");
    ndweave::save(
        &path,
        [
            ("weight", Array::eye(2, 2, 0, DType::F32)?),
            ("count", Array::ones(&[4], DType::I64)?),
        ],
    )?;
    assert_eq!(
        ndweave::load(&path)?.get("count").map(Array::dtype),
        Some(DType::I64)
    );
    Ok(())
}

fn laziness() -> Result<()> {
    let a = Array::ones(&[1000, 1000], DType::F32)?;
    let start = Instant::now();
    let products = (0..50).map(|_| a.matmul(&a)).collect::<Result<Vec<_>>>()?;
    let issued = start.elapsed();
    ndweave::waitall()?;
    println!(
        "50 products issued in {issued:.1?}, finished in {:.0?}",
        start.elapsed()
    );
    assert_eq!(products[49].min(..)?.item::<f32>()?, 1000.);
    Ok(())
}

fn main() -> Result<()> {
    creation()?;
    arithmetic()?;
    views_and_copies()?;
    devices()?;
    saving()?;
    laziness()
}
