//! Laziness, parallelism, failures and the bounds on the queue, tested with gates and not clocks.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use common::{DEFAULT, exclusive};
use ndweave_array::async_borrow::{AsyncBorrow, Peers, is_stalled};
use ndweave_array::runtime::{Settings, launched};
use ndweave_array::{
    Array, Completion, DType, Error, ErrorKind, Result, Storage, Task, flush, idx, waitall,
};

const LARGE: &[usize] = &[300, 300];

fn ones() -> Result<Array> {
    let array = Array::ones(LARGE, DType::F32)?;
    array.wait_to_read()?;
    Ok(array)
}

/// Holds `array` for writing until the token is finished.
fn gate(array: &Array) -> Result<Completion> {
    let (sender, receiver) = mpsc::channel();
    Task::new("gate")
        .write(array)
        .push_deferred(move |token| sender.send(token).unwrap())?;
    Ok(receiver.recv().unwrap())
}

fn total(array: &Array) -> Result<f32> {
    array.sum(..)?.item()
}

fn kernels_in(body: impl FnOnce() -> Result<()>) -> Result<u64> {
    waitall()?;
    let before = launched();
    body()?;
    waitall()?;
    Ok(launched() - before)
}

#[test]
fn calls_return_while_their_input_is_blocked_and_other_work_goes_on() -> Result<()> {
    let _turn = exclusive(Settings {
        threads: 1,
        ..DEFAULT
    });
    let (blocked, free) = (ones()?, ones()?);
    let mut token = gate(&blocked)?;
    let (waiting, unrelated) = ((&blocked + 1).matmul(&blocked)?, &free * 2);
    flush();
    assert_eq!(total(&unrelated)?, 180_000.);
    assert!(!waiting.is_allocated());
    token.arrays().1.get::<f32>(0)?.fill(2.);
    token.finish(Ok(()));
    assert_eq!(waiting.max(..)?.item::<f32>()?, 1800.);
    Ok(())
}

#[test]
fn tasks_that_only_read_run_side_by_side() -> Result<()> {
    let _turn = exclusive(Settings {
        threads: 3,
        ..DEFAULT
    });
    let (shared, all_running) = (ones()?, Arc::new(Barrier::new(3)));
    let leaders = Arc::new(AtomicUsize::new(0));
    for _ in 0..3 {
        let (all_running, leaders) = (all_running.clone(), leaders.clone());
        Task::new("meet").read(&shared).push(move |_, _| {
            leaders.fetch_add(all_running.wait().is_leader().into(), SeqCst);
            Ok(())
        })?;
    }
    shared.wait_to_write()?;
    assert_eq!(leaders.load(SeqCst), 1);
    Ok(())
}

#[test]
fn flush_starts_work_and_a_read_starts_only_what_it_needs() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (a, before) = (ones()?, launched());
    let (needed, other) = (&a + 1, &a + 2);
    assert_eq!(launched(), before);
    needed.wait_to_read()?;
    assert!(launched() == before + 1 && !other.is_allocated());
    flush();
    assert_eq!(launched(), before + 2);
    Ok(())
}

