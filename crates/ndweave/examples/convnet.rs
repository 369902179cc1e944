//! Trains a small convolutional network: `cargo run --release -p ndweave --example convnet`.
//!
//! Each image is noise with one bar in it, at a random place, and the task is to tell the bar's
//! direction. The program fails unless the network learns that.

use ndweave::nn::{self, BatchNorm, Conv2d, ConvOptions, Linear, Module, Sequential};
use ndweave::optim::{Adam, Optimiser};
use ndweave::{Array, DType, Result, autograd, random};

const SIDE: usize = 12;
const BATCH: usize = 32;
const STEPS: usize = 100;
/// For each class, the step from one pixel of its bar to the next, down and across.
const DIRECTIONS: [[i64; 2]; 4] = [[0, 1], [1, 0], [1, 1], [1, -1]];

/// New images of the shape (count, 1, SIDE, SIDE), and the class of each.
fn samples(count: usize) -> Result<(Array, Array)> {
    let side = SIDE as i64;
    let classes = random::randint(0, DIRECTIONS.len() as i64, &[count], DType::I64)?;
    let centres = random::randint(2, side - 2, &[count, 2], DType::I64)?.to_vec::<i64>()?;
    let mut pixels = vec![0f32; count * SIDE * SIDE];
    for (at, class) in classes.to_vec::<i64>()?.into_iter().enumerate() {
        let [down, across] = DIRECTIONS[class as usize];
        for step in -2..=2 {
            let (row, column) = (
                centres[2 * at] + step * down,
                centres[2 * at + 1] + step * across,
            );
            pixels[at * SIDE * SIDE + (row * side + column) as usize] = 1.0;
        }
    }
    let shape = [count, 1, SIDE, SIDE];
    let noise = random::normal(0, 0.2, &shape, DType::F32)?;
    Ok((Array::from_slice(&pixels, &shape)?.add(noise)?, classes))
}

fn network() -> Result<Sequential> {
    let same = ConvOptions::default().padding(1);
    Ok(Sequential::new()
        .then(Conv2d::new(1, 8, 3, same)?)
        .then(BatchNorm::new(8)?)
        .then(Array::relu)
        .then(|x: &Array| nn::max_pool(x, 2, Default::default()))
        .then(Conv2d::new(8, 16, 3, same)?)
        .then(Array::relu)
        .then(nn::global_max_pool)
        .then(Linear::new(16, DIRECTIONS.len())?))
}

/// The share of new images that the model gets right. Outside `record`, it runs in prediction mode.
fn accuracy(model: &impl Module) -> Result<f64> {
    let (images, classes) = samples(256)?;
    model
        .forward(&images)?
        .argmax(1)?
        .eq(classes)?
        .mean(..)?
        .item()
}

fn main() -> Result<()> {
    random::seed(0);
    let model = network()?;
    let mut optimiser = Adam::new(model.parameters(), 0.01)?;
    let before = accuracy(&model)?;
    for step in 1..=STEPS {
        let (images, classes) = samples(BATCH)?;
        let loss = autograd::record(|| {
            nn::cross_entropy(&model.forward(&images)?, &classes, Default::default())
        })?;
        optimiser.backward_step(&loss)?;
        if step % 20 == 0 {
            println!("step {step:3}: loss {:.4}", loss.item::<f32>()?);
        }
    }
    let after = accuracy(&model)?;
    println!("accuracy on new images: {before:.2} before training, {after:.2} after");
    assert!(after > 0.9, "the network has not learnt the task");
    Ok(())
}
