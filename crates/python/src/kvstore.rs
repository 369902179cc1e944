//! The key-value store behind `ndweave.kvstore`.

use ndweave_layout::Result;
use ndweave_mxnet::kvstore::{self, Key, Pairs};
use pyo3::prelude::*;

use crate::array::{Given, Wrapped, arrays};
use crate::error::guard;

#[derive(FromPyObject, IntoPyObject)]
enum PyKey {
    Number(i64),
    Name(String),
}

impl PyKey {
    fn key(&self) -> Key {
        match self {
            Self::Number(number) => Key::Number(*number),
            Self::Name(name) => Key::Name(name.clone()),
        }
    }
}

impl From<Key> for PyKey {
    fn from(key: Key) -> Self {
        match key {
            Key::Number(number) => Self::Number(number),
            Key::Name(name) => Self::Name(name),
        }
    }
}

type GivenPairs<'py> = Vec<(PyKey, Given<'py>)>;

fn pairs<'a>(given: &'a GivenPairs<'_>) -> Pairs<'a> {
    let pair = |(key, value): &'a (PyKey, Given<'_>)| (key.key(), value.get().array());
    given.iter().map(pair).collect()
}

fn named<R>(name: &'static str, call: impl FnOnce() -> Result<R>) -> PyResult<R> {
    guard(|| call().map_err(|error| error.named(name)))
}

#[pyclass(frozen, module = "ndweave._core")]
pub struct Store(kvstore::Store);

#[pymethods]
impl Store {
    #[new]
    fn new() -> Self {
        Self(Default::default())
    }

    fn get(&self, key: PyKey) -> PyResult<Wrapped> {
        guard(|| self.0.get(&key.key())).map(Wrapped)
    }

    fn init(&self, given: GivenPairs<'_>) -> PyResult<()> {
        named("init", || self.0.init(pairs(&given)))
    }

    fn sums(&self, given: GivenPairs<'_>) -> PyResult<Vec<(PyKey, Wrapped)>> {
        let sums = named("push", || self.0.sums(pairs(&given)))?.into_iter();
        Ok(sums.map(|(key, sum)| (key.into(), Wrapped(sum))).collect())
    }

    fn replace(&self, key: PyKey, sum: Given<'_>) -> PyResult<()> {
        let sum = sum.get().array().clone();
        named("push", || self.0.replace(&key.key(), sum))
    }

    fn pull(&self, given: GivenPairs<'_>, ignores_sparse: bool) -> PyResult<()> {
        named("pull", || self.0.pull(pairs(&given), ignores_sparse))
    }

    fn pull_rows(&self, given: GivenPairs<'_>, rows: Vec<Given<'_>>) -> PyResult<()> {
        let pull = || self.0.pull_rows(pairs(&given), &arrays(&rows));
        named("row_sparse_pull", pull)
    }
}
