//! A borrowed slice never changes, and nothing waits for it.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_array::ErrorKind::{DType as WrongType, Index, Value};
use ndweave_array::exchange::Export;
use ndweave_array::runtime::{Settings, configure};
use ndweave_array::{Array, DType, IndexMode, Storage, Task, array, idx, tensor, waitall};

use crate::common::DEFAULT;
use crate::{assert_refused, tests};

tests! {
    fn every_kind_of_write_is_refused_until_the_guard_is_dropped() {
        // Small calls, pending steps and the serial engine each reach memory their own way.
        for (size, serial) in [(8, false), (100_000, false), (8, true)] {
            configure(Settings { serial, ..DEFAULT });
            let a = Array::ones(&[size], DType::F32)? * 2;
            let (pair, other) = (a.slice(..2)?, array![5f32, 6.]);
            let writes: [&dyn Fn() -> ndweave_array::Result<()>; 8] = [
                &|| a.fill(0),
                &|| a.add_assign(&a),
                &|| pair.set(&[1], 0),
                &|| a.reinterpret(&[2], DType::U8)?.fill(1),
                &|| a.assign_at(&idx![[0, 1]], &other),
                &|| tensor::shuffler(&other, &pair)?.run(&[1, 0]).map(drop),
                &|| Task::new("write").write(&a).push(|_, _| Ok(())),
                &|| Export::new(&a).map(drop),
            ];
            let (guard, second) = (a.as_slice::<f32>()?, pair.as_slice::<f32>()?);
            drop(second);
            writes.iter().for_each(|write| assert_refused(write(), Value, "borrowed"));
            assert_eq!((&a * &a).sum(..)?.item::<f32>()?, 4. * size as f32);
            a.wait_to_write()?;
            waitall()?;
            assert!(guard.len() == size && guard.iter().all(|&it| it == 2.));
            drop(guard);
            writes.iter().try_for_each(|write| write())?;
        }
    }

    fn an_assigning_operator_reports_the_refusal_at_the_next_read() {
        let mut a = array![1, 2];
        let guard = a.as_slice::<i32>()?;
        a += 1;
        assert_refused(a.to_vec::<i32>(), Value, "borrowed");
        assert_eq!((&*guard, a.to_vec::<i32>()?), (&[1, 2][..], vec![1, 2]));
    }

    fn the_memory_outlives_the_array_and_serves_no_other_result() {
        for size in [4, 1 << 18] {
            let a = Array::ones(&[size], DType::F32)?.copy()? + 1;
            let guard = a.as_slice::<f32>()?;
            let mut result = a * 3;
            for _ in 0..4 {
                result.wait_to_read()?;
                result = result * 2 + 1;
            }
            assert!(guard.iter().all(|&it| it == 2.));
        }
    }

    fn a_guard_does_not_change_while_another_thread_writes() {
        for size in [64, 20_000] {
            let (a, is_done) = (Array::zeros(&[size], DType::I32)?, AtomicBool::new(false));
            let is_steady = || {
                let guard = a.as_slice::<i32>().unwrap();
                let first = guard[0];
                std::thread::yield_now();
                std::hint::black_box(&*guard).iter().all(|&it| it == first)
            };
            let held = std::thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_done.load(Ordering::Relaxed) {
                        _ = a.add_assign(1);
                    }
                });
                let held = (0..100).all(|_| is_steady());
                is_done.store(true, Ordering::Relaxed);
                held
            });
            assert!(held);
        }
    }

    fn views_and_empty_arrays_are_borrowed() {
        let a = array![[1, 2], [3, 4]];
        assert_eq!(*a.at(1)?.as_slice::<i32>()?, [3, 4]);
        assert!(a.slice(2..)?.as_slice::<i32>()?.is_empty());
        assert_eq!(Array::empty(&[3], DType::U8)?.as_slice::<u8>()?.len(), 3);
        let mut tail = a.copy()?.at(1)?;
        tail.as_slice_mut::<i32>()?[0] = 7;
        assert_eq!(tail.to_vec::<i32>()?, [7, 4]);
        let _guard = tail.as_slice::<i32>()?;
        assert_refused(tail.as_slice_mut::<i32>(), Value, "shares the array's memory");
    }

    fn what_is_not_a_slice_is_refused_and_stays_writable() {
        let a = array![[1f32, 2.], [3., 4.]];
        assert_refused(a.as_slice::<i32>(), WrongType, "as_slice");
        assert_refused(a.transpose().as_slice::<f32>(), Value, "not contiguous");
        assert_refused(a.to_storage(Storage::Csr)?.as_slice::<f32>(), Value, "dense");
        assert_refused(a.reinterpret(&[4], DType::Bool)?.as_slice::<bool>(), Value, "0 and 1");
        assert_refused(a.take(&array![9], 0, IndexMode::Checked)?.as_slice::<f32>(), Index, "9");
        let export = Export::new(&a)?;
        assert_refused(a.as_slice::<f32>(), Value, "another library");
        drop(export);
        a.fill(0)?;
    }
}