#[test]
fn what_can_share_a_pass_does() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (a, b, row) = (ones()?, ones()?, Array::ones(&[300], DType::F32)?);
    let mut kept = Vec::new();
    let mut count = |results: &dyn Fn() -> Result<Vec<Array>>| {
        kernels_in(|| results().map(|results| kept.extend(results)))
    };
    assert_eq!(
        count(&|| Ok(vec![(&a * &a + &row - b.transpose()).exp()?]))?,
        1,
        "a chain with a broadcast and a view"
    );
    assert_eq!(
        count(&|| Ok(vec![(&a + &b).reshape(&[90_000])? * 2]))?,
        1,
        "a reshape"
    );
    assert_eq!(
        count(&|| Ok(vec![(&a - &b).square()?.sum(0)?, a.max(0)?, &a * 2]))?,
        1,
        "reductions beside an output"
    );
    assert_eq!(
        count(&|| a.add_assign(&b).and(b.assign(&a * 2)).map(|()| vec![]))?,
        1,
        "updates in place"
    );
    assert_eq!(
        count(&|| a
            .assign_at(&idx![.., ..4], b.index(&idx![.., 9..13])? * 2)
            .map(|()| vec![]))?,
        2,
        "small steps run at once"
    );
    assert_eq!(
        count(&|| a
            .assign_at(&idx![1..], b.slice(..-1)? * 2 + 1)
            .map(|()| vec![]))?,
        1,
        "a slice assignment"
    );
    assert_eq!(
        count(&|| a
            .assign_at(&idx![1..-1], a.slice(2..)?.copy()? + a.slice(..-2)?.copy()?)
            .map(|()| vec![]))?,
        2,
        "a stencil"
    );
    assert_eq!(
        count(&|| Ok(vec![a.matmul(&b.transpose().copy()?)?]))?,
        1,
        "a product with a pending transpose"
    );
    assert_eq!(
        count(&|| (&a * 2).exp().map(|_| vec![]))?,
        0,
        "a result that is dropped"
    );
    Ok(())
}

#[test]
fn a_failure_sticks_to_what_depends_on_it_until_that_is_overwritten() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (source, good) = (ones()?, ones()?);
    Task::new("decode")
        .write(&source)
        .push(|_, _| Err(Error::new(ErrorKind::Format, "not a picture")))?;
    let bad = source.copy()?;
    let (from_bad, from_good) = (&bad + &good, &good * 2);
    assert_eq!(waitall().unwrap_err().to_string(), "decode: not a picture");
    waitall()?;
    assert_eq!(
        total(&from_good)?,
        180_000.,
        "it shared a kernel with the failed array, but no data"
    );
    for _ in 0..2 {
        assert_eq!(total(&from_bad).unwrap_err().operator(), "decode");
    }
    bad.slice(1..)?.fill(0)?;
    assert!(bad.wait_to_read().is_err());
    bad.fill(1)?;
    assert_eq!(total(&bad)?, 90_000.);
    waitall()
}

#[test]
fn a_task_or_a_loan_that_fails_halfway_leaves_the_old_values() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let refusal = || Err(Error::new(ErrorKind::Value, "halfway"));
    fn scribble(mut outputs: ndweave_array::Outputs<'_>) {
        outputs.get::<f32>(0).unwrap()[0] = 9.;
    }
    type Way<'a> = &'a dyn Fn(&Array) -> Result<()>;
    let ways: [Way<'_>; 5] = [
        &|part| {
            Task::new("error").write(part).push(move |_, outputs| {
                scribble(outputs);
                refusal()
            })
        },
        &|part| {
            Task::new("panic").write(part).push(|_, outputs| {
                scribble(outputs);
                panic!("halfway")
            })
        },
        &|part| {
            Task::new("finish")
                .write(part)
                .push_deferred(move |mut it| {
                    scribble(it.arrays().1);
                    it.finish(refusal());
                })
        },
        &|part| (Task::new("drop").write(part)).push_deferred(|mut it| scribble(it.arrays().1)),
        &|part| {
            let (borrow, _) = AsyncBorrow::new("async borrow", part, &mut Peers::default())?;
            assert!(borrow.wait(Duration::from_secs(600)));
            #[allow(unsafe_code)]
            // SAFETY: the borrow has been granted, so its bytes are valid and ours until it finishes.
            unsafe {
                (*borrow.bytes()?).fill(9)
            };
            borrow.finish(refusal());
            Ok(())
        },
    ];
    for fail in ways {
        let filled = Array::arange(0, 4, 1, DType::F32)?;
        for (array, old) in [
            (filled, [0., 1., 2., 3.]),
            (Array::empty(&[4], DType::F32)?, [0.; 4]),
        ] {
            fail(&array.slice(1..3)?)?;
            assert!(array.wait_to_read().is_err());
            assert_eq!(array.to_vec::<f32>()?, old);
        }
    }
    waitall()
}

