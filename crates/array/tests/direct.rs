//! Small work runs outside the scheduler's lock, and cached plans skip planning. Program order holds.

mod common;

use common::{DEFAULT, exclusive};
use ndweave_array::runtime::Settings;
use ndweave_array::{Array, DType, Result, idx};

fn on_threads(count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count)
            .map(|nth| scope.spawn(move || work(nth)))
            .collect();
        threads.into_iter().try_for_each(|it| it.join().unwrap())
    })
}

#[test]
fn threads_that_update_one_small_array_lose_no_update() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (total, ones) = (
        Array::zeros(&[64], DType::I64)?,
        Array::ones(&[64], DType::I64)?,
    );
    on_threads(4, |_| (0..3000).try_for_each(|_| total.add_assign(&ones)))?;
    assert_eq!(total.to_vec::<i64>()?, [12_000; 64]);
    Ok(())
}

#[test]
fn a_small_read_never_sees_half_of_a_large_write() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let large = Array::zeros(&[300_000], DType::I32)?;
    let ends = large.index(&idx![ndweave_array::Slice::from(..).step(299_999)])?;
    on_threads(3, |nth| {
        for _ in 0..if nth == 0 { 100 } else { 3000 } {
            if nth == 0 {
                large.add_assign(1)?;
                ndweave_array::flush();
            } else {
                let seen = ends.copy()?.to_vec::<i32>()?;
                assert_eq!(seen[0], seen[1]);
            }
        }
        Ok(())
    })?;
    assert_eq!(ends.to_vec::<i32>()?, [100, 100]);
    Ok(())
}

#[test]
fn an_element_is_written_after_the_pending_work_that_reads_it() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let large = Array::ones(&[100_000], DType::F32)?;
    for turn in 1..50 {
        let doubled = large.mul(2)?;
        large.set(&[7], turn + 1)?;
        assert_eq!(doubled.get::<f32>(&[7])?, 2. * turn as f32);
    }
    Ok(())
}

/// The same steps on each turn, whose views overlap on some turns and not on others.
fn shifting_updates() -> Result<Vec<i64>> {
    const LENGTH: i64 = 5000;
    let a = Array::arange(0, 3 * LENGTH, 1, DType::I64)?;
    let mut kept = Vec::new();
    for (turn, shift) in [0, 1, LENGTH, 0, 1, 2 * LENGTH, 0].into_iter().enumerate() {
        let (target, source) = (a.slice(..LENGTH)?, a.slice(shift..shift + LENGTH)?);
        let tripled = source.mul(3)?;
        target.add_assign(&tripled)?;
        let after = source.rem(1000 + turn)?;
        // A plan for a dropped result must not serve one that is kept.
        kept.extend((turn % 2 == 1).then_some(tripled));
        after.wait_to_read()?;
        kept.push(after);
    }
    kept.push(a);
    Array::concatenate(&kept, 0)?.to_vec()
}

#[test]
fn a_cached_plan_serves_only_steps_that_relate_as_its_own_did() -> Result<()> {
    let serial = Settings {
        serial: true,
        ..DEFAULT
    };
    let expected = {
        let _turn = exclusive(serial);
        shifting_updates()?
    };
    let _turn = exclusive(DEFAULT);
    for _ in 0..2 {
        assert!(shifting_updates()? == expected);
    }
    Ok(())
}
