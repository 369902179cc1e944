//! A `Generator` gives the shared generator's numbers, from a state of its own.

use ndweave_array::DType::{F32, I64};
use ndweave_array::random::{self, Generator};
use ndweave_array::{Array, ErrorKind, Order, array};

use crate::{assert_refused, tests};

tests! {
    fn it_gives_what_the_functions_give_after_the_same_seed() {
        let (mut rng, weights) = (Generator::new(3), array![1., 2., 3., 4., 5., 6.]);
        random::seed(3);
        macro_rules! compare {
            ($($function:ident $arguments:tt),*) => {$(
                assert!(rng.$function $arguments?.array_equal(&random::$function $arguments?)?, stringify!($function));
            )*};
        }
        compare!(
            uniform(0, &weights, &[6], F32), normal(1, 2, &[9], F32), exponential(2, &[9], F32),
            gamma(2, 3, &[9], F32), poisson(40, &[9], F32), negative_binomial(9, 0.1, &[9], F32),
            generalized_negative_binomial(40, 0.5, &[9], F32), randint(0, 1000, &[9], I64),
            multinomial(&weights, 20), permutation(20), shuffle(&weights)
        );
    }

    fn it_neither_disturbs_nor_follows_the_shared_generator() {
        let shared = || random::uniform(0, 1, &[4], F32)?.to_vec::<f32>();
        random::seed(1);
        let expected = [shared()?, shared()?];
        let mut rng = Generator::new(2);
        let mut clone = rng.clone();
        random::seed(1);
        let (first, own) = (shared()?, rng.uniform(0, 1, &[4], F32)?);
        assert_eq!([first, shared()?], expected);
        random::seed(9);
        assert!(own.array_equal(&clone.uniform(0, 1, &[4], F32)?)?);
        assert!(!own.array_equal(&rng.uniform(0, 1, &[4], F32)?)?);
    }

    fn scopes_nest_and_end_with_a_panic() {
        let draw = || random::randint(0, i64::MAX, &[], I64).unwrap().item::<i64>().unwrap();
        let two = |seed| Generator::new(seed).scope(|| [draw(), draw()]);
        let (mut outer, mut inner) = (Generator::new(1), Generator::new(2));
        let drawn = outer.scope(|| {
            let first = draw();
            let failing = || inner.scope(|| std::panic::resume_unwind(Box::new(draw())));
            let outcome: Result<(), _> = std::panic::catch_unwind(std::panic::AssertUnwindSafe(failing));
            assert!(outcome.is_err());
            [first, draw()]
        });
        assert_eq!((drawn, inner.scope(draw)), (two(1), two(2)[1]));
    }

    fn permutations_are_complete_and_bad_arguments_are_refused() {
        let mut rng = Generator::new(5);
        for count in [0, 1, 1000] {
            let (order, all) = (rng.permutation(count)?, Array::arange(0, count, 1, I64)?);
            assert!(order.sort(0, Order::Ascending)?.array_equal(&all)?);
            assert_eq!(order.array_equal(&all)?, count < 2);
        }
        assert_refused(rng.permutation(usize::MAX), ErrorKind::Shape, "permutation");
        assert_refused(rng.normal(0, 1, &[2], I64), ErrorKind::DType, "must be a float");
        assert_refused(rng.normal(0, -1, &[2], F32)?.to_vec::<f32>(), ErrorKind::Value, "scale");
    }
}
