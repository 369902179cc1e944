//! Descriptors and transfers. Known answers 1 to 13 are Deep Diamond's, and 14 follows oneDNN.

mod common;

use common::{DEFAULT, exclusive};
use ndweave_array::tensor::*;
use ndweave_array::{Array, DType, ErrorKind, Order, Result, runtime, waitall};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn blank<'a>(shape: &[usize], layout: impl Into<Layout<'a>>) -> Result<Array> {
    tensor(&desc(shape, None, layout)?)
}

fn holding<'a>(
    values: impl IntoIterator<Item = i32>,
    shape: &[usize],
    layout: impl Into<Layout<'a>>,
) -> Result<Array> {
    transfer_values(values, &blank(shape, layout)?).cloned()
}

fn logical(x: &Array) -> Result<Vec<i32>> {
    x.astype(DType::I32)?.to_vec()
}

fn memory(x: &Array) -> Result<Vec<i32>> {
    logical(&storage(x)?)
}

fn columns() -> Result<Array> {
    blank(&[3, 2, 1, 1], [1, 3, 1, 1])
}

macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            let _turn = exclusive(DEFAULT);
            $body
            Ok(())
        }
    )*};
}

tests! {
    fn answer_01_strides_of_tags() {
        assert_eq!(layout(&blank(&[3, 2, 2, 1], "nhwc")?), [4, 1, 2, 2]);
        assert_eq!(layout(&blank(&[2, 3, 4, 5], "nchw")?), [60, 20, 5, 1]);
    }

    fn answer_02_rows_to_columns() {
        let to_columns = connector(&holding(0.., &[2, 3], "nc")?, "cn")?;
        assert_eq!(layout(to_columns.output()), [1, 2]);
        assert_eq!(memory(to_columns.run()?)?, [0, 3, 1, 4, 2, 5]);
    }

    fn answer_03_a_transformer_between_views() {
        let x = holding((0..).step_by(10), &[2, 3, 4, 5], "nchw")?;
        let y = blank(&[2, 3, 4, 5], "nhwc")?;
        transformer(&view(&x, [1, 3, 4, 5])?, &view(&y, [1, 3, 4, 5])?)?.run()?;
        assert_eq!(memory(&y)?[34], 310);
    }

    fn answer_04_offsets() {
        let x = holding(0.., &[6, 1, 1, 1], ())?;
        let mut three = view(&x, &desc(&[1, 3, 1, 1], None, [3, 1, 1, 1])?)?;
        assert_eq!(memory(offset(&mut three, 3)?)?, [3, 4, 5]);
        assert_eq!(memory(offset(&mut view(&x, 4)?, 1)?)?, [1, 2, 3, 4]);
    }

    fn answer_05_offsets_are_absolute() {
        let x = holding(std::iter::repeat(100), &[1, 3, 3, 1], ())?;
        transfer_values([1, 2], offset(offset(&mut view(&x, [1, 2, 1, 1])?, 1)?, 1)?)?;
        assert_eq!(memory(&x)?, [100, 1, 100, 100, 2, 100, 100, 100, 100]);
    }

    fn answer_06_a_batcher() {
        let batch = batcher(&holding(1.., &[7, 2, 1, 1], ())?, &columns()?, None)?;
        assert_eq!(memory(batch.run(0, 0)?)?, [1, 3, 5, 2, 4, 6]);
        assert_eq!(memory(batch.run(1, 0)?)?, [3, 5, 7, 4, 6, 8]);
        for (from, to) in [(8, 0), (-1, 0), (0, -1)] {
            let refusal = batch.run(from as usize, to as usize).unwrap_err();
            assert_eq!((refusal.kind(), refusal.operator()), (ErrorKind::Index, "batcher"));
        }
        assert_eq!(memory(batch.output())?, [3, 5, 7, 4, 6, 8]);
    }

    fn answer_07_a_smaller_batch() {
        let batch = batcher(&holding(1.., &[7, 2, 1, 1], ())?, &columns()?, 2)?;
        assert_eq!(memory(batch.run(1, 1)?)?, [0, 3, 5, 0, 4, 6]);
    }

    fn answer_08_sequences() {
        let y = blank(&[2, 7, 1], "tnc")?;
        transfer(&holding(1.., &[2, 7, 1], "ntc")?, &y)?;
        assert_eq!(memory(&y)?, [1, 3, 5, 7, 9, 11, 13, 2, 4, 6, 8, 10, 12, 14]);
    }

    fn answer_09_a_view_along_the_second_axis() {
        let mut v = view(&holding(1.., &[2, 7, 1], "tnc")?, 3)?;
        let y = blank(&[2, 3, 1], "tnc")?;
        assert_eq!(memory(transfer(&v, &y)?)?, [1, 2, 3, 8, 9, 10]);
        assert_eq!(memory(transfer(offset(&mut v, 3)?, &y)?)?, [4, 5, 6, 11, 12, 13]);
    }

    fn answer_10_a_shuffler() {
        let shuffle = shuffler(&holding(1.., &[6, 2, 1, 1], ())?, &columns()?)?;
        shuffle.run(&[0, 2, 1])?;
        assert!(shuffle.run(&[0, 2, 1, 1]).is_err() && shuffle.run(&[0, 2, 8]).is_err());
        assert_eq!(memory(shuffle.output())?, [1, 5, 3, 2, 6, 4]);
        assert_eq!(memory(shuffle.run(&[0, 1])?)?, [1, 3, 3, 2, 4, 4]);
    }

    fn answer_11_saturation() {
        let of = |dtype| tensor(&desc(&[6, 2, 1, 1], dtype, ())?);
        let (x, y, z) = (of(DType::I8)?, of(DType::F32)?, of(DType::U8)?);
        transfer(transfer(transfer_values(-6..6, &x)?, &y)?, &z)?;
        assert_eq!(memory(&z)?, [0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5]);
    }

    fn answer_12_connectors() {
        let x = blank(&[2, 3, 4, 5], "nchw")?;
        assert!(connector(&x, "nchw")?.run()?.shares_buffer(&x));
        assert!(!connector(&x, "nhwc")?.run()?.shares_buffer(&x));
    }

    fn answer_13_shapes_and_prefixes() {
        let (x, y) = (holding([33; 4], &[2, 1, 2, 1], ())?, blank(&[2, 1, 1, 1], ())?);
        assert_eq!(transfer(&x, &y).unwrap_err().kind(), ErrorKind::Shape);
        assert_eq!(memory(transfer_values([1, 10], &x)?)?, [1, 10, 33, 33]);
    }

    fn answer_14_rounding() {
        let x = tensor(&desc(&[5], DType::I8, ())?)?;
        assert_eq!(memory(transfer_values([0.5f32, 1.5, 2.5, -1.5, 300.], &x)?)?, [0, 2, 2, -2, 127]);
    }

    fn a_broadcast_view_is_never_written() {
        let (x, rows) = (blank(&[2, 3], ())?, blank(&[3], ())?.broadcast_to(&[2, 3])?);
        assert!(tensor(&Desc::from(&rows)).is_err() && transfer(&x, &rows).is_err());
        assert!(shuffler(&x, &rows)?.run(&[0, 1]).is_err());
    }

    fn a_prepared_transfer_allocates_nothing() {
        let x = tensor(&desc(&[8, 3, 40, 40], DType::U8, "nhwc")?)?;
        let y = blank(&[4, 3, 40, 40], ())?;
        let whole = transformer(&view(&x, 4)?, &y)?;
        let (batch, shuffle) = (batcher(&x, &y, 3)?, shuffler(&x, &y)?);
        let before = runtime::allocations();
        for _ in 0..3 {
            whole.run().and(batch.run(5, 1)).and(shuffle.run(&[7, 0])).and(shuffle.run_random())?;
        }
        waitall()?;
        assert_eq!(runtime::allocations(), before);
    }
}

