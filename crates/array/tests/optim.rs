//! The optimisers against their published rules, written out for one weight.

use ndweave_array::optim::*;
use ndweave_array::{Array, DType, Result, autograd};

fn variable(value: f64, dtype: DType) -> Result<Array> {
    let weight = Array::full(&[1], value, dtype)?;
    weight.attach_grad().map(|()| weight)
}

fn value(array: &Array) -> f64 {
    array.astype(DType::F64).unwrap().item().unwrap()
}

/// Minimises `w²` from 2. `rule` gets the weight, the gradient, the step from 1 and two numbers of state.
#[track_caller]
fn check<O: Optimiser>(
    new: impl Fn([Array; 1]) -> Result<O>,
    rule: impl Fn(f64, f64, i32, &mut [f64; 2]) -> f64,
) -> Result<()> {
    let weight = variable(2.0, DType::F64)?;
    let (mut optimiser, mut wanted, mut state) = (new([weight.clone()])?, 2.0, [0.0; 2]);
    for step in 1..=6 {
        if step == 4 {
            let mut resumed = new([weight.clone()])?;
            resumed.restore(optimiser.steps(), &optimiser.state())?;
            optimiser = resumed;
        }
        optimiser.backward_step(&autograd::record(|| weight.square())?)?;
        wanted = rule(wanted, 2.0 * wanted, step, &mut state);
        assert!(
            (value(&weight) - wanted).abs() < 1e-12,
            "{weight} is not {wanted} at step {step}"
        );
    }
    Ok(())
}

/// Adam's direction, with both betas at 0.5 and 0.75 and an epsilon of 0.1.
fn adam(grad: f64, step: i32, [mean, square]: &mut [f64; 2]) -> f64 {
    *mean = 0.5 * *mean + 0.5 * grad;
    *square = 0.75 * *square + 0.25 * grad * grad;
    *mean / (1.0 - 0.5f64.powi(step)) / ((*square / (1.0 - 0.75f64.powi(step))).sqrt() + 0.1)
}

#[test]
fn descent_follows_its_rule() -> Result<()> {
    check(|w| Sgd::new(w, 0.1), |w, g, _, _| w - 0.1 * g)?;
    for nesterov in [false, true] {
        let options = SgdOptions::from(0.1)
            .momentum(0.5)
            .weight_decay(0.3)
            .nesterov(nesterov);
        check(
            |w| Sgd::new(w, options),
            |w, g, _, [velocity, _]| {
                let g = g + 0.3 * w;
                *velocity = 0.5 * *velocity + g;
                w - 0.1
                    * if nesterov {
                        g + 0.5 * *velocity
                    } else {
                        *velocity
                    }
            },
        )?;
    }
    Ok(())
}

#[test]
fn the_adaptive_algorithms_follow_their_rules() -> Result<()> {
    let options = AdamOptions::from(0.1)
        .betas([0.5, 0.75])
        .epsilon(0.1)
        .weight_decay(0.3);
    check(
        |w| Adam::new(w, options),
        |w, g, step, state| w - 0.1 * adam(g + 0.3 * w, step, state),
    )?;
    let options = AdamWOptions::from(0.1)
        .betas([0.5, 0.75])
        .epsilon(0.1)
        .weight_decay(0.3);
    check(
        |w| AdamW::new(w, options),
        |w, g, step, state| w - 0.1 * (adam(g, step, state) + 0.3 * w),
    )?;
    check(|w| Lamb::new(w, 0.1), |w, _, _, _| 0.9 * w)?;
    check(
        |w| Adagrad::new(w, AdagradOptions::from(0.1).epsilon(0.1)),
        |w, g, _, [sum, _]| {
            *sum += g * g;
            w - 0.1 * g / (*sum + 0.1).sqrt()
        },
    )?;
    for centred in [false, true] {
        let options = RmsPropOptions::from(0.1)
            .decay(0.5)
            .epsilon(0.1)
            .centred(centred);
        check(
            |w| RmsProp::new(w, options),
            |w, g, _, [mean, square]| {
                (*mean, *square) = (0.5 * (*mean + g), 0.5 * (*square + g * g));
                w - 0.1 * g / (*square - if centred { *mean * *mean } else { 0.0 } + 0.1).sqrt()
            },
        )?;
    }
    Ok(())
}

#[test]
fn steps_too_small_for_16_bits_add_up_and_a_write_is_respected() -> Result<()> {
    let weight = variable(1024.0, DType::F16)?;
    let mut sgd = Sgd::new([weight.clone()], 0.125)?;
    let mut descend = |steps| {
        (0..steps).try_for_each(|_| sgd.backward_step(&autograd::record(|| weight.sum(..))?))
    };
    descend(16)?;
    assert_eq!(value(&weight), 1022.0);
    weight.fill(1)?;
    descend(1)?;
    assert_eq!(value(&weight), 0.875);
    Ok(())
}

#[test]
fn tied_weights_move_once_and_unused_ones_stay() -> Result<()> {
    let (tied, sometimes) = (variable(0.0, DType::F32)?, variable(0.0, DType::F32)?);
    let mut sgd = Sgd::new([tied.clone(), sometimes.clone(), tied.clone()], 1.0)?;
    autograd::record(|| tied.add(&sometimes))?.backward()?;
    sgd.step()?;
    sgd.backward_step(&autograd::record(|| tied.mul(1))?)?;
    sgd.zero_grad()?;
    sgd.step()?;
    assert_eq!([value(&tied), value(&sometimes)], [-2.0, -1.0]);
    Ok(())
}

#[test]
fn bad_parameters_and_options_are_refused() -> Result<()> {
    let weight = || variable(0.0, DType::F32);
    let refusals = [
        (Adam::new([], 0.1), "no parameters"),
        (
            Adam::new([Array::zeros(&[1], DType::F32)?], 0.1),
            "attach_grad",
        ),
        (Adam::new([variable(0.0, DType::I32)?], 0.1), "floats"),
        (Adam::new([weight()?], f64::NAN), "`learning_rate`"),
        (
            Adam::new([weight()?], AdamOptions::default().betas([0.9, 1.0])),
            "`betas`",
        ),
    ];
    for (outcome, part) in refusals {
        let error = outcome.unwrap_err();
        assert!(
            error.operator() == "Adam" && error.message().contains(part),
            "{error}"
        );
    }
    let mut adam = Adam::new([weight()?], 0.1)?;
    assert!(adam.set_learning_rate(-1.0).is_err() && adam.restore(1, &[]).is_err());
    assert_eq!((adam.learning_rate(), adam.steps()), (0.1, 0));
    Ok(())
}
