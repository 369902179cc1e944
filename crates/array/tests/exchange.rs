//! What only Rust can reach of shared memory: other threads' work, tasks, and malformed tensors.
#![allow(unsafe_code)]

use std::sync::Arc;

use ndweave_array::exchange::dlpack::{Legacy, Managed, Versioned};
use ndweave_array::exchange::{Copying, Export, Region, from_vec};
use ndweave_array::{Array, DType, ErrorKind, Result, Task};
use ndweave_layout::Layout;

const SIZE: usize = 100_000;

#[test]
fn an_export_waits_for_tasks_and_ends_on_any_thread() -> Result<()> {
    let a = Array::zeros(&[SIZE], DType::I32)?;
    Task::new("fill")
        .write(&a)
        .push_deferred(|mut completion| {
            std::thread::spawn(move || {
                let outcome = completion.arrays().1.get(0).map(|it| it.fill(7i32));
                completion.finish(outcome);
            });
        })?;
    let export = Export::new(&a.flip(&[0])?)?;
    // SAFETY: the export is alive, and no call is under way.
    let last = || unsafe { export.address().cast::<i32>().read() };
    assert_eq!((last(), export.strides()[0]), (7, -1));
    std::thread::scope(|scope| scope.spawn(|| a.fill(8)).join().unwrap())?;
    assert_eq!(last(), 8);
    assert!((&a + 1).is_allocated());
    std::thread::spawn(move || drop(export)).join().unwrap();
    Ok(())
}

#[test]
fn either_kind_of_tensor_shares_a_strided_view() -> Result<()> {
    let a = Array::arange(0, 6, 1, DType::U16)?.reshape(&[2, 3])?;
    let view = a.flip(&[1])?.transpose();
    for tensor in [
        Managed::Legacy(Legacy::new(Export::new(&view)?)?),
        Managed::Versioned(Versioned::new(Export::new(&view)?, false)),
    ] {
        let owner = Arc::new(());
        // SAFETY: the tensor has just been made, and is deleted after the array on it has gone.
        unsafe {
            let mut b = (tensor.region()?).import(Copying::Never, Box::new(owner.clone()))?;
            b += 10;
            assert_eq!(b.to_vec::<u16>()?, view.to_vec::<u16>()?);
            drop(b);
            assert_eq!(Arc::strong_count(&owner), 1);
            tensor.delete();
        }
    }
    assert_eq!(a.to_vec::<u16>()?, [20, 21, 22, 23, 24, 25]);
    Ok(())
}

#[test]
fn impossible_descriptions_are_errors() {
    let somewhere = std::ptr::dangling_mut::<u64>().cast();
    let kind = |address, shape: &[usize], strides| {
        let region = Region::new(address, shape, strides, DType::F32);
        region.err().map(|error| error.kind())
    };
    assert_eq!(kind(std::ptr::null_mut(), &[0], None), None);
    assert_eq!(
        kind(std::ptr::null_mut(), &[1], None),
        Some(ErrorKind::Value)
    );
    assert_eq!(kind(somewhere, &[1 << 40; 2], None), Some(ErrorKind::Shape));
    assert_eq!(kind(somewhere, &[1], Some(&[isize::MIN])), None);
    assert_eq!(
        kind(somewhere, &[3], Some(&[isize::MIN])),
        Some(ErrorKind::Value)
    );
    let too_long = from_vec(vec![0u8; 2], &Layout::dense([3][..].into()));
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::Index);
}
