//! What only Rust can reach of autograd: views of any layout, foreign memory, tasks and threads.

use std::sync::{Arc, Weak};

use ndweave_array::autograd::{Backward, Function, GradReq, is_recording, record};
use ndweave_array::{Array, DType, IndexMode, Result, Slice, Task, idx};

fn array(values: &[f64]) -> Result<Array> {
    Array::from_slice(values, &[values.len()])
}

fn variable(values: &[f64]) -> Result<Array> {
    let x = array(values)?;
    x.attach_grad()?;
    Ok(x)
}

fn gradient(x: &Array) -> Result<Vec<f64>> {
    x.grad().expect("a variable").to_vec()
}

/// Values that are all different, and the same for the same `seed`.
fn varied(shape: &[usize], seed: f64) -> Result<Array> {
    let count: usize = shape.iter().product();
    let angles = Array::arange(1, count + 1, 1, DType::F64)?.mul(seed)?;
    angles.sin()?.reshape(shape)
}

fn weighted_sum(x: &Array, seed: f64) -> Result<Array> {
    x.mul(varied(x.shape(), seed)?)?.sum(..)
}

type View = fn(&Array) -> Result<Array>;

fn every(step: i64) -> Slice {
    Slice {
        start: None,
        stop: None,
        step,
    }
}

/// Views of a square matrix that can be written.
const VIEWS: [View; 9] = [
    |x| Ok(x.clone()),
    |x| Ok(x.transpose()),
    |x| x.flip(&[0]),
    |x| Ok(x.flip(&[0, 1])?.transpose()),
    |x| x.slice_axis(1, every(2)),
    |x| x.slice(every(-2))?.slice_axis(1, 1..),
    |x| x.diagonal(1, 0, 1),
    |x| x.flip(&[1])?.diagonal(0, 0, 1),
    |x| x.index(&idx![.., 2]),
];

const REPEATING: [View; 3] = [
    |x| x.broadcast_to(&[3, x.shape()[0], x.shape()[1]]),
    |x| x.index(&idx![.., 1..2])?.broadcast_to(x.shape()),
    |x| x.diagonal(0, 0, 1)?.flip(&[0])?.broadcast_to(x.shape()),
];

/// Square matrices with the given values, in each way that a variable can lie in its buffer.
fn placed(values: &Array) -> Result<[Array; 4]> {
    let side = values.shape()[0];
    let zeros = |side| Array::zeros(&[side, side], DType::F64);
    let arrays = [
        zeros(side)?,
        zeros(side)?.transpose(),
        zeros(side + 2)?.slice(2..)?.slice_axis(1, 1..side + 1)?,
        zeros(2 * side)?.slice(every(-2))?.slice_axis(1, every(2))?,
    ];
    arrays.iter().try_for_each(|array| array.assign(values))?;
    Ok(arrays)
}

/// Checks the first two derivatives of a number by finite differences. `function` may write to its
/// argument.
fn check(side: usize, note: &str, function: impl Fn(&Array) -> Result<Array>) -> Result<()> {
    const STEP: f64 = 1e-5;
    let [values, direction] = [varied(&[side, side], 1.3)?, varied(&[side, side], 0.7)?];
    // The value, the slope and the curvature in that direction.
    let measure = |x: &Array| -> Result<[f64; 3]> {
        x.attach_grad()?;
        let mut found = vec![record(|| function(x))?];
        for order in 0..2 {
            let pass = Backward::new().head(&found[order]).create_graph(order == 0);
            let gradient = pass.grad(&[x])?.remove(0);
            found.push(record(|| gradient.mul(&direction)?.sum(..))?);
        }
        Ok([found[0].item()?, found[1].item()?, found[2].item()?])
    };
    let moved = |step: f64| measure(&values.add(direction.mul(step)?)?);
    let (after, before) = (moved(STEP)?, moved(-STEP)?);
    for (placement, x) in placed(&values)?.iter().enumerate() {
        let found = measure(x)?;
        for order in 0..2 {
            let (got, want) = (
                found[order + 1],
                (after[order] - before[order]) / (2.0 * STEP),
            );
            assert!(
                (got - want).abs() < 1e-6 * (1.0 + want.abs()),
                "{note}, placement {placement}, derivative {}: {got} is not {want}",
                order + 1
            );
        }
    }
    Ok(())
}

