//! Recorded operations that MXNet has no operator for, as names and attributes in its JSON.
//!
//! Such a node is called `_ndweave_` and then the operation's name. Its attributes are the
//! operation's parameters in Python's notation, and the shapes and dtypes of its results.

use ndweave_array::tape::{OperationDefinition, Parameter, ParameterValue, find_operation};
use ndweave_graph::{Meta, Replay};
use ndweave_layout::{DType, Result, Shape, checked_size, error};

use super::node::{Implementation, Texts};
use crate::attribute::Attr;

const PREFIX: &str = "_ndweave_";
const SHAPES: &str = "output_shapes";
const DTYPES: &str = "output_dtypes";

/// No parameter has lists within lists this deep, so a file cannot exhaust the stack.
const DEEPEST: usize = 8;

/// The operation that has this name in a file.
pub(super) fn find(name: &str) -> Option<&'static OperationDefinition> {
    find_operation(name.strip_prefix(PREFIX)?)
}

/// A node for a recorded operation. One that cannot be saved has no attributes for its parameters.
pub(super) fn describe(replay: &Replay) -> (Implementation, Texts) {
    let outputs = || replay.outputs.iter();
    let shapes: Vec<_> = outputs().map(|it| it.shape.known()).collect();
    let dtypes: Vec<_> = outputs().map(|it| it.dtype).collect();
    let results = [(SHAPES, shapes.to_value()), (DTYPES, dtypes.to_value())];
    let texts = (replay.operation.parameters().into_iter().flatten())
        .chain(results.into_iter().filter_map(|(key, it)| Some((key, it?))))
        .map(|(key, value)| (key.into(), to_text(&value)));
    let name = format!("{PREFIX}{}", replay.operation.name());
    (
        Implementation::Replay(replay.clone(), name),
        texts.collect(),
    )
}

/// The reverse of [`describe`].
pub(super) fn restore(definition: &OperationDefinition, texts: &Texts) -> Result<Implementation> {
    let value = |key: &str| parse(texts.get(key)?, DEEPEST);
    let outputs = || {
        let shapes = Vec::<Shape>::from_value(&value(SHAPES)?)?;
        let dtypes = Vec::<DType>::from_value(&value(DTYPES)?)?;
        let is_valid = !shapes.is_empty()
            && shapes.len() == dtypes.len()
            && shapes.iter().all(|shape| checked_size(shape).is_ok());
        let outputs = shapes.iter().zip(dtypes);
        is_valid.then(|| {
            outputs
                .map(|(shape, dtype)| Meta::known(shape, dtype))
                .collect()
        })
    };
    let replay = Replay {
        operation: (definition.create)(&value)?,
        outputs: outputs().ok_or_else(|| {
            error!(
                Value,
                "`{SHAPES}` and `{DTYPES}` must give the shape and dtype of each result"
            )
        })?,
    };
    Ok(Implementation::Replay(
        replay,
        format!("{PREFIX}{}", definition.name),
    ))
}

fn to_text(value: &ParameterValue) -> String {
    match value {
        ParameterValue::None => Attr::None.to_text(),
        ParameterValue::Number(number) => Attr::Number(*number).to_text(),
        ParameterValue::Name(name) => name.clone(),
        ParameterValue::List(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(to_text)).join(", "))
        }
    }
}

fn parse(text: &str, depth: usize) -> Option<ParameterValue> {
    let text = text.trim();
    let Some(inside) = text.strip_prefix('[') else {
        return match Attr::parse(text) {
            Some(Attr::None) => Some(ParameterValue::None),
            Some(Attr::Number(number)) => Some(ParameterValue::Number(number)),
            _ => Some(ParameterValue::Name(text.into())),
        };
    };
    let mut open = 0isize;
    let is_separator = |letter| {
        open += isize::from(letter == '[') - isize::from(letter == ']');
        letter == ',' && open == 0
    };
    let items = inside.strip_suffix(']')?.split_terminator(is_separator);
    let items = items.map(|item| parse(item, depth.checked_sub(1)?));
    items.collect::<Option<_>>().map(ParameterValue::List)
}