/// For each axis: its rank in memory, the gap after it, and whether it runs backwards.
type Arrangement = [(u8, isize, bool); 4];

fn arranged(shape: &[usize], dtype: DType, arrangement: Arrangement) -> Result<Array> {
    let mut axes: Vec<_> = (0..shape.len()).collect();
    axes.sort_by_key(|&axis| arrangement[axis].0);
    let (mut strides, mut step) = (vec![0; shape.len()], 1);
    for axis in axes {
        let (_, gap, is_reversed) = arrangement[axis];
        strides[axis] = (step + gap) * if is_reversed { -1 } else { 1 };
        step = (step + gap) * shape[axis] as isize;
    }
    tensor(&desc(shape, dtype, &strides[..])?)
}

fn arrangements() -> impl Strategy<Value = Arrangement> {
    let gaps = prop_oneof![4 => Just(0isize), 1 => 1..4isize];
    prop::array::uniform4((any::<u8>(), gaps, prop::bool::weighted(0.1)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Values that every dtype holds arrive, come back, and are computed on as in any other layout.
    #[test]
    fn layouts_and_dtypes_change_no_value(
        shape in prop::collection::vec(1usize..14, 1..=4),
        dtypes in prop::array::uniform2(prop::sample::select(&DType::REAL[1..])),
        arrangements in prop::array::uniform2(arrangements()),
        size in 1usize..6,
    ) {
        let _turn = exclusive(DEFAULT);
        let values: Vec<_> = (0..shape.iter().product::<usize>() as i32).map(|at| at * 7 % 101).collect();
        let usual = Array::from_slice(&values, &shape)?;
        let [x, y] = [0, 1].map(|at| arranged(&shape, dtypes[at], arrangements[at]).unwrap());
        let there = transformer(transfer(&usual, &x)?, &y)?;
        prop_assert_eq!(&logical(there.run()?)?, &values);
        x.fill(0)?;
        prop_assert_eq!(&logical(there.revert()?.run()?)?, &values);

        let program = |x: &Array| x.maximum(50)?.sort(0, Order::Ascending)?.sub(x)?.max(-1);
        let wide = arranged(&shape, DType::I32, arrangements[0])?;
        prop_assert_eq!(logical(&program(transfer(&x, &wide)?)?)?, logical(&program(&usual)?)?);

        let (count, each) = (shape[0], values.len() / shape[0]);
        let target = arranged(&[&[size], &shape[1..]].concat(), dtypes[1], arrangements[1])?;
        let (numbers, mut seen) = (Array::arange(0, count, 1, DType::I32)?, Vec::new());
        for batch in shuffler(&x, &target)?.epoch_with(&[&numbers])? {
            let batch = batch?;
            for (sample, number) in logical(&batch[0])?.chunks(each).zip(logical(&batch[1])?) {
                prop_assert_eq!(sample, &values[number as usize * each..][..each]);
                seen.push(number);
            }
        }
        seen.sort_unstable();
        prop_assert_eq!(seen, logical(&numbers)?);
    }
}