/// Small steps run at once, and large ones fuse.
const SIDES: [usize; 2] = [4, 66];

#[test]
fn views_of_any_layout_are_differentiated() -> Result<()> {
    for side in SIDES {
        for (at, view) in VIEWS.iter().chain(&REPEATING).enumerate() {
            check(side, &format!("view {at}"), |x| {
                let (of_variable, of_result) = (view(x)?, view(&x.sin()?)?);
                let indices = Array::from_slice(&[1, 0, 1], &[3])?;
                let taken = of_variable.take(&indices, 0, IndexMode::Checked)?;
                weighted_sum(&of_variable.mul(of_result)?, 2.0)?
                    .add(weighted_sum(&taken.exp()?, 3.0)?)
            })?;
        }
    }
    Ok(())
}

#[test]
fn writes_through_views_of_any_layout_are_differentiated() -> Result<()> {
    let writes: [fn(&Array, &Array) -> Result<()>; 4] = [
        |target, source| target.assign(source.sin()?),
        |target, _| target.assign(target.flip(&[0])?),
        |target, source| target.mul_assign(source.flip(&[-1])?),
        |target, source| {
            let indices = Array::from_slice(&[1, 1], &[2])?;
            target.assign_at(&idx![&indices], source.slice(..2)?.square()?)
        },
    ];
    let targets: [(&str, View); 3] = [
        ("variable", |x| Ok(x.clone())),
        ("result", |x| x.exp()),
        ("constant", |x| varied(x.shape(), 5.0)),
    ];
    for (at, view) in VIEWS.iter().enumerate() {
        for (nth, write) in writes.iter().enumerate() {
            for (kind, target) in targets {
                let side = SIDES[usize::from(at % writes.len() == nth && kind == "result")];
                check(
                    side,
                    &format!("write {nth} to view {at} of a {kind}"),
                    |x| {
                        let y = target(x)?;
                        let (earlier, before) = (y.transpose(), y.mul(x)?);
                        write(&view(&y)?, &view(x)?)?;
                        weighted_sum(&earlier.mul(&y)?.add(before)?, 2.0)
                    },
                )?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_view_can_be_a_head_and_a_gradient() -> Result<()> {
    let (x, both) = (array(&[1., 2.])?, Array::zeros(&[2, 2], DType::F64)?);
    x.mark_variable(&both.diagonal(0, 0, 1)?.flip(&[0])?, GradReq::Write)?;
    let head = record(|| x.square()?.flip(&[0])?.broadcast_to(&[3, 2]))?;
    let seed = array(&[10., 1.])?.broadcast_to(&[3, 2])?;
    Backward::new().head_with_grad(&head, &seed).run()?;
    assert_eq!(both.to_vec::<f64>()?, [120., 0., 0., 6.]);
    assert!(seed.attach_grad().is_err());
    Ok(())
}

#[test]
fn no_gradient_passes_through_another_dtype_but_a_write_through_it_is_seen() -> Result<()> {
    let x = variable(&[3.])?;
    let y = record(|| {
        let bits = x.reinterpret(&[1], DType::U64)?;
        let y = x.square()?.add(bits.reinterpret(&[1], DType::F64)?)?;
        bits.fill(0).map(|()| y)
    })?;
    y.backward()?;
    assert_eq!(gradient(&x)?, [6.]);
    Ok(())
}

#[test]
#[allow(unsafe_code)]
fn foreign_memory_may_change_behind_the_tape() -> Result<()> {
    let mut memory = [2f64, 3.];
    let data = memory.as_mut_ptr();
    // SAFETY: `memory` outlives the array, and is touched only between calls.
    let x = unsafe { Array::from_raw_parts(data.cast(), &[2], DType::F64, ())? };
    x.attach_grad()?;
    let y = record(|| x.square())?;
    // SAFETY: no call on the array is under way.
    unsafe { data.write(100.) };
    y.backward()?;
    assert_eq!(gradient(&x)?, [4., 6.]);
    Ok(())
}

fn fill_in_a_task(target: &Array, value: f64) -> Result<()> {
    Task::new("fill")
        .write(target)
        .push(move |_, mut outputs| outputs.get::<f64>(0).map(|values| values.fill(value)))
}

#[test]
fn a_task_may_overwrite_what_the_tape_keeps() -> Result<()> {
    let x = variable(&[2.; 5000])?;
    let y = record(|| x.square())?;
    fill_in_a_task(&x, 100.)?;
    y.backward()?;
    assert_eq!(gradient(&x)?, [4.; 5000]);
    Ok(())
}

#[test]
fn what_a_task_writes_while_recording_is_a_constant() -> Result<()> {
    let x = variable(&[2., 3.])?;
    let y = record(|| {
        let y = x.square()?;
        fill_in_a_task(&y.slice(..1)?, 7.)?;
        y.mul(&x)
    })?;
    y.backward()?;
    assert_eq!(gradient(&x)?, [7., 27.]);
    Ok(())
}

#[test]
fn threads_record_and_differentiate_while_another_writes_what_they_keep() -> Result<()> {
    let (x, factor) = (variable(&[3.; 5000])?, array(&[2.; 5000])?);
    let differentiate = || {
        (0..50).try_for_each(|_| {
            assert!(!is_recording());
            let y = record(|| x.square()?.mul(&factor))?;
            let found = Backward::new().head(&y).grad(&[&x])?.remove(0);
            found
                .to_vec::<f64>()
                .map(|found| assert_eq!(found, [12.; 5000]))
        })
    };
    std::thread::scope(|scope| {
        let threads = [scope.spawn(differentiate), scope.spawn(differentiate)];
        record(|| (0..200).try_for_each(|_| factor.fill(2)))?;
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("no panic"))
    })
}

#[test]
fn a_long_tape_is_differentiated_and_dropped_on_a_small_stack() -> Result<()> {
    let x = variable(&[1.])?;
    let y = record(|| {
        (0..10_000).try_fold(x.copy()?, |y, _| y.mul_assign(&x).and_then(|()| y.relu()))
    })?;
    let small = std::thread::Builder::new().stack_size(256 << 10);
    let pass = move || Backward::new().head(&y).retain_graph(true).run();
    small
        .spawn(pass)
        .expect("a thread")
        .join()
        .expect("no panic")?;
    assert_eq!(gradient(&x)?, [10_001.]);
    Ok(())
}

/// A step of the tape whose end can be seen.
struct Marker {
    _alive: Arc<()>,
}

impl Function for Marker {
    fn forward(&self, inputs: &[&Array], saved: &mut Vec<Array>) -> Result<Vec<Array>> {
        saved.extend([inputs[0].clone(), inputs[0].copy()?]);
        Ok(vec![saved[1].clone()])
    }

    fn backward(&self, gradients: &[Array], _: &[Array]) -> Result<Vec<Option<Array>>> {
        Ok(vec![Some(gradients[0].clone())])
    }
}

#[test]
fn a_tape_goes_with_its_last_array() -> Result<()> {
    let programs: [fn(&Array, &Array) -> Result<()>; 7] = [
        |_, y| y.exp()?.softmax(0).map(drop),
        |_, y| y.mul_assign(y),
        |x, y| x.flip(&[0])?.mul_assign(y),
        |x, y| {
            x.grad()
                .expect("a variable")
                .slice(..1)?
                .assign(y.slice(1..)?)
        },
        |_, y| {
            let constant = array(&[1., 2.])?;
            constant.slice(..1)?.assign(constant.mul(y)?.slice(1..)?)
        },
        |_, y| {
            let indices = Array::from_slice(&[1i64, 0], &[2])?;
            let (both, value) = (Array::stack(&[&indices; 2], 0)?, y.astype(DType::I64)?);
            both.at(0)?.put_along_axis(&both.at(1)?, value, 0)
        },
        |x, y| {
            let pass = Backward::new().head(&y.tanh()?).create_graph(true);
            y.add_assign(&pass.grad(&[x])?[0])
        },
    ];
    for (at, program) in programs.iter().enumerate() {
        let alive = Arc::new(());
        let step: Weak<()> = Arc::downgrade(&alive);
        record(|| {
            let x = variable(&[1., 2.])?;
            let y = Marker { _alive: alive }.apply(&[&x])?.remove(0);
            program(&x, &y).map(|()| assert_eq!(step.strong_count(), 1))
        })?;
        assert_eq!(step.strong_count(), 0, "program {at}");
    }
    Ok(())
}
