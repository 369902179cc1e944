//! A client's operator, which `Custom` calls by its `op_type`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use ndweave_array::autograd;
use ndweave_mxnet::{CustomOperator, Meta, blank_results, is_np_shape, shape_to_codes};

use super::{Callbacks, WRITE, call};
use crate::ffi::*;
use crate::infer::{shaped, typed};

/// What an array is to a custom operator, by MXNet's numbers.
#[derive(Clone, Copy)]
enum Tag {
    Input,
    Output,
    InputGradient,
    OutputGradient,
    State,
}

struct ClientOperator {
    /// The client's operator, with the inputs that it was made for. It is declared before
    /// `property` so that it is deleted first.
    instance: Mutex<Option<(Vec<Meta>, Arc<Callbacks>)>>,
    property: Callbacks,
    arguments: Vec<String>,
    outputs: Vec<String>,
    states: Vec<String>,
}

impl ClientOperator {
    const LIST_ARGUMENTS: usize = 1;
    const LIST_OUTPUTS: usize = 2;
    const LIST_STATES: usize = 3;
    const INFER_SHAPE: usize = 4;
    const CREATE: usize = 6;
    const INFER_TYPE: usize = 7;
    const INFER_STORAGE_TYPE: usize = 8;
    const FORWARD: usize = 1;
    const BACKWARD: usize = 2;

    unsafe fn new(
        name: &str,
        creator: CustomOpPropCreator,
        attributes: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let create = creator.ok_or_else(null)?;
        let own = attributes.iter().filter(|it| it.0 != "op_type");
        let (keys, values): (Vec<_>, Vec<_>) = own
            .map(|(key, value)| (c_string(key), c_string(value)))
            .unzip();
        let [mut keys, mut values] =
            [&keys, &values].map(|all| all.iter().map(|it| it.as_ptr()).collect::<Vec<_>>());
        let property = Callbacks::made(|out| {
            let status = create(
                c_string(name).as_ptr(),
                keys.len() as c_int,
                keys.as_mut_ptr(),
                values.as_mut_ptr(),
                out,
            );
            ensure!(status != 0, Task, "the operator {name:?} could not be made");
            Ok(())
        })?;
        Ok(Self {
            instance: Mutex::default(),
            arguments: property.names(Self::LIST_ARGUMENTS)?,
            outputs: property.names(Self::LIST_OUTPUTS)?,
            states: property.names(Self::LIST_STATES)?,
            property,
        })
    }

    fn shapes(metas: &[Meta]) -> Result<(Vec<c_int>, Vec<Vec<c_int>>)> {
        let codes = metas
            .iter()
            .map(|it| shape_to_codes(&it.shape, is_np_shape()));
        let ranks = codes
            .clone()
            .map(|it| it.map_or(-1, |it| it.len() as c_int))
            .collect();
        Ok((
            ranks,
            codes
                .map(|it| it.into_iter().flatten().map(narrow).collect())
                .collect::<Result<_>>()?,
        ))
    }

    /// `metas` has the arguments, the outputs and the states. Clients infer the rest from the
    /// first.
    unsafe fn complete(&self, metas: &mut [Meta]) -> Result<()> {
        let count = metas.len() as c_int;
        let first = metas[..self.arguments.len()].first().cloned();
        if first.as_ref().is_none_or(|it| it.shape.shape_is_known()) {
            let (mut ranks, mut shapes) = Self::shapes(metas)?;
            let mut pointers: Vec<_> = shapes.iter_mut().map(Vec::as_mut_ptr).collect();
            call!(self.property, Self::INFER_SHAPE, "infer_shape", count => c_int, ranks.as_mut_ptr() => *mut c_int, pointers.as_mut_ptr() => *mut *mut c_int);
            for ((meta, rank), extents) in metas
                .iter_mut()
                .zip(ranks)
                .zip(pointers)
                .filter(|it| it.0.1 >= 0)
            {
                meta.shape = shaped(
                    &list(extents, rank)?
                        .iter()
                        .map(|&it| it.into())
                        .collect::<Vec<_>>(),
                )
                .shape;
            }
        }
        if first.is_none_or(|it| it.dtype.is_some()) {
            let mut codes: Vec<_> = metas.iter().map(|it| dtype_code(it.dtype)).collect();
            if self.property.0.len() > Self::INFER_TYPE {
                call!(self.property, Self::INFER_TYPE, "infer_type", count => c_int, codes.as_mut_ptr() => *mut c_int);
            } else {
                codes = vec![codes.first().map_or(0, |&code| code.max(0)); codes.len()];
            }
            for (meta, code) in metas.iter_mut().zip(codes) {
                meta.dtype = typed(code)?.dtype;
            }
        }
        Ok(())
    }