#[test]
fn a_task_that_panics_waits_or_drops_its_token_fails_its_arrays() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (panicked, abandoned, impatient, blocked) = (ones()?, ones()?, ones()?, ones()?);
    Task::new("mine")
        .write(&panicked)
        .push(|_, _| panic!("oh no"))?;
    drop(gate(&abandoned)?);
    let (token, awaited) = (gate(&blocked)?, blocked.clone());
    Task::new("impatient")
        .write(&impatient)
        .push(move |_, _| awaited.wait_to_read())?;
    for (array, reason) in [
        (panicked, "oh no"),
        (abandoned, "token"),
        (impatient, "cannot wait"),
    ] {
        assert!(
            array
                .wait_to_read()
                .unwrap_err()
                .to_string()
                .contains(reason)
        );
    }
    token.finish(Ok(()));
    waitall()
}

/// Issues `count` operations behind a gate, from another thread. Each is followed by a task that
/// notes how many had been issued when it ran. Returns the most by which the issuer was ahead.
fn greatest_lead(count: usize, elements: usize) -> Result<usize> {
    let sum = Array::zeros(&[elements], DType::U8)?;
    let (issued, lead) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (token, values) = (gate(&sum)?, vec![1u8; elements]);
    thread::scope(|scope| {
        let issuer = scope.spawn(|| {
            for done in 0..count {
                sum.add_assign(Array::from_slice(&values, &[elements])?)?;
                let (seen, lead) = (issued.clone(), lead.clone());
                Task::new("note").read(&sum).push(move |_, _| {
                    lead.fetch_max(seen.load(SeqCst).saturating_sub(done), SeqCst);
                    Ok(())
                })?;
                issued.fetch_add(1, SeqCst);
            }
            Ok::<_, Error>(())
        });
        // The bound must hold whenever the gate opens. Waiting for a stall only makes the test sharp.
        let mut last = usize::MAX;
        while std::mem::replace(&mut last, issued.load(SeqCst)) != last {
            thread::sleep(Duration::from_millis(100));
        }
        token.finish(Ok(()));
        issuer.join().unwrap()
    })?;
    assert_eq!(sum.min(..)?.item::<u8>()?, count as u8);
    Ok(lead.load(SeqCst))
}

#[test]
fn the_queue_is_bounded_in_memory_and_in_length() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    assert!(greatest_lead(100, 8 << 20)? <= 32, "256 MiB");
    assert!(greatest_lead(20_000, 1)? <= 10_000);
    Ok(())
}

/// How many of these products are issued behind a borrow before their caller is held back.
fn products_issued(order: usize, most: usize) -> Result<usize> {
    let count = AtomicUsize::new(0);
    let a = Array::empty(&[order, order], DType::F32)?;
    let (borrow, _) = AsyncBorrow::new("gate", &a, &mut Peers::default())?;
    assert!(borrow.wait(Duration::from_secs(600)));
    thread::scope(|scope| {
        let issuer = scope.spawn(|| {
            let product = |_| a.matmul(&a).inspect(|_| _ = count.fetch_add(1, SeqCst));
            (0..most).map(product).collect::<Result<Vec<_>>>()
        });
        while !issuer.is_finished() && !is_stalled() {
            thread::yield_now();
        }
        let issued = count.load(SeqCst);
        // The products then fail too, which takes no time.
        borrow.finish(Err(Error::new(ErrorKind::Value, "enough")));
        issuer.join().unwrap()?;
        assert!(waitall().is_err());
        Ok(issued)
    })
}

#[test]
fn the_queue_is_bounded_in_estimated_time() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    assert!((50..200).contains(&products_issued(1000, 1000)?));
    assert!((2..5).contains(&products_issued(10_000, 1000)?));
    Ok(())
}

#[test]
fn a_refused_assigning_operator_leaves_the_old_values() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    for storage in [Storage::Dense, Storage::Csr] {
        let mut a = ones()?.to_storage(storage)?;
        a *= 2;
        a += Array::ones(&[7], DType::F32)?;
        assert_eq!(total(&a).unwrap_err().kind(), ErrorKind::Shape);
        assert_eq!(total(&a)?, 180_000.);
    }
    waitall()
}

