//! Adding through an array of indices, against a plain loop.

mod common;

use common::{Random, Stored, Tensor, run};
use ndweave_cpu::SimdLevel;
use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::DType;

/// Adds row `i` of `values` to row `rows[i]` of `table`. Says whether that succeeded.
fn add_rows(table: &Tensor, rows: &[f64], values: &Tensor, dtype: DType) -> (bool, Vec<f64>) {
    let spread = |values: &[f64], strides: [isize; 2], shape: &[usize]| Tensor {
        strides: strides.to_vec(),
        ..Tensor::new(shape, values.to_vec())
    };
    let (target, rows) = (
        spread(&table.values, [0, 1], &values.shape),
        spread(rows, [1, 0], &values.shape),
    );
    let axis = IndexedAxis {
        axis: 0,
        extent: table.shape[0],
        stride: table.strides[0],
    };
    let primitive = Primitive::ScatterAdd {
        axes: [axis].into_iter().collect(),
        mode: IndexMode::Checked,
    };
    let mut inputs = [Stored::new(values, dtype), Stored::new(&rows, DType::I64)];
    let mut output = Stored::new(&target, dtype);
    let result = run(&primitive, &mut inputs, &mut output, (SimdLevel::Avx512, 3));
    (result.is_ok(), output.values())
}

#[test]
fn repeated_indices_add_up_in_order() {
    let mut random = Random(5);
    for (count, width) in [(1, 1), (5000, 1), (300, 37), (9, 5000)] {
        let (table, values) = (random.tensor(&[4, width]), random.tensor(&[count, width]));
        let rows: Vec<_> = (0..count)
            .map(|_| random.between(0, 7) as f64 - 4.0)
            .collect();
        for dtype in [DType::F32, DType::F64] {
            let mut expected = table.values.clone();
            for (at, value) in values.values.iter().enumerate() {
                let total =
                    &mut expected[rows[at / width].rem_euclid(4.0) as usize * width + at % width];
                *total += value;
                if dtype == DType::F32 {
                    *total = f64::from(*total as f32);
                }
            }
            assert_eq!(add_rows(&table, &rows, &values, dtype), (true, expected));
        }
    }
}

/// Threads share rising rows. The tests' threads go backwards, which would reorder a repeat.
#[test]
fn one_repeat_among_rising_indices_keeps_its_order() {
    const COUNT: usize = 2048;
    const WIDTH: usize = 64;
    let mut random = Random(7);
    let (table, values) = (
        random.tensor(&[COUNT, WIDTH]),
        random.tensor(&[COUNT, WIDTH]),
    );
    // With all their digits in use, the values show the order in which they are added.
    let thirds = values.values.iter().map(|&it| f64::from(it as f32 / 3.0));
    let values = Tensor::new(&values.shape, thirds.collect());
    for repeat in [0, 1, COUNT / 2, COUNT - 1] {
        let mut rows: Vec<_> = (0..COUNT).map(|row| row as f64).collect();
        rows[repeat] = rows[repeat.saturating_sub(1)];
        let mut expected = table.values.clone();
        for (at, value) in values.values.iter().enumerate() {
            let total = &mut expected[rows[at / WIDTH] as usize * WIDTH + at % WIDTH];
            *total = f64::from((*total + value) as f32);
        }
        let found = add_rows(&table, &rows, &values, DType::F32);
        assert!(found == (true, expected), "a repeat at {repeat}");
    }
}

#[test]
fn a_bad_index_leaves_the_output_alone() {
    let mut random = Random(6);
    let (table, values) = (random.tensor(&[4, 3000]), random.tensor(&[3, 3000]));
    assert_eq!(
        add_rows(&table, &[0.0, 1.0, 4.0], &values, DType::F32),
        (false, table.values)
    );
}
