//! Symbols of computations that were recorded through the typed Rust API.

use ndweave_array::autograd::{self, Function, GradReq};
use ndweave_array::ops::nn::{
    self, BatchNormOptions, ConvOptions, CtcOptions, PoolOptions, RnnOptions, RnnWeights,
};
use ndweave_array::ops::vision;
use ndweave_array::{Array, DType, IndexMode, Order, Result, Slice, Storage, idx};
use ndweave_mxnet::Symbol;

/// Values without ties or zeros, which differ with `seed`.
fn sample(shape: &[usize], seed: usize) -> Array {
    let value = |at: usize| ((at * at + 7 * seed + 1) as f64).sin();
    let values: Vec<_> = (0..shape.iter().product()).map(value).collect();
    Array::from_slice(&values, shape).unwrap()
}

fn assert_close(name: &str, actual: &Array, expected: &Array) -> Result<()> {
    let [actual, expected] = [actual, expected].map(|it| it.to_storage(Storage::Dense).unwrap());
    assert_eq!(actual.shape(), expected.shape(), "{name}");
    let is_close = actual
        .is_close(&expected, 1e-9, 1e-12)?
        .all(..)?
        .item::<bool>()?;
    assert!(is_close, "{name}: {actual} is not {expected}");
    Ok(())
}

type Program = fn(&Array) -> Result<Array>;

/// Records the program, and checks that its symbol has the same values and gradient on other input.
fn check(name: &str, program: Program, reload: fn(Symbol) -> Result<Symbol>) -> Result<()> {
    let record = |seed| {
        let x = sample(&[2, 2, 4, 4], seed);
        x.attach_grad()?;
        autograd::record(|| program(&x)).map(|y| (x, y))
    };
    let symbol = reload(Symbol::recorded(&record(0)?.1)?)?;
    assert_eq!(symbol.list_arguments(), ["var0"], "{name}");

    let (x, y) = record(1)?;
    assert_eq!(symbol.infer(&[])?.outputs, [(&y).into()], "{name}");
    let (weights, gradient) = (sample(y.shape(), 2), x.full_like(0)?);
    autograd::Backward::new()
        .head_with_grad(&y, &weights)
        .run()?;
    let executor = symbol.bind(
        &[x.copy()?],
        &[Some((gradient.clone(), GradReq::Write))],
        &[],
    )?;
    assert_close(name, &executor.forward(true)?[0], &y)?;
    executor.backward(&[&weights])?;
    assert_close(name, &gradient, &x.grad().unwrap())
}

fn regions() -> Result<Array> {
    Array::from_slice(&[1., 0., 0., 3., 2.], &[1, 5])
}

