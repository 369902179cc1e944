//! Conversions from and to the `ndarray` crate.
#![cfg(feature = "ndarray")]

use ndarray::{Array3, arr0, s};
use ndweave::ndarray::{from_owned, to_owned, view_mut};
use ndweave::{Array, DType, ErrorKind, IndexMode, Result, autograd};

#[test]
fn any_layout_passes_both_ways_in_place() -> Result<()> {
    let whole =
        || Array3::from_shape_fn((20, 30, 40), |(i, j, k)| (i * 10_000 + j * 100 + k) as i64);
    let layouts = [
        whole().into_dyn(),
        whole().permuted_axes([2, 0, 1]).into_dyn(),
        whole().slice_move(s![..;-1, 3.., 1..;-3]).into_dyn(),
        whole().slice_move(s![4, 5..6, ..]).into_dyn(),
        whole().slice_move(s![..;-1, 5..5, ..]).into_dyn(),
        arr0(5).into_dyn(),
    ];
    for values in layouts {
        let (first, expected) = (values.as_ptr(), &values * 2);
        let mut a = from_owned(values)?;
        a *= 2;
        assert_eq!(to_owned::<i64>(&a)?, expected);
        let view = view_mut::<i64>(&mut a)?;
        assert_eq!(view, expected);
        assert!(view.is_empty() || view.as_ptr() == first);
    }
    Ok(())
}

#[test]
fn a_borrow_comes_after_pending_reads_and_is_hidden_from_the_tape() -> Result<()> {
    let mut x = from_owned(ndarray::Array1::from_elem(10_000, 3f32))?;
    let w = Array::ones(&[10_000], DType::F32)?;
    w.attach_grad()?;
    let y = autograd::record(|| &w * &x);
    view_mut::<f32>(&mut x)?.fill(0.0);
    y.backward()?;
    assert_eq!(y.min(..)?.item::<f32>()?, 3.0);
    assert_eq!(w.grad().unwrap().min(..)?.item::<f32>()?, 3.0);
    Ok(())
}

#[test]
fn an_unsound_borrow_is_refused() -> Result<()> {
    let kind = |array: &mut Array| view_mut::<bool>(array).err().map(|error| error.kind());
    let flags = || Array::ones(&[2], DType::Bool);
    let mut a = flags()?;
    let clone = a.clone();
    assert_eq!(kind(&mut a), Some(ErrorKind::Value));
    drop(clone);
    assert_eq!(kind(&mut a), None);

    let mut repeated = flags()?.broadcast_to(&[3, 2])?;
    assert_eq!(kind(&mut repeated), Some(ErrorKind::Value));
    let mut bytes = Array::from_slice(&[2u8], &[1])?;
    assert_eq!(kind(&mut bytes), Some(ErrorKind::DType));
    bytes = bytes.reinterpret(&[1], DType::Bool)?;
    assert_eq!(kind(&mut bytes), Some(ErrorKind::Value));
    let mut failed = a.take(&Array::from_slice(&[7], &[1])?, 0, IndexMode::Checked)?;
    assert_eq!(kind(&mut failed), Some(ErrorKind::Index));
    Ok(())
}
