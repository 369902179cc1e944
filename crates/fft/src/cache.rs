//! The plans that were used last. Making one takes longer than running it.

use std::any::Any;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Float, Plan, Transform};

const MOST_PLANS: usize = 32;
/// The most that their lengths add up to. A plan has one to four complex numbers for each point.
const MOST_POINTS: usize = 1 << 23;

struct Entry {
    key: (Transform, usize),
    plan: Box<dyn Any + Send>,
}

/// The last used comes last.
static PLANS: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

fn plans() -> MutexGuard<'static, Vec<Entry>> {
    PLANS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the cache's lock, to be held across a `fork`.
pub fn freeze() -> impl Any {
    plans()
}

pub(crate) fn get_or_make<T: Float>(
    transform: Transform,
    length: usize,
    make: impl FnOnce() -> Option<Plan<T>>,
) -> Option<Plan<T>> {
    let key = (transform, length);
    let is_it = |entry: &Entry| entry.key == key && entry.plan.is::<Plan<T>>();
    {
        let mut plans = plans();
        if let Some(at) = plans.iter().rposition(is_it) {
            plans[at..].rotate_left(1);
            return plans.last()?.plan.downcast_ref().cloned();
        }
    }
    // The lock is free meanwhile, so that other lengths need not wait.
    let plan = make()?;
    if length <= MOST_POINTS {
        let mut plans = plans();
        plans.retain(|entry| !is_it(entry));
        let kept = Box::new(plan.clone());
        plans.push(Entry { key, plan: kept });
        let points = |plans: &[Entry]| plans.iter().map(|it| it.key.1).sum::<usize>();
        while plans.len() > MOST_PLANS || points(&plans) > MOST_POINTS {
            plans.remove(0);
        }
    }
    Some(plan)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_keeps_what_was_used_last_within_its_bounds() {
        let short = f32::plan(Transform::Forward, 1).unwrap();
        let is_cached = |length| get_or_make::<f32>(Transform::Forward, length, || None).is_some();
        let add = |length| get_or_make(Transform::Forward, length, || Some(short.clone()));
        for length in 2..100 {
            add(length);
            assert!(is_cached(1));
        }
        assert!(plans().len() == MOST_PLANS && is_cached(99) && !is_cached(2));
        add(MOST_POINTS);
        assert_eq!(plans().len(), 1);
        add(MOST_POINTS + 1);
        assert!(is_cached(MOST_POINTS) && !is_cached(MOST_POINTS + 1));
    }
}
