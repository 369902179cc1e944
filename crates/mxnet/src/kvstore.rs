//! The key-value store of one process. A front end runs its own updater between [`Store::sums`] and
//! [`Store::replace`].

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_array::Array;
use ndweave_array::tape::unrecorded;
use ndweave_layout::{Result, Storage, Tuple, ensure, error};

/// What a value is stored under. One store has keys of one kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// An integer.
    Number(i64),
    /// A string.
    Name(String),
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}

/// Keys, each with one of the arrays that go with it.
pub type Pairs<'a> = Vec<(Key, &'a Array)>;

/// Arrays by key. No method waits for an array while it holds the lock, and none is recorded.
#[derive(Default)]
pub struct Store(Mutex<BTreeMap<Key, Array>>);

fn check_fits(key: &Key, stored: &Array, other: &Array) -> Result<()> {
    let (needed, given) = (Tuple(stored.shape()), Tuple(other.shape()));
    ensure!(
        needed.0 == given.0,
        Shape,
        "the value of the key {key} has the shape {needed}, not {given}"
    );
    Ok(())
}

/// Writes all or a part of a key's value to `target`.
fn deliver(key: &Key, value: &Array, target: &Array) -> Result<()> {
    check_fits(key, value, target)?;
    match value.device() == target.device() {
        true => target.assign(value),
        false => target.assign(value.to_device(target.device())?),
    }
}

impl Store {
    fn values(&self) -> MutexGuard<'_, BTreeMap<Key, Array>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The stored array itself, which an updater changes in place.
    pub fn get(&self, key: &Key) -> Result<Array> {
        let found = self.values().get(key).cloned();
        found.ok_or_else(|| error!(Value, "the key {key} has not been initialised"))
    }

    /// Stores a copy of each value under a new key.
    pub fn init(&self, pairs: Pairs<'_>) -> Result<()> {
        for (key, value) in pairs {
            let copy = unrecorded(|| value.copy())?;
            let mut values = self.values();
            ensure!(
                !values.contains_key(&key),
                Value,
                "the key {key} is initialised already"
            );
            let is_alike = |other| discriminant(other) == discriminant(&key);
            ensure!(
                values.keys().next().is_none_or(is_alike),
                Value,
                "a store's keys are all numbers or all strings"
            );
            values.insert(key, copy);
        }
        Ok(())
    }

    /// The sum of each key's values, as a new array on the stored one's device, in the keys' order.
    pub fn sums(&self, pairs: Pairs<'_>) -> Result<Vec<(Key, Array)>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in pairs {
            groups.entry(key).or_default().push(value);
        }
        let sum = |(key, values): (Key, Vec<&Array>)| {
            let device = self.get(&key)?.device();
            let moved = values.iter().map(|value| value.to_device(device));
            let mut moved = moved.collect::<Result<Vec<_>>>()?;
            if moved.len() > 1 {
                moved = crate::invoke("add_n", &moved.iter().collect::<Vec<_>>(), &[])?;
            }
            Ok((key, moved.remove(0)))
        };
        unrecorded(|| groups.into_iter().map(sum).collect())
    }

    /// What a push does without an updater. The key takes the sum's storage type.
    pub fn replace(&self, key: &Key, sum: Array) -> Result<()> {
        let stored = self.get(key)?;
        check_fits(key, &stored, &sum)?;
        let sum = unrecorded(|| sum.into_dtype(stored.dtype()))?;
        self.values().insert(key.clone(), sum);
        Ok(())
    }

    /// Copies stored values out.
    pub fn pull(&self, pairs: Pairs<'_>, ignores_sparse: bool) -> Result<()> {
        let mut wanted = pairs
            .into_iter()
            .filter(|(_, target)| !(ignores_sparse && target.is_sparse()));
        unrecorded(|| wanted.try_for_each(|(key, target)| deliver(&key, &self.get(&key)?, target)))
    }

    /// Copies some rows of row-sparse values out. Each pair has an array of `rows`.
    pub fn pull_rows(&self, pairs: Pairs<'_>, rows: &[&Array]) -> Result<()> {
        ensure!(
            pairs.len() == rows.len(),
            Value,
            "{} arrays to fill need as many arrays of rows, not {}",
            pairs.len(),
            rows.len()
        );
        for ((key, target), rows) in pairs.into_iter().zip(rows) {
            let stored = self.get(&key)?;
            ensure!(
                [stored.storage(), target.storage()] == [Storage::RowSparse; 2],
                Value,
                "rows of {key} can be pulled only from and to row_sparse arrays"
            );
            unrecorded(|| {
                let rows = rows.reshape(&[rows.size()])?.to_device(stored.device())?;
                deliver(&key, &stored.retain(&rows)?, target)
            })?;
        }
        Ok(())
    }
}
