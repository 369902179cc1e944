//! Machine code, row fusion and donation take place, and change no result.

mod common;

use common::{DEFAULT, exclusive};
use ndweave_array::runtime::{JitPolicy, Settings, launched, routines_compiled};
use ndweave_array::{Array, Axes, DType, ErrorKind, Result, Task, idx, waitall};

fn ramp(shape: &[usize]) -> Result<Array> {
    let count = shape.iter().product::<usize>();
    let ramp = Array::arange(0, count, 1, DType::F32)?
        .sin()?
        .reshape(shape)?;
    ramp.wait_to_read()?;
    Ok(ramp)
}

fn rows() -> Axes {
    Axes::from(-1).keepdims()
}

/// The result, and how many tasks it took.
fn counted(body: impl FnOnce() -> Result<Array>) -> Result<(Array, u64)> {
    waitall()?;
    let (before, result) = (launched(), body()?);
    waitall()?;
    Ok((result, launched() - before))
}

fn address(array: &Array) -> Result<usize> {
    let (sender, receiver) = std::sync::mpsc::channel();
    Task::new("address").read(array).push(move |inputs, _| {
        sender.send(inputs.get::<f32>(0)?.as_ptr().addr()).unwrap();
        Ok(())
    })?;
    waitall()?;
    Ok(receiver.recv().unwrap())
}

#[test]
fn a_kernel_is_compiled_once_it_is_hot_and_only_once() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let a = ramp(&[5000])?;
    let run = || ((&a * 3).floor()? - &a).atan()?.mul(&a)?.to_vec::<f32>();
    let (before, interpreted) = (routines_compiled(), run()?);
    assert_eq!(routines_compiled(), before);
    for _ in 0..100 {
        assert_eq!(run()?, interpreted);
    }
    assert_eq!(routines_compiled(), before.map(|count| count + 1));
    Ok(())
}

#[test]
fn nothing_is_compiled_when_that_is_turned_off() -> Result<()> {
    let _turn = exclusive(Settings {
        machine_code: JitPolicy::Never,
        ..DEFAULT
    });
    let before = routines_compiled();
    (ramp(&[1 << 20])?.ceil()? * 2)
        .exp()?
        .sum(..)?
        .wait_to_read()?;
    assert_eq!(routines_compiled(), before);
    Ok(())
}

#[test]
fn sums_are_accurate_and_depend_on_neither_threads_nor_history() -> Result<()> {
    let shapes = [
        [1, 3_000_001],
        [700, 701],
        [90_000, 3],
        [30_000, 10],
        [5000, 40],
        [20, 100],
    ];
    for (shape, axis) in shapes.iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        let mut first = None;
        for threads in [1, 2, 5] {
            let _turn = exclusive(Settings { threads, ..DEFAULT });
            let a = ramp(shape)?;
            let sums = (&a * 0.01 + 0.1).sum(axis)?.to_vec::<f32>()?;
            if first.is_none() {
                let exact = (&a * 0.01 + 0.1)
                    .astype(DType::F64)?
                    .sum(axis)?
                    .to_vec::<f64>()?;
                let is_close =
                    |(&sum, exact): (&f32, f64)| (f64::from(sum) / exact - 1.0).abs() < 5e-7;
                assert!(
                    sums.iter().zip(exact).all(is_close),
                    "{shape:?} along {axis}"
                );
            }
            assert!(
                sums == *first.get_or_insert_with(|| sums.clone()),
                "{shape:?} along {axis}"
            );
        }
    }
    Ok(())
}

#[test]
fn reductions_along_rows_share_a_pass_with_what_uses_them() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    for shape in [&[300, 301][..], &[3, 7, 50, 100], &[30_000, 3]] {
        let (a, gain) = (ramp(shape)?, ramp(&shape[shape.len() - 1..])?);
        let (softmax, tasks) = counted(|| a.softmax(-1))?;
        assert_eq!(tasks, 1, "softmax of {shape:?}");
        assert!((softmax.sum(-1)? - 1).abs()?.max(..)?.item::<f32>()? < 1e-6);
        let (_, tasks) = counted(|| {
            let centred = &a - a.mean(rows())?;
            Ok(&centred / (centred.square()?.mean(rows())? + 1e-5).sqrt()? * &gain)
        })?;
        assert_eq!(tasks, 1, "layer norm of {shape:?}");
    }
    let a = ramp(&[300, 300])?;
    let (_, tasks) = counted(|| Ok(&a - a.max(1)?))?;
    assert_eq!(tasks, 2, "each row needs the maxima of all the others");
    Ok(())
}

