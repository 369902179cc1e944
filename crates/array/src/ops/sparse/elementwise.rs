//! Elementwise ops with sparse operands.
//!
//! No list says which elementwise ops keep zeros. Each call is tried on a zero, so `x > 0` and
//! `clip(x, -1, 1)` are sparse, while `x > -1` and `clip(x, 1, 2)` are not.

use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, DType, Device, Result, Storage, rules};
use smallvec::SmallVec;

use super::convert::{room_for, warn_of_dense};
use super::indices::contiguous;
use super::pattern::{Pattern, Places};
use super::product::{Factor, multiply};
use super::{Stored, fall_back, on_parts};
use crate::elementwise::binary::{ADD, DIV, MUL, SUB};
use crate::elementwise::{Arg, COPY, Call};
use crate::runtime::check_together;
use crate::{Array, host, with_device};

impl Call<'_> {
    /// Runs `action` on this call with each array replaced.
    fn on<R>(
        &self,
        replace: impl FnMut(&Array) -> Result<Array>,
        action: impl FnOnce(Call<'_>) -> Result<R>,
    ) -> Result<R> {
        let arrays = self
            .arrays()
            .map(replace)
            .collect::<Result<SmallVec<[_; 3]>>>()?;
        let mut arrays = arrays.iter();
        let args = self.args().iter().map(|&arg| {
            arg.array()
                .and_then(|_| arrays.next())
                .map_or(arg, Arg::Array)
        });
        action(self.with_args(&args.collect::<SmallVec<[_; 3]>>()))
    }

    /// Whether every array is sparse, all alike, and zeros in them give zero.
    fn keeps_zeros(&self, model: &Array) -> Result<bool> {
        let is_alike = |arg: &Arg<'_>| match arg {
            Arg::Array(it) => (it.storage(), it.shape()) == (model.storage(), model.shape()),
            Arg::Scalar(_) => true,
            Arg::Position(_) => false,
        };
        if !self.args().iter().all(is_alike) {
            return Ok(false);
        }
        let zero =
            |array: &Array| with_device(Device::default(), || Array::zeros(&[], array.dtype()));
        Ok(host::scalar(&self.on(zero, |call| call.evaluate())?)?.to_f64() == 0.0)
    }

    /// Whether this scales `sparse` by a dense array. Zeros then stay, even beside a NaN.
    fn scales(&self, sparse: &Array) -> bool {
        let [Arg::Array(left), Arg::Array(right)] = self.args() else {
            return false;
        };
        let scales = self.name() == MUL.name || self.name() == DIV.name && left.is_sparse();
        let factor = if left.is_sparse() { right } else { left };
        scales
            && !factor.is_sparse()
            && rules::broadcasts_to(factor.shape(), sparse.shape()).is_ok()
    }

    /// The values at the entries of `sparse`, which is the only sparse operand.
    fn at_entries(&self, sparse: &Array, stored: &Stored, places: &Places) -> Result<Array> {
        let entries = |array: &Array| match array.is_sparse() {
            true => Ok(stored.values.clone()),
            false => places.read(&array.broadcast_to(sparse.shape())?),
        };
        contiguous(&self.on(entries, |call| call.evaluate())?)
    }

    /// The result, if it can be sparse.
    fn sparse_result(&self) -> Result<Option<Stored>> {
        let model = self.first_sparse();
        self.arrays()
            .try_for_each(|array| check_together(array.device(), model.device()))?;
        if self.is(&COPY) && self.types.result == model.dtype() {
            return model.unchecked().map(Some);
        } else if self.scales(model) {
            let stored = model.stored()?;
            let values = self.at_entries(model, &stored, &stored.pattern.places()?)?;
            return Ok(Some(stored.with_values(values)));
        } else if !self.keeps_zeros(model)? {
            return Ok(None);
        }
        let all = Stored::united(
            &self
                .arrays()
                .map(Array::stored)
                .collect::<Result<Vec<_>>>()?,
        )?;
        let mut each = all.iter();
        let values = |_: &Array| Ok(each.next().unwrap_or(&all[0]).values.clone());
        let result = all[0].with_values(self.on(values, |call| call.evaluate())?);
        match all.len() > 1 && model.storage() == Storage::Csr {
            true => result.pruned().map(Some),
            false => Ok(Some(result)),
        }
    }

    fn first_sparse(&self) -> &Array {
        let sparse = self.arrays().find(|array| array.is_sparse());
        sparse.expect("only a call with a sparse operand comes here")
    }

    /// `evaluate`, for a call with a sparse operand, whose operands broadcast to `shape`.
    #[cold]
    pub(crate) fn evaluate_sparse(&self, shape: &[usize]) -> Result<Array> {
        let model = self.first_sparse();
        on_parts(model, || {
            if model.shape() == shape
                && let Some(result) = self.sparse_result()?
            {
                return result.into_array();
            }
            let result = match model.shape() == shape {
                true => room_for(model, self.types.result)?,
                false => model.new_result(shape, self.types.result)?,
            };
            if !self
                .arrays()
                .any(|it| !it.is_sparse() && it.size() == result.size())
            {
                warn_of_dense(self.name(), model)?;
            }
            self.store_in_dense(&result)?;
            Ok(result)
        })
    }

    /// `store`, where an operand or the target is sparse.
    #[cold]
    pub(crate) fn store_sparse(&self, target: &Array) -> Result<()> {
        self.arrays()
            .try_for_each(|array| rules::broadcasts_to(array.shape(), target.shape()))?;
        if !target.is_sparse() {
            return on_parts(target, || self.store_in_dense(target));
        }
        let (shape, storage) = (target.shape(), target.storage());
        let convert = |value: &Array| {
            on_parts(value, || {
                Stored::of(value, storage)?.converted(target.dtype(), target.device())
            })
        };
        let compute = || {
            let stored = on_parts(target, || match self.args() {
                [Arg::Scalar(value)] if self.is(&COPY) && value.to_f64() == 0.0 => {
                    Stored::zeros(shape, target.dtype(), storage)
                }
                [Arg::Array(value)] if self.is(&COPY) && value.shape() == shape => {
                    convert(&value.in_dtype(self.types.result)?)
                }
                _ => convert(&self.evaluate_over(shape)?),
            })?;
            // The old parts are about to go, so the new ones must be known not to have failed.
            stored.values.wait_to_read().map(|()| stored)
        };
        if self.arrays().any(|array| array.shares_buffer(target)) {
            return target.sparse_contents()?.update(compute);
        }
        target.sparse_contents()?.replace(compute()?, None);
        Ok(())
    }

    /// Computes with zeros for a sparse operand, and then puts its entries right.
    fn store_in_dense(&self, target: &Array) -> Result<()> {
        let sparse = self.first_sparse();
        let is_other = |array: &Array| array.is_sparse() && !array.is_same_view(sparse);
        let has_position = self
            .args()
            .iter()
            .any(|arg| matches!(arg, Arg::Position(_)));
        let is_awkward = sparse.shape() != target.shape() || has_position;
        if is_awkward || self.arrays().any(is_other) {
            let simplify = |array: &Array| match is_awkward || is_other(array) {
                true => array.clone().into_storage(Storage::Dense),
                false => Ok(array.clone()),
            };
            return self.on(simplify, |call| call.write_to(target));
        } else if self.is(&COPY) && sparse.device() != target.device() {
            return self.on(
                |array| array.to_device(target.device()),
                |call| call.write_to(target),
            );
        }
        let stored = sparse.stored()?;
        let places = stored.pattern.places()?;
        let values = self.at_entries(sparse, &stored, &places)?;
        let is_update = matches!(self.args(), [Arg::Array(left), _] if left.is_same_view(target));
        if !(is_update && (self.is(&ADD) || self.is(&SUB))) {
            let zero = |array: &Array| match array.is_sparse() {
                true => Array::zeros(&[], array.dtype()),
                false => Ok(array.clone()),
            };
            self.on(zero, |call| call.write_to(target))?;
        }
        places.write(target, &values)
    }

    /// `fold`, for a call with a sparse operand.
    #[cold]
    pub(crate) fn fold_sparse(&self, combine: Reduce, axes: AxisSet) -> Result<Array> {
        let model = self.first_sparse();
        on_parts(model, || {
            let is_sum =
                combine == Reduce::Sum && self.arrays().count() == 1 && self.keeps_zeros(model)?;
            if !is_sum {
                return self.on(
                    |array| fall_back(self.name(), array),
                    |call| call.reduce(combine, axes),
                );
            }
            let (Stored { pattern, values }, shape) =
                (model.stored()?, rules::reduced(model.shape(), axes, true));
            let sum = |axes| self.on(|_| Ok(values.clone()), |call| call.reduce(combine, axes));
            let along = (axes.contains(0), axes.contains(1));
            match (model.storage(), along) {
                (Storage::RowSparse, (true, _)) => sum(axes),
                (Storage::Csr, (true, true)) => sum(AxisSet::all(1))?.reshape(&shape),
                (Storage::RowSparse, _) => {
                    let pattern = Pattern::new(&shape, None, pattern.indices.clone());
                    Stored::new(pattern, sum(axes)?)
                        .into_array()?
                        .to_storage(Storage::Dense)
                }
                _ => {
                    let terms = self.on(|_| Ok(values.clone()), |call| call.evaluate())?;
                    sum_csr(&pattern, terms, along)?
                        .reshape(&shape)?
                        .into_dtype(self.types.result)
                }
            }
        })
    }
}

/// Sums a matrix along at most one axis, as a product with ones in the widest dtype.
fn sum_csr(pattern: &std::sync::Arc<Pattern>, terms: Array, along: (bool, bool)) -> Result<Array> {
    let (rows, dtype) = (
        pattern.shape[0],
        if terms.dtype().is_float() {
            DType::F64
        } else {
            DType::I64
        },
    );
    let (stored, length) = match along {
        (false, true) => {
            let one_column = pattern.renumbered(&[rows, 1], pattern.indices.full_like(0)?);
            (Stored::new(one_column, terms), 1)
        }
        _ => (
            Stored {
                pattern: pattern.clone(),
                values: terms,
            },
            rows,
        ),
    };
    let matrix = stored.into_array()?;
    if along == (false, false) {
        return matrix.to_storage(Storage::Dense);
    }
    let ones = Array::ones(&[length, 1], dtype)?;
    multiply(
        Factor::new(&matrix, along.0),
        Factor::new(&ones, false),
        Storage::Dense,
    )
}
