//! The shapes and dtypes that a node's attributes give, in whole or in part.

use ndweave_array::Storage;
use ndweave_layout::{DType, Dim, PartialShape, Result, error};

use super::node::{Node, Work};
use crate::legacy::shape_from_codes;
use crate::{Attr, Meta, Operator};

impl Node {
    fn partial(&self, extents: &[Option<i64>]) -> PartialShape {
        let extents: Vec<_> = extents.iter().map(|extent| extent.unwrap_or(-1)).collect();
        shape_from_codes(&extents, self.np_shape)
    }

    /// What a variable's attributes say of it.
    pub fn declared(&self) -> Result<(Meta, Storage)> {
        let texts = self.texts();
        let read = |key: &str| texts.get(key).map(|text| (text, Attr::parse(text)));
        let refusal =
            |key: &str, text: &str| self.blame(error!(Value, "`{key}` cannot be {text:?}"));
        let shape = match read("__shape__") {
            None | Some((_, Some(Attr::None))) => PartialShape::UNKNOWN,
            Some((_, Some(Attr::Tuple(extents)))) => self.partial(&extents),
            Some((_, Some(Attr::Number(extent)))) => {
                self.partial(&[i64::try_from(extent.to_i128()).ok()])
            }
            Some((text, _)) => return Err(refusal("__shape__", text)),
        };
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
        Ok((
            Meta {
                shape,
                dtype: dtype.transpose()?,
            },
            storage.transpose()?.unwrap_or_default(),
        ))
    }

    /// For a node without inputs that leaves some of its shape to be inferred, the rest of it.
    pub fn open_shape(&self) -> Option<PartialShape> {
        let Work::Row(row, given) = &self.work else {
            return None;
        };
        if !row.inputs.is_empty() {
            return None;
        } else if self.attribute("infer_range") == Some(true) {
            let is_open = self.attribute::<Option<f64>>("stop") == Some(None);
            return is_open.then(|| PartialShape(Some([Dim::UNKNOWN][..].into())));
        }
        let at = row.attributes.iter().position(|it| it.name == "shape")?;
        let shape = match &given[at] {
            Some(Attr::Tuple(extents)) => self.partial(extents),
            Some(Attr::Number(extent)) => self.partial(&[i64::try_from(extent.to_i128()).ok()]),
            Some(Attr::None) | None => PartialShape::UNKNOWN,
            Some(_) => return None,
        };
        (!shape.shape_is_known()).then_some(shape)
    }

    /// The attributes that give an open node this shape.
    pub(super) fn closed(
        &self,
        row: &Operator,
        given: &[Option<Attr>],
        shape: &[usize],
    ) -> Result<Vec<Option<Attr>>> {
        let mut given = given.to_vec();
        if self.attribute("infer_range") == Some(true) {
            let [start, step, repeat] =
                ["start", "step", "repeat"].map(|key| self.attribute::<f64>(key).unwrap_or(1.0));
            // Half a step short, so that rounding cannot add a value.
            let steps = (shape[0] as f64 / repeat).ceil() - 0.5;
            given[row.attribute("stop")?] = Some((start + step * steps).into());
        } else {
            given[row.attribute("shape")?] = Some(Attr::Tuple(
                shape.iter().map(|&it| Some(it as i64)).collect(),
            ));
        }
        Ok(given)
    }
}
