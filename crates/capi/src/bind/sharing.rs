//! Executors that use one another's arrays.

use std::collections::{BTreeMap, HashMap};

use ndweave_array::autograd::GradReq;
use ndweave_mxnet::{Executor, Symbol};

use crate::executor::Bound;
use crate::ffi::*;

/// What a new executor has in common with others, as the buckets of a module do.
pub struct Sharing<'a> {
    pub executor: Option<&'a Bound>,
    /// The arguments that are those of `executor`, with their gradients.
    pub parameters: Vec<&'a str>,
    /// The caller's pool of arrays for the other arguments. Any that must be allocated are added to
    /// it.
    pub buffers: Option<BTreeMap<String, Array>>,
}

impl Sharing<'_> {
    fn buffer(&mut self, name: String, fresh: &Array) -> Result<Array> {
        let Some(buffers) = self.buffers.as_mut().filter(|_| !fresh.is_sparse()) else {
            return Ok(fresh.clone());
        };
        match buffers.get(&name) {
            Some(old) if old.dtype() == fresh.dtype() && old.size() >= fresh.size() => {
                old.reinterpret(fresh.shape(), fresh.dtype())
            }
            _ => {
                buffers.insert(name, fresh.clone());
                Ok(fresh.clone())
            }
        }
    }

    pub fn rebind(
        &mut self,
        symbol: &Symbol,
        fresh: Executor,
        request: &dyn Fn(&str) -> GradReq,
    ) -> Result<Executor> {
        let (mut old_arguments, mut old_states) = (HashMap::new(), HashMap::new());
        match self.executor {
            None if self.buffers.is_none() => return Ok(fresh),
            None => {}
            Some(Bound {
                executor, symbol, ..
            }) => {
                old_arguments.extend(
                    symbol
                        .list_arguments()
                        .into_iter()
                        .zip(executor.arguments().iter().zip(executor.gradients())),
                );
                old_states.extend(
                    symbol
                        .list_auxiliary_states()
                        .into_iter()
                        .zip(executor.auxiliary_states()),
                );
            }
        }
        let (mut arguments, mut gradients) = (Vec::new(), Vec::new());
        for (name, (argument, gradient)) in symbol
            .list_arguments()
            .into_iter()
            .zip(fresh.arguments().iter().zip(fresh.gradients()))
        {
            let (argument, gradient) = match self.parameters.contains(&name.as_str()) {
                true => {
                    let (old, old_gradient) = old_arguments
                        .get(&name)
                        .copied()
                        .unwrap_or((argument, None));
                    (
                        old.clone(),
                        gradient.map(|it| old_gradient.unwrap_or(it).clone()),
                    )
                }
                false => (
                    self.buffer(name.clone(), argument)?,
                    gradient
                        .map(|it| self.buffer(format!("grad of {name}"), it))
                        .transpose()?,
                ),
            };
            arguments.push(argument);
            gradients.push(gradient.zip(Some(request(&name))));
        }
        let states = symbol
            .list_auxiliary_states()
            .into_iter()
            .zip(fresh.auxiliary_states());
        let states: Vec<_> = states
            .map(|(name, state)| old_states.get(&name).copied().unwrap_or(state).clone())
            .collect();
        symbol.bind(&arguments, &gradients, &states)
    }
}
