//! Construction, single elements, iteration, inferred extents and numbers on the left.

use ndweave_array::ErrorKind::{DType as WrongType, Index, OutOfMemory, Shape, Value};
use ndweave_array::{
    Array, DType, Device, INFER, Scalar, Storage, array, autograd, f16, with_device,
};

use crate::{assert_refused, tests};

tests! {
    fn from_vec_gives_an_ordinary_array() {
        let a = Array::from_vec(vec![1f32; 100_000], &[100, 1000])?;
        let before = &a + 1;
        a.fill(5)?;
        drop(a);
        assert_eq!(before.sum(..)?.item::<f32>()?, 200_000.);
        assert_eq!(Array::from_vec(Vec::<u8>::new(), &[3, 0])?.shape(), [3, 0]);
        assert!(Array::from_vec(vec![true], &[])?.item::<bool>()?);
        let elsewhere = with_device(Device::Cpu(1), || Array::from_vec(vec![1, 2], &[2]))?;
        assert_eq!((elsewhere.device(), elsewhere.to_vec()?), (Device::Cpu(1), vec![1, 2]));
        for shape in [&[2][..], &[4], &[]] {
            assert_refused(Array::from_vec(vec![1, 2, 3], shape), Shape, "the vector has 3");
        }
        assert_refused(Array::from_vec(vec![1], &[usize::MAX, 2]), Shape, "from_vec");
    }

    fn literals_nest_to_any_depth() {
        let (row, half) = ([1u8, 2], f16::from_f32(0.5));
        assert_eq!(array![[[[[[[row]]]]]]].shape(), [1, 1, 1, 1, 1, 1, 1, 2]);
        assert_eq!(array![[row, [3, 4],], [[5, 6], row],].to_vec::<u8>()?, [1, 2, 3, 4, 5, 6, 1, 2]);
        assert_eq!(array![[0f32; 0]; 3].shape(), [3, 0]);
        let dtypes = [array![1], array![1.], array![1., 2f32], array![true], array![half]];
        assert_eq!(dtypes.map(|a| a.dtype()), [DType::I32, DType::F64, DType::F32, DType::Bool, DType::F16]);
        assert!(with_device(Device::Gpu(999), || array![1]).exp().is_err());
        assert_eq!(std::iter::empty::<i64>().collect::<Array>().shape(), [0]);
    }

    fn from_fn_visits_each_index_in_order() {
        let a = Array::from_fn(&[2, 3, 4], |at| (12 * at[0] + 4 * at[1] + at[2]) as i32)?;
        assert_eq!(a.to_vec::<i32>()?, Vec::from_iter(0..24));
        assert_eq!(Array::from_fn(&[], |at| at.len() as u8 + 7)?.item::<u8>()?, 7);
        assert_eq!(Array::from_fn(&[4, 0], |_| -> f32 { unreachable!() })?.shape(), [4, 0]);
        assert_refused(Array::from_fn(&[1 << 58], |_| 0f64), OutOfMemory, "from_fn");
    }

    fn like_forms_keep_the_shape_dtype_and_device() {
        let a = array![[1i16, 2, 3]].to_device(Device::Cpu(2))?.transpose();
        for like in [a.zeros_like()?, a.ones_like()?, a.empty_like()?] {
            assert_eq!((like.shape(), like.dtype(), like.device()), (a.shape(), a.dtype(), a.device()));
            assert!(!like.shares_buffer(&a));
        }
        assert_eq!(array![[0f32, 2.]].to_storage(Storage::Csr)?.ones_like()?.to_vec::<f32>()?, [1., 1.]);
        assert_refused(Array::none().zeros_like(), Value, "zeros_like");
    }

    fn get_and_set_follow_strides() {
        let a = Array::arange(0, 6, 1, DType::I32)?.reshape(&[2, 3])?;
        let view = a.transpose().flip(&[0])?;
        view.set(&[0, 1], 9.7)?;
        assert_eq!((view.get::<i32>(&[1, 1])?, a.get::<i32>(&[1, 2])?), (4, 9));
        assert_eq!(a.sum(..)?.get::<i64>(&[])?, 19);
        for storage in [Storage::Csr, Storage::RowSparse] {
            let sparse = a.astype(DType::F32)?.to_storage(storage)?;
            assert_eq!((sparse.get::<f32>(&[0, 0])?, sparse.get::<f32>(&[1, 2])?), (0., 9.));
            assert_refused(sparse.set(&[0, 0], 1), Value, "needs a dense array");
        }
        assert_refused(a.get::<i32>(&[0]), Index, "one position for each axis");
        assert_refused(a.get::<i32>(&[0, usize::MAX]), Index, "out of range for the shape (2, 3)");
        assert_refused(a.set(&[2, 0], 1), Index, "set");
        assert_refused(a.get::<f32>(&[0, 0]), WrongType, "holds int32");
    }

    fn set_is_recorded() {
        let x = array![1f32, 2.];
        x.attach_grad()?;
        let y = autograd::record(|| {
            let y = &x * 3;
            y.set(&[0], 0).map(|()| y)
        })?;
        y.backward()?;
        assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [0., 3.]);
    }

    fn iterators_run_from_both_ends() {
        let a = Array::arange(0, 10, 1, DType::I32)?.reshape(&[2, 5])?;
        let mut columns = a.axis_iter(-1)?;
        assert_eq!(columns.next_back().unwrap().to_vec::<i32>()?, [4, 9]);
        assert_eq!((columns.nth(1).unwrap().to_vec::<i32>()?, columns.len()), (vec![1, 6], 2));
        assert_eq!(a.axis_chunks(1, 3)?.next_back().unwrap().to_vec::<i32>()?, [3, 4, 8, 9]);
        assert_eq!(a.axis_chunks(1, usize::MAX)?.next().unwrap().shape(), [2, 5]);
        let empty = Array::zeros(&[0, 2], DType::U8)?;
        assert_eq!((empty.axis_iter(0)?.count(), empty.axis_chunks(0, 4)?.count()), (0, 0));
        assert_eq!(empty.axis_iter(1)?.map(|it| it.size()).collect::<Vec<_>>(), [0, 0]);
        assert!(a.axis_iter(2).is_err() && a.sum(..)?.axis_iter(0).is_err());
        assert_refused(a.axis_chunks(0, 0), Value, "at least 1");
        assert_refused(a.iter::<u8>(), WrongType, "iter");

        let row = a.at(0)?;
        for (at, value) in row.iter::<i32>()?.enumerate() {
            row.set(&[4 - at], value)?;
        }
        assert_eq!(row.to_vec::<i32>()?, [4, 3, 2, 1, 0]);
    }

    fn whole_arrays_compare() {
        let (nan, empty) = (array![f64::NAN], array![0f32; 0]);
        assert!(!nan.array_equal(&nan)? && !nan.allclose(&nan, 1., 1.)?);
        assert!(empty.array_equal(&empty)? && empty.allclose(1, 0., 0.)?);
        assert!(array![f32::INFINITY].allclose(f64::INFINITY, 0., 0.)?);
        assert!(array![[1, 2], [1, 2]].allclose(array![1., 2.01], 0., 0.1)?);
        assert_refused(array![1, 2].allclose(array![1, 2, 3], 0., 0.), Shape, "allclose");
    }

    fn reshape_infers_one_extent() {
        let a = Array::arange(0, 12, 1, DType::I32)?;
        let b = a.reshape(&[2, INFER, 3])?;
        assert!(b.shape() == [2, 2, 3] && b.shares_buffer(&a));
        assert_eq!(b.transpose().reshape(&[INFER])?.get::<i32>(&[1])?, 6);
        assert_eq!(a.slice(..0)?.reshape(&[INFER, 3])?.shape(), [0, 3]);
        assert_eq!(a.slice(..1)?.reshape(&[])?.ndim(), 0);
        assert_refused(a.reshape(&[INFER, 5]), Shape, "do not divide by 5");
        assert_refused(a.reshape(&[INFER, INFER]), Shape, "only one extent");
        assert_refused(a.slice(..0)?.reshape(&[INFER, 0]), Shape, "could be anything");
        for shape in [&[usize::MAX][..], &[INFER, 1 << 40, 1 << 40]] {
            assert_refused(a.reshape(shape), Shape, "too large");
        }
    }

    fn any_number_can_stand_on_the_left() {
        let a = array![1f32, 2.];
        // Unsuffixed literals must stay unambiguous, even before a method call.
        assert_eq!((2.0 * &a).sum(..)?.item::<f32>()?, 6.);
        assert_eq!((1 - &a).sum(..)?.item::<f32>()?, -1.);
        let (rate, count, big) = (0.5f32, a.size(), u64::MAX);
        assert_eq!((&rate - &a).to_vec::<f32>()?, [-0.5, -1.5]);
        assert_eq!((&count / a.clone()).to_vec::<f32>()?, [2., 1.]);
        assert_eq!((&big - array![1u64]).to_vec::<u64>()?, [u64::MAX - 1]);
        assert_eq!((Scalar::from(rate) * &a).to_vec::<f32>()?, [0.5, 1.]);
        assert_eq!((f16::from_f32(3.) % &a).to_vec::<f32>()?, [0., 1.]);
        assert_eq!((true ^ a.gt(1)?).to_vec::<bool>()?, [true, false]);
    }
}
