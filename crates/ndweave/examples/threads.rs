//! A benchmark: how much more small work two threads do than one, on arrays of their own.
//!
//! `cargo run --release --package ndweave --example threads`

use std::time::Instant;

use ndweave::{Array, DType, Result};

const TURNS: usize = 200_000;
const ROUNDS: usize = 15;

fn work() -> Result<()> {
    let (mut a, b) = (
        Array::ones(&[64], DType::F32)?,
        Array::ones(&[64], DType::F32)?,
    );
    for _ in 0..TURNS {
        a = &a * 0.5 + &b;
    }
    assert_eq!(a.get::<f32>(&[0])?, 2.);
    Ok(())
}

fn seconds_on(threads: usize) -> Result<f64> {
    let start = Instant::now();
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        (running.into_iter()).try_for_each(|it| it.join().expect("the values are right"))
    })?;
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    let (mut one, mut two) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        (one, two) = (one.min(seconds_on(1)?), two.min(seconds_on(2)?));
    }
    println!(
        "one thread takes {:.0} ns for a call",
        one / (2 * TURNS) as f64 * 1e9
    );
    println!("two threads do {:.2} times its work", 2. * one / two);
    Ok(())
}
