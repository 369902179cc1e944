//! What the typed network operators add to those that the Python tests reach through MXNet's names:
//! their own checks, options and layers.

use ndweave_array::nn::*;
use ndweave_array::{Array, DType, ErrorKind, Result, autograd, random, vision};

fn noise(shape: &[usize]) -> Array {
    random::normal(0, 1, shape, DType::F64).unwrap()
}

fn numbers(array: &Array) -> Vec<f64> {
    array.astype(DType::F64).unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_close(got: &Array, wanted: &Array, tolerance: f64) {
    assert_eq!(got.shape(), wanted.shape());
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= tolerance;
    assert!(
        numbers(got).into_iter().zip(numbers(wanted)).all(is_close),
        "{got} is not {wanted}"
    );
}

/// Compares the gradient of a random weighting of `f(x)` with a central difference along a random direction.
#[track_caller]
fn check_gradient(shape: &[usize], f: impl Fn(&Array) -> Result<Array>) -> Result<()> {
    let (x, direction) = (noise(shape), noise(shape));
    let weights = noise(f(&x)?.shape());
    let total = |x: &Array| f(x)?.mul(&weights)?.sum(..);
    let difference = (total(&(&x + &direction * 1e-6))? - total(&(&x - &direction * 1e-6))?) / 2e-6;
    x.attach_grad()?;
    autograd::record(|| total(&x))?.backward()?;
    assert_close(
        &x.grad().unwrap().mul(direction)?.sum(..)?,
        &difference,
        1e-6,
    );
    Ok(())
}

#[test]
fn gradients_match_differences() -> Result<()> {
    random::seed(1);
    let (other, vector) = (noise(&[3, 4]), noise(&[4]));
    let shares = other.softmax(1)?.mul(other.gt(-0.5)?)?;
    let classes = Array::from_slice(&[3, -100, 0], &[3])?;
    let smoothed = CrossEntropyOptions::default().label_smoothing(0.2);
    // The first query sees no key.
    let mask = Array::from_slice(&[false, true, true], &[3, 1])?;
    let causal = AttentionOptions::default().is_causal(true);
    check_gradient(&[3, 4], silu)?;
    check_gradient(&[3, 4], |x| rms_norm(x, &vector, 0.1))?;
    check_gradient(&[4], |slopes| prelu(&other, slopes))?;
    check_gradient(&[3, 4], |x| attention(x, x, x, Some(&mask), causal))?;
    check_gradient(&[3, 4], |x| {
        cross_entropy(x, &classes, smoothed.ignore_index(-100))
    })?;
    check_gradient(&[3, 4], |x| cross_entropy(x, &shares, smoothed))?;
    check_gradient(&[3, 4], |x| {
        binary_cross_entropy_with_logits(x, &shares, Reduction::None)
    })?;
    check_gradient(&[3, 4], |x| kl_div(x, &shares, Reduction::Sum))?;
    check_gradient(&[3, 4], |x| smooth_l1_loss(x, &other, 0.7, Reduction::Mean))?;
    check_gradient(&[2, 5, 4], |x| linear(x, &other, None))?;
    let lstm = Rnn::new(
        4,
        3,
        2,
        RnnOptions::default()
            .cell(RnnCell::Lstm)
            .bidirectional(true),
    )?;
    check_gradient(&[3, 2, 4], |x| lstm.forward(x))
}

#[test]
fn a_transposed_convolution_is_the_gradient_of_the_convolution() -> Result<()> {
    random::seed(2);
    let options = ConvOptions::default()
        .stride([2, 3])
        .padding([1, 0])
        .dilation([2, 1])
        .groups(2);
    let (x, weight) = (noise(&[2, 4, 8, 10]), noise(&[6, 2, 3, 2]));
    x.attach_grad()?;
    let y = autograd::record(|| conv(&x, &weight, None, options))?;
    assert_eq!(y.shape(), [2, 6, 3, 3]);
    let given = noise(y.shape());
    autograd::Backward::new().head_with_grad(&y, &given).run()?;
    let transposed = conv_transpose(&given, &weight, None, options.output_padding([1, 2]))?;
    assert_close(&transposed, &x.grad().unwrap(), 1e-12);
    Ok(())
}

#[test]
fn ceil_mode_drops_a_window_that_starts_in_the_padding() -> Result<()> {
    let options = PoolOptions::default().padding(1).ceil_mode(true);
    let x = Array::arange(1, 6, 1, DType::F32)?.reshape(&[1, 1, 5])?;
    assert_eq!(numbers(&max_pool(&x, 2, options)?), [1., 3., 5.]);
    // The last window holds the 5 and one element of padding, and overhangs by one.
    assert_eq!(
        numbers(&avg_pool(&x.slice_axis(2, 1..)?, 3, options.stride(2))?)[2],
        2.5
    );
    Ok(())
}

#[test]
fn batch_norm_moves_its_statistics_in_the_forward_call_alone() -> Result<()> {
    let layer = BatchNorm::new(1)?;
    let x = Array::from_slice(&[8f32, 12.], &[2, 1])?;
    let statistics = || Array::stack(&[&layer.running_mean, &layer.running_var], 0).unwrap();
    let wanted = Array::from_slice(&[1., 0.9 + 0.1 * 8.], &[2, 1])?;
    let y = autograd::record(|| layer.forward(&x))?;
    assert_close(&statistics(), &wanted, 1e-6);
    y.backward()?;
    let predicted = layer.forward(&x)?;
    assert_close(&statistics(), &wanted, 1e-6);
    assert_close(&predicted, &((&x - 1) / 1.7f64.sqrt()), 1e-4);
    assert_eq!(layer.parameters().len(), 2);
    Ok(())
}

#[test]
fn class_numbers_and_their_probabilities_give_one_loss() -> Result<()> {
    random::seed(3);
    let (logits, classes) = (
        noise(&[2, 4, 3]),
        random::randint(0, 4, &[2, 3], DType::I32)?,
    );
    let each = CrossEntropyOptions::default().reduction(Reduction::None);
    let shares = classes
        .one_hot(4, 0.85, 0.05, DType::F64)?
        .swap_axes(1, 2)?;
    let smoothed = cross_entropy(&logits, &classes, each.label_smoothing(0.2))?;
    assert_close(&smoothed, &cross_entropy(&logits, &shares, each)?, 1e-12);
    assert_close(
        &smoothed,
        &logits.log_softmax(1)?.mul(shares)?.sum(1)?.neg()?,
        1e-12,
    );
    Ok(())
}

#[test]
fn a_class_out_of_range_is_an_error() -> Result<()> {
    let logits = Array::zeros(&[1, 3], DType::F32)?;
    for class in [-1, 3] {
        let target = Array::from_slice(&[class], &[1])?;
        let loss = cross_entropy(&logits, &target, Default::default());
        let error = loss.and_then(|loss| loss.item::<f32>()).unwrap_err();
        assert_eq!(
            (error.kind(), error.operator()),
            (ErrorKind::Value, "cross_entropy")
        );
    }
    Ok(())
}

#[test]
fn a_sequence_too_short_for_its_targets_has_an_infinite_loss() -> Result<()> {
    let (targets, lengths) = (
        Array::from_slice(&[1, 1, 1, -7], &[2, 2])?,
        Array::from_slice(&[2, 1], &[2])?,
    );
    let each = CtcOptions::default().reduction(Reduction::None);
    let losses = |steps, options| {
        ctc_loss(
            &Array::zeros(&[steps, 2, 2], DType::F64)?,
            &targets,
            None,
            Some(&lengths),
            options,
        )
    };
    let two_steps = numbers(&losses(2, each)?);
    assert!(two_steps[0] == f64::INFINITY && (two_steps[1] + 0.75f64.ln()).abs() < 1e-12);
    assert_eq!(numbers(&losses(2, each.zero_infinity(true))?)[0], 0.);
    assert_eq!(numbers(&losses(0, each)?), [f64::INFINITY; 2]);
    Ok(())
}

#[test]
fn a_recurrent_layer_carries_on_from_its_state() -> Result<()> {
    random::seed(4);
    let (Rnn { weights, options }, x) = (Rnn::lstm(3, 4)?, noise(&[5, 2, 3]));
    let (whole, _) = rnn(&x, &weights, None, None, options)?;
    let (_, state) = rnn(&x.slice(..2)?, &weights, None, None, options)?;
    let (rest, _) = rnn(&x.slice(2..)?, &weights, Some(&state), None, options)?;
    assert_close(&rest, &whole.slice(2..)?, 1e-12);
    Ok(())
}

#[test]
fn a_failed_load_writes_nothing() -> Result<()> {
    let layer = Linear::new(2, 2)?;
    let (before, zeros) = (numbers(&layer.weight), Array::zeros(&[2, 2], DType::F32)?);
    let error = layer.load(|_| Some(&zeros)).unwrap_err();
    assert!(
        error.message().contains("`bias` must have the shape (2,)"),
        "{error}"
    );
    assert_eq!(numbers(&layer.weight), before);
    Ok(())
}

/// A name, the ranks that the operands usually have, and a call.
type Operator = (
    &'static str,
    &'static [usize],
    fn(&[Array]) -> Result<Array>,
);

fn weights(x: &[Array]) -> [RnnWeights; 1] {
    let [input, hidden, bias] = [1, 2, 3].map(|at| x[at].clone());
    [RnnWeights {
        input,
        hidden,
        input_bias: bias.clone(),
        hidden_bias: bias,
        projection: None,
    }]
}

#[rustfmt::skip]
const OPERATORS: &[Operator] = &[
    ("linear", &[3, 2, 1], |x| linear(&x[0], &x[1], Some(&x[2]))),
    ("embedding", &[1, 2], |x| embedding(&x[0], &x[1])),
    ("flatten", &[3], |x| flatten(&x[0])),
    ("conv", &[4, 4], |x| conv(&x[0], &x[1], None, Default::default())),
    ("conv_transpose", &[3, 3], |x| conv_transpose(&x[0], &x[1], None, ConvOptions::default().stride(2).padding(1))),
    ("max_pool", &[4], |x| max_pool(&x[0], 2, PoolOptions::default().padding(1).ceil_mode(true))),
    ("avg_pool", &[4], |x| avg_pool(&x[0], [2, 1], PoolOptions::default().padding([1, 0]).counts_padding(false))),
    ("global_max_pool", &[4], |x| global_max_pool(&x[0])),
    ("global_avg_pool", &[3], |x| global_avg_pool(&x[0])),
    ("batch_norm", &[3, 1, 1], |x| batch_norm(&x[0], &x[1], &x[1], &x[2].copy()?, &x[2].copy()?, Default::default())),
    ("layer_norm", &[3, 2, 2], |x| layer_norm(&x[0], &x[1], &x[2], 0.1)),
    ("group_norm", &[3, 1, 1], |x| group_norm(&x[0], 2, &x[1], &x[2], 0.1)),
    ("instance_norm", &[3, 1, 1], |x| instance_norm(&x[0], &x[1], &x[2], 0.1)),
    ("rms_norm", &[2, 1], |x| rms_norm(&x[0], &x[1], 0.1)),
    ("local_response_norm", &[3], |x| local_response_norm(&x[0], 3, Default::default())),
    ("prelu", &[3, 1], |x| prelu(&x[0], &x[1])),
    ("attention", &[3, 3, 2], |x| attention(&x[0], &x[1], &x[2], None, AttentionOptions::default().is_causal(true))),
    ("cross_entropy", &[3, 2], |x| cross_entropy(&x[0], &x[1], CrossEntropyOptions::default().ignore_index(5))),
    ("mse_loss", &[2, 2], |x| mse_loss(&x[0], &x[1], Reduction::Mean)),
    ("ctc_loss", &[3, 2, 1], |x| ctc_loss(&x[0], &x[1], None, Some(&x[2]), Default::default())),
    ("sequence_last", &[3, 1], |x| sequence_last(&x[0], &x[1], SequenceLayout::BatchMajor)),
    ("sequence_reverse", &[2, 1], |x| sequence_reverse(&x[0], &x[1], SequenceLayout::TimeMajor)),
    ("rnn", &[3, 2, 2, 1], |x| Ok(rnn(&x[0], &weights(x), None, None, Default::default())?.0)),
    ("resize_bilinear", &[4], |x| vision::resize_bilinear(&x[0], [x[1].size(), 3], false)),
    ("adaptive_avg_pool2d", &[4], |x| vision::adaptive_avg_pool2d(&x[0], [1, x[1].size()])),
    ("upsample_nearest", &[4], |x| vision::upsample_nearest(&x[0], [2, x[1].size()])),
];

/// Most of these calls are wrong. Each is refused in the operator's name, or gives a result and a gradient.
#[test]
fn operands_of_any_shape_never_panic() -> Result<()> {
    let mut state = 1u64;
    let mut roll = |sides: usize| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) as usize % sides
    };
    for (name, ranks, operator) in OPERATORS {
        let mut accepted = 0;
        for _ in 0..5000 {
            let mut operand = |at: usize| {
                let usual = ranks.get(at).copied().filter(|_| roll(4) > 0);
                let rank = usual.unwrap_or_else(|| roll(5));
                let shape: Vec<_> = (0..rank)
                    .map(|_| [0, 1, 2, 2, 2, 2, 2, 2][roll(8)])
                    .collect();
                Array::zeros(
                    &shape,
                    [DType::F16, DType::F32, DType::F64, DType::I32][roll(4)],
                )
            };
            let x = (0..4).map(&mut operand).collect::<Result<Vec<_>>>()?;
            x[0].attach_grad()?;
            match autograd::record(|| operator(&x)) {
                Err(error) => assert_eq!(error.operator(), *name, "{error} for {x:?}"),
                Ok(y) => {
                    accepted += 1;
                    // A result that is empty, or was looked up by `x[0]`, may be a constant.
                    let _ = y.backward();
                    // An index or a class may be out of range, which shows only now.
                    let _ = y.wait_to_read();
                    let _ = x[0].grad().unwrap().wait_to_read();
                }
            }
            if accepted == 30 {
                break;
            }
        }
        assert_eq!(accepted, 30, "{name}");
    }
    // Failures that nothing has read would otherwise be printed at exit.
    let _ = ndweave_array::waitall();
    Ok(())
}