#[test]
fn a_recorded_computation_is_saved_loaded_and_differentiated() -> Result<()> {
    let programs: &[(&str, Program)] = &[
        ("arithmetic", |x| {
            (2.0 * x + 1.0).tanh()?.mul(x.flip(&[1, 3])?)?.std(2, 1)
        }),
        ("topk", |x| {
            x.topk(2, -1, Order::Descending)?.0.log_softmax(0)
        }),
        ("writes", |x| {
            let y = x.transpose().exp()?;
            y.assign_at(
                &idx![Slice::from(..).step(-2), 1],
                x.at(0)?.at(0)?.at(0)?.slice(..2)?,
            )?;
            y.put_along_axis(&y.argmax(0)?.expand_dims(0)?, 0, 0)?;
            Ok(y)
        }),
        ("conv", |x| {
            nn::conv(
                x,
                x,
                Some(&x.sum([1, 2, 3])?),
                ConvOptions::default().padding(1),
            )
        }),
        ("conv_transpose", |x| {
            nn::conv_transpose(x, x, None, ConvOptions::default().stride(2))
        }),
        ("pooling", |x| {
            nn::avg_pool(
                &nn::max_pool(x, 2, PoolOptions::default().stride(1))?,
                2,
                PoolOptions::default(),
            )
        }),
        ("layer_norm", |x| {
            nn::layer_norm(x, &x.at(0)?, &x.at(1)?, 1e-5)
        }),
        ("rms_norm", |x| nn::rms_norm(x, &x.at(0)?, 1e-5)),
        ("batch_norm", |x| {
            let (gain, ones) = (x.mean([0, 2, 3])?, Array::ones(&[2], DType::F64)?);
            nn::batch_norm(
                x,
                &gain,
                &gain,
                &ones,
                &ones.copy()?,
                BatchNormOptions::default(),
            )
        }),
        ("cross_entropy", |x| {
            let targets = Array::from_slice(&[3i64, 0], &[2])?;
            nn::cross_entropy(&x.reshape(&[2, 32])?, &targets, Default::default())
        }),
        ("ctc_loss", |x| {
            let targets = Array::from_slice(&[1i64, 2, 3, 3], &[2, 2])?;
            nn::ctc_loss(
                &x.reshape(&[8, 2, 4])?,
                &targets,
                None,
                None,
                CtcOptions::default(),
            )
        }),
        ("gru", |x| {
            let rows = x.reshape(&[32, 2])?;
            let bias = rows.slice(12..18)?.sum(1)?;
            let weights = [RnnWeights {
                input: rows.slice(..6)?,
                hidden: rows.slice(6..12)?,
                input_bias: bias.clone(),
                hidden_bias: bias,
                projection: None,
            }];
            Ok(nn::gru(
                &x.reshape(&[8, 4, 2])?,
                &weights,
                None,
                None,
                RnnOptions::default(),
            )?
            .0)
        }),
        ("resize", |x| vision::resize_bilinear(x, [3, 6], false)),
        ("roi_pool", |x| {
            vision::roi_pool(x, &regions()?, [2, 2], 1.0)
        }),
        ("roi_align", |x| {
            vision::roi_align(x, &regions()?, [2, 2], Default::default())
        }),
        ("sparse", |x| {
            let (dense, rows) = (x.reshape(&[8, 8])?, Array::from_slice(&[2i64, 0], &[2])?);
            let csr = dense
                .relu()?
                .to_storage(Storage::Csr)?
                .transpose()
                .slice(1..)?;
            csr.take(&rows, 0, IndexMode::Clip)?.matmul(&dense)
        }),
    ];
    let reload = |symbol: Symbol| Symbol::from_json(&symbol.try_to_json()?);
    (programs.iter()).try_for_each(|&(name, program)| check(name, program, reload))
}

#[test]
fn dropout_draws_a_new_mask_in_training_alone() -> Result<()> {
    let x = Array::ones(&[256], DType::F32)?;
    x.attach_grad()?;
    let symbol = Symbol::recorded(&autograd::record(|| nn::dropout(&x, 0.5))?)?;
    let executor = Symbol::from_json(&symbol.to_json())?.bind(&[x], &[None], &[])?;
    let run = |is_training| executor.forward(is_training)?[0].to_vec::<f32>();
    assert_ne!(run(true)?, run(true)?);
    assert_eq!(run(false)?, [1.; 256]);
    Ok(())
}

/// Rounds, and passes the gradient straight through.
struct Quantise;

impl Function for Quantise {
    fn forward(&self, inputs: &[&Array], _: &mut Vec<Array>) -> Result<Vec<Array>> {
        Ok(vec![inputs[0].round()?])
    }

    fn backward(&self, gradients: &[Array], _: &[Array]) -> Result<Vec<Option<Array>>> {
        Ok(vec![Some(gradients[0].clone())])
    }
}

#[test]
fn a_function_of_ones_own_runs_but_is_not_saved() -> Result<()> {
    check(
        "function",
        |x| Quantise.apply(&[x])?[0].mul(x),
        |symbol| {
            let refusal = symbol.try_to_json().unwrap_err().to_string();
            assert!(refusal.contains("cannot be saved"), "{refusal}");
            assert!(Symbol::from_json(&symbol.to_json()).is_err());
            Ok(symbol)
        },
    )
}