#[test]
#[allow(unsafe_code)]
fn foreign_memory_is_current_after_each_call_and_released_on_a_calling_thread() -> Result<()> {
    struct Owner(mpsc::Sender<thread::ThreadId>);
    impl Drop for Owner {
        fn drop(&mut self) {
            self.0.send(thread::current().id()).unwrap();
        }
    }
    let _turn = exclusive(DEFAULT);
    let (mut values, (sender, released)) = (vec![1f32; 1 << 20], mpsc::channel());
    let data = values.as_mut_ptr();
    // SAFETY: `values` outlives the arrays, and is touched only between calls.
    unsafe {
        let whole = Array::from_raw_parts(data.cast(), &[1 << 20], DType::F32, Owner(sender))?;
        let shifted = Array::from_raw_parts(data.add(1).cast(), &[(1 << 20) - 1], DType::F32, ())?;
        let doubled = &whole * 2;
        *data = 5.;
        shifted.add_assign(whole.slice(..-1)?)?;
        assert_eq!(std::slice::from_raw_parts(data, 3), [5., 6., 2.]);
        assert_eq!(doubled.max(..)?.item::<f32>()?, 2.);
        assert!(released.try_recv().is_err());
    }
    assert_eq!(released.try_recv(), Ok(thread::current().id()));
    Ok(())
}

#[test]
fn a_task_is_refused_arrays_that_it_could_not_use_safely() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let a = ones()?;
    let push = |task: Task| task.push(|_, _| Ok(())).unwrap_err().to_string();
    assert!(push(Task::new("t").read(&a.at(0)?).write(&a.at(1)?)).contains("share memory"));
    assert!(push(Task::new("t").read(&a.transpose())).contains("not contiguous"));
    assert!(push(Task::new("t").read(&Array::none())).contains("none array"));
    Task::new("t")
        .write(&a)
        .push(|_, mut outputs| outputs.get::<i32>(0).map(drop))?;
    assert_eq!(a.wait_to_read().unwrap_err().kind(), ErrorKind::DType);
    Ok(())
}

#[test]
fn memory_that_cannot_be_had_fails_only_the_steps_that_need_it() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (a, huge) = (
        Array::ones(&[5000], DType::F32)?,
        Array::empty(&[1 << 55], DType::F32)?,
    );
    a.wait_to_read()?;
    a.add_assign(1)?;
    huge.slice(..5000)?.assign(&a)?;
    let (doubled, from_huge) = (&a * 2, huge.slice(..5000)? + 1);
    assert_eq!(waitall().unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!((total(&a)?, total(&doubled)?), (10_000., 20_000.));
    assert!(huge.at(0)?.item::<f32>().is_err() && from_huge.wait_to_read().is_err());
    Ok(())
}

#[test]
fn memory_that_a_pending_step_pins_does_not_hold_back_other_calls() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (large, blocked) = (Array::empty(&[300 << 20], DType::U8)?, ones()?);
    large.allocate()?;
    let (_pending, token) = (large + 1, gate(&blocked)?);
    let product = blocked.matmul(&blocked)?;
    token.finish(Ok(()));
    assert_eq!(product.max(..)?.item::<f32>()?, 300.);
    Ok(())
}

#[test]
fn waitall_counts_the_failures_that_it_has_no_room_to_keep() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (a, outside) = (
        Array::ones(&[2], DType::F32)?,
        Array::from_slice(&[2], &[1])?,
    );
    let failed: Vec<_> = (0..300)
        .map(|_| a.index(&idx![&outside]))
        .collect::<Result<_>>()?;
    Task::new("last").write(&a).push(|_, _| Ok(()))?;
    a.wait_to_read()?;
    assert!(
        failed[..200]
            .iter()
            .all(|array| array.wait_to_read().is_err())
    );
    assert!(
        waitall()
            .unwrap_err()
            .to_string()
            .contains("more operators")
    );
    waitall()
}