    unsafe fn instance(&self, inputs: &[&Array]) -> Result<Arc<Callbacks>> {
        let metas: Vec<_> = inputs[..self.arguments.len()]
            .iter()
            .map(|&it| Meta::from(it))
            .collect();
        let kept = || self.instance.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, instance)) = kept().as_ref().filter(|it| it.0 == metas) {
            return Ok(instance.clone());
        }
        let (ranks, mut shapes) = Self::shapes(&metas)?;
        let mut pointers: Vec<_> = shapes.iter_mut().map(Vec::as_mut_ptr).collect();
        let dtypes: Vec<_> = metas.iter().map(|it| dtype_code(it.dtype)).collect();
        let device = c_string(
            &inputs
                .first()
                .map(|it| it.device())
                .unwrap_or_default()
                .to_string(),
        );
        let instance = Arc::new(Callbacks::made(|out| {
            call!(self.property, Self::CREATE, "create_operator", device.as_ptr() => *const c_char, metas.len() as c_int => c_int, pointers.as_mut_ptr() => *mut *mut c_int, ranks.as_ptr() => *const c_int, dtypes.as_ptr() => *const c_int, out => *mut MXCallbackList);
            Ok(())
        })?);
        let _earlier = kept().replace((metas, instance.clone()));
        Ok(instance)
    }

    unsafe fn run(&self, pass: usize, inputs: &[&Array], tagged: &[(Tag, &[Array])]) -> Result<()> {
        let instance = self.instance(inputs)?;
        let each = tagged.iter().flat_map(|&(tag, arrays)| {
            arrays
                .iter()
                .map(move |it| (tag as c_int, new_handle(it.detach())))
        });
        let (mut tags, mut handles): (Vec<_>, Vec<_>) = each.unzip();
        let requests = vec![WRITE; handles.len()];
        call!(instance, pass, "forward or backward", handles.len() as c_int => c_int, handles.as_mut_ptr() => *mut NDArrayHandle, tags.as_mut_ptr() => *mut c_int, requests.as_ptr() => *const c_int, autograd::is_training().into() => c_int);
        Ok(())
    }
}

impl CustomOperator for ClientOperator {
    fn arguments(&self) -> Vec<String> {
        self.arguments.clone()
    }

    fn auxiliary_states(&self) -> Vec<String> {
        self.states.clone()
    }

    fn outputs(&self) -> Vec<String> {
        self.outputs.clone()
    }

    fn infer(&self, inputs: &mut [Meta]) -> Result<Vec<Meta>> {
        let (first, count) = (self.arguments.len(), self.outputs.len());
        let mut metas = inputs.to_vec();
        metas.splice(first..first, vec![Meta::default(); count]);
        // SAFETY: the client keeps its callbacks valid until `Callbacks` is dropped, which cannot
        // happen while `self` is borrowed. The ABI fixes the signature of the one at each position.
        unsafe { self.complete(&mut metas) }?;
        let outputs = metas.drain(first..first + count).collect();
        inputs.clone_from_slice(&metas);
        Ok(outputs)
    }

    fn storages(&self, inputs: &[Storage]) -> Result<Vec<Storage>> {
        if self.property.0.len() <= Self::INFER_STORAGE_TYPE {
            return Ok(Vec::new());
        }
        // The list has the arguments, the outputs and the states. Only the first are given.
        let (first, count) = (self.arguments.len(), self.outputs.len());
        let mut codes: Vec<_> = inputs[..first]
            .iter()
            .map(|&it| code_of_storage(it))
            .collect();
        codes.resize(inputs.len() + count, -1);
        // SAFETY: `self` keeps the client's callbacks from being deleted, and the ABI fixes the
        // signature of the one at this position. The list has the length that is passed with it.
        unsafe {
            call!(self.property, Self::INFER_STORAGE_TYPE, "infer_storage_type", codes.len() as c_int => c_int, codes.as_mut_ptr() => *mut c_int);
        }
        codes[first..first + count]
            .iter()
            .map(|&code| storage(code.max(0)))
            .collect()
    }

    fn forward(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        let outputs = blank_results(self, inputs)?;
        let given: Vec<_> = inputs.iter().copied().cloned().collect();
        let (arguments, states) = given.split_at(self.arguments.len());
        // SAFETY: `self` keeps the client's callbacks from being deleted, and the ABI fixes the
        // signature of the one at `FORWARD`. It gets new handles, which are the client's to free.
        unsafe {
            self.run(
                Self::FORWARD,
                inputs,
                &[
                    (Tag::Input, arguments),
                    (Tag::Output, &outputs),
                    (Tag::State, states),
                ],
            )
        }?;
        Ok(outputs)
    }

    fn backward(
        &self,
        output_grads: &[Array],
        inputs: &[Array],
        outputs: &[Array],
    ) -> Result<Vec<Option<Array>>> {
        let (arguments, states) = inputs.split_at(self.arguments.len());
        let gradients = arguments
            .iter()
            .map(|it| it.zeros_like_in(Storage::Dense))
            .collect::<Result<Vec<_>>>()?;
        let tagged = [
            (Tag::OutputGradient, output_grads),
            (Tag::Input, arguments),
            (Tag::Output, outputs),
            (Tag::InputGradient, &gradients),
            (Tag::State, states),
        ];
        // SAFETY: `self` keeps the client's callbacks from being deleted, and the ABI fixes the
        // signature of the one at `BACKWARD`. It gets new handles, which are the client's to free.
        unsafe { self.run(Self::BACKWARD, &inputs.iter().collect::<Vec<_>>(), &tagged) }?;
        Ok(gradients.into_iter().map(Some).collect())
    }
}

/// Makes `Custom` with this `op_type` call the operator whose callbacks `creator` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCustomOpRegister(
    op_type: *const c_char,
    creator: CustomOpPropCreator,
) -> c_int {
    guard("MXCustomOpRegister", || {
        let name = text(op_type)?.to_owned();
        creator.ok_or_else(null)?;
        ndweave_mxnet::register(&name.clone(), move |attributes| {
            ClientOperator::new(&name, creator, attributes)
        });
        Ok(())
    })
}
