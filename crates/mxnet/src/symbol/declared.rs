//! The shapes and dtypes that a node's attributes give, in whole or in part.

use ndweave_array::Storage;
use ndweave_graph::{Declaration, Meta};
use ndweave_layout::{DType, Dim, PartialShape, Result, Shape, error};

use super::node::{Implementation, NodeOperator, Texts};
use crate::attribute::{Attr, FromAttr};
use crate::legacy::shape_from_codes;
use crate::operator::Operator;

/// The attribute of a variable that takes no other shape or dtype than those that were recorded.
/// Its extents mean the same in either shape mode.
const EXACT_SHAPE: &str = "__recorded_shape__";

/// The attributes of a variable that takes only this shape and dtype.
pub(super) fn exactly(meta: &Meta) -> Texts {
    let dtype = meta.dtype.map(|dtype| {
        (
            "__dtype__".into(),
            dtype.code().map_or(-1, |code| code as i64).to_string(),
        )
    });
    dtype
        .into_iter()
        .chain([(EXACT_SHAPE.into(), meta.shape.to_string())])
        .collect()
}

impl NodeOperator {
    fn partial(&self, extents: &[Option<i64>]) -> PartialShape {
        let extents: Vec<_> = extents.iter().map(|extent| extent.unwrap_or(-1)).collect();
        shape_from_codes(&extents, self.np_shape)
    }

    /// What a variable's attributes say of it.
    pub fn declared(&self) -> Result<Declaration> {
        let texts = self.texts();
        let read = |key: &str| texts.get(key).map(|text| (text, Attr::parse(text)));
        let refusal = |key: &str, text: &str| error!(Value, "`{key}` cannot be {text:?}");
        let shape = match read("__shape__") {
            None | Some((_, Some(Attr::None))) => PartialShape::UNKNOWN,
            Some((_, Some(Attr::Tuple(extents)))) => self.partial(&extents),
            Some((_, Some(Attr::Number(extent)))) => {
                self.partial(&[i64::try_from(extent.to_i128()).ok()])
            }
            Some((text, _)) => return Err(refusal("__shape__", text)),
        };
        let exact = read(EXACT_SHAPE).map(|(text, value)| {
            let extents = value.and_then(|value| Shape::from_attr(&value));
            extents.ok_or_else(|| refusal(EXACT_SHAPE, text))
        });
        let exact = exact
            .transpose()?
            .map(|extents| PartialShape::from(&extents[..]));
        let code = |key: &str| {
            read(key)
                .filter(|(text, _)| *text != "-1")
                .map(|(text, _)| (text, text.parse::<usize>().ok()))
        };
        let dtype = code("__dtype__").map(|(text, code)| {
            code.and_then(DType::from_code)
                .ok_or_else(|| refusal("__dtype__", text))
        });
        let storage = code("__storage_type__").map(|(text, code)| {
            code.and_then(Storage::from_code)
                .ok_or_else(|| refusal("__storage_type__", text))
        });
        Ok(Declaration {
            is_exact: exact.is_some(),
            meta: Meta {
                shape: exact.unwrap_or(shape),
                dtype: dtype.transpose()?,
            },
            storage: storage.transpose()?.unwrap_or_default(),
        })
    }

    /// For a node without inputs that leaves some of its shape to be inferred, the part that it does give.
    pub fn open_shape(&self) -> Option<PartialShape> {
        let Implementation::Table(operator, given) = &self.implementation else {
            return None;
        };
        if !operator.inputs.is_empty() {
            return None;
        } else if self.attribute("infer_range") == Some(true) {
            let is_open = self.attribute::<Option<f64>>("stop") == Some(None);
            return is_open.then(|| PartialShape(Some([Dim::UNKNOWN][..].into())));
        }
        let at = operator
            .attributes
            .iter()
            .position(|it| it.name == "shape")?;
        let shape = match &given[at] {
            Some(Attr::Tuple(extents)) => self.partial(extents),
            Some(Attr::Number(extent)) => self.partial(&[i64::try_from(extent.to_i128()).ok()]),
            Some(Attr::None) | None => PartialShape::UNKNOWN,
            Some(_) => return None,
        };
        (!shape.shape_is_known()).then_some(shape)
    }

    /// The attributes of a node with an [open shape](Self::open_shape), completed to give `shape`.
    pub(super) fn closed(
        &self,
        operator: &Operator,
        given: &[Option<Attr>],
        shape: &[usize],
    ) -> Result<Vec<Option<Attr>>> {
        let mut given = given.to_vec();
        if self.attribute("infer_range") == Some(true) {
            let [start, step, repeat] =
                ["start", "step", "repeat"].map(|key| self.attribute::<f64>(key).unwrap_or(1.0));
            // The range stops half a step early, so that rounding cannot make it one value too
            // long.
            let steps = (shape[0] as f64 / repeat).ceil() - 0.5;
            given[operator.attribute("stop")?] = Some((start + step * steps).into());
        } else {
            given[operator.attribute("shape")?] = Some(Attr::Tuple(
                shape.iter().map(|&it| Some(it as i64)).collect(),
            ));
        }
        Ok(given)
    }
}