#[test]
fn a_temporary_between_stages_has_no_memory_and_a_held_value_has() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let points = ramp(&[400, 3])?;
    let gaps = || Ok::<_, ndweave_array::Error>(points.expand_dims(0)? - points.expand_dims(1)?);
    let forces = |gaps: &Array| (gaps / (gaps.square()?.sum(rows())? + 1)).sum(1);
    let held = gaps()?;
    let (expected, tasks) = counted(|| forces(&held))?;
    assert!(tasks == 1 && held.is_allocated());
    let (found, tasks) = counted(|| forces(&gaps()?))?;
    assert_eq!(
        (tasks, found.to_vec::<f32>()?),
        (1, expected.to_vec::<f32>()?)
    );
    Ok(())
}

#[test]
fn memory_that_cannot_be_had_fails_only_the_stages_that_need_it() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let (a, huge) = (ramp(&[300, 300])?, Array::empty(&[1 << 55], DType::F32)?);
    a.sub_assign(a.min(rows())?)?;
    let lost = (&a + huge.slice(..300)?).softmax(-1)?;
    assert_eq!(waitall().unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert!(lost.wait_to_read().is_err());
    assert_eq!(a.min(1)?.to_vec::<f32>()?, [0.; 300]);
    Ok(())
}

#[test]
fn a_view_of_a_pending_cast_reads_the_original() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    let image = Array::arange(0, 10_000, 1, DType::I16)?.reshape(&[100, 100])?;
    let (steps, tasks) = counted(|| {
        let floats = image.astype(DType::F32)?;
        Ok(floats.index(&idx![.., 1..])?.copy()? - floats.index(&idx![.., ..-1])?.copy()?)
    })?;
    assert_eq!((tasks, steps.to_vec::<f32>()?), (1, vec![1.; 9900]));
    Ok(())
}

#[test]
fn a_last_use_gives_its_memory_to_the_result_and_no_other_use_does() -> Result<()> {
    let _turn = exclusive(DEFAULT);
    type Use = fn(&Array) -> Result<Array>;
    let uses: [(Use, bool); 5] = [
        (Array::exp, true),
        (|a| Ok(a * a + 1), true),
        (|a| a.softmax(1), true),
        (|a| Ok(a + a.transpose()), false),
        (|a| a.flip(&[0])?.copy(), false),
    ];
    for (nth, (apply, donates)) in uses.into_iter().enumerate() {
        let a = ramp(&[400, 400])?;
        let (block, while_held) = (address(&a)?, apply(&a)?);
        assert_ne!(address(&while_held)?, block);
        let result = apply(&a)?;
        drop(a);
        assert_eq!(address(&result)? == block, donates, "use {nth}");
        assert_eq!(result.to_vec::<f32>()?, while_held.to_vec::<f32>()?);
    }
    Ok(())
}

#[test]
fn results_that_are_stored_past_the_caches_are_right() -> Result<()> {
    // Rows that are aligned, rows that are not, and rows that end within a vector.
    for (shape, used) in [
        ([1300, 4096], 4096),
        ([1301, 4099], 4099),
        ([1400, 4096], 4001),
    ] {
        let [interpreted, compiled] = [JitPolicy::Never, JitPolicy::WhenHot].map(|machine_code| {
            let _turn = exclusive(Settings {
                machine_code,
                ..DEFAULT
            });
            let (a, part) = (ramp(&shape)?, Array::zeros(&shape, DType::F32)?);
            let columns = idx![.., ..used];
            part.assign_at(&columns, a.index(&columns)? * 3 + 1)?;
            part.wait_to_read()?;
            let shifted = &part - part.max(rows())?;
            shifted.wait_to_read()?;
            Ok::<_, ndweave_array::Error>(shifted)
        });
        let _turn = exclusive(DEFAULT);
        assert!(
            interpreted?.eq(compiled?)?.all(..)?.item::<bool>()?,
            "{shape:?}"
        );
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn machine_code_is_never_writable_and_does_not_pile_up() -> Result<()> {
    let executable_bytes = || {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let size = |line: &str| {
            let fields: Vec<_> = line.split(['-', ' ']).take(2).collect();
            let [start, end] = [0, 1].map(|at| usize::from_str_radix(fields[at], 16).unwrap());
            end - start
        };
        assert!(!maps.contains(" rwx"));
        maps.lines()
            .filter(|line| line.contains(" r-x"))
            .map(size)
            .sum::<usize>()
    };
    let _turn = exclusive(Settings {
        machine_code: JitPolicy::Always,
        small: 0,
        ..DEFAULT
    });
    let (a, before) = (ramp(&[100])?, executable_bytes());
    for choices in 0..2048 {
        let step = |x: Array, bit| {
            if choices >> bit & 1 == 1 {
                x * &a
            } else {
                x - &a
            }
        };
        (0..11).fold(a.clone(), step).wait_to_read()?;
    }
    assert!(executable_bytes() <= before + 520 * 4096);
    Ok(())
}
