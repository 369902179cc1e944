//! MXNet's internal operators, such as `_copyto`. Its clients call these by name, where ndweave's
//! own front ends call a method of `Array`.

use ndweave_array::image::{self, Colour};
use ndweave_array::{Index, Scalar};
use ndweave_io::image::{PlaneOptions, decode_planes};
use ndweave_layout::ErrorKind;
use ndweave_mxnet::{Attr, invoke, set_item};

use crate::array::copy_into;
use crate::ffi::*;

/// It gives a result, unless it has written to `out`.
pub type Internal = fn(&InternalCall<'_>) -> Result<Option<Array>>;

pub struct InternalCall<'a> {
    pub inputs: &'a [&'a Array],
    pub attributes: &'a [(&'a str, &'a str)],
    /// The one attribute that is not text: the image for `_imdecode`.
    pub file: &'a [u8],
    pub out: Option<&'a Array>,
}

impl InternalCall<'_> {
    fn inputs<const N: usize>(&self) -> Result<[&Array; N]> {
        let given = self.inputs.len();
        self.inputs
            .try_into()
            .map_err(|_| error!(Argument, "it takes {N} arrays, and was given {given}"))
    }

    fn text(&self, key: &str) -> Option<&str> {
        Some(self.attributes.iter().find(|it| it.0 == key)?.1)
    }

    fn number(&self, key: &str, default: Option<Scalar>) -> Result<Scalar> {
        match (self.text(key).map(Attr::parse), default) {
            (Some(Some(Attr::Number(number))), _) | (None, Some(number)) => Ok(number),
            _ => Err(error!(Argument, "`{key}` must be a number")),
        }
    }

    fn out(&self) -> Result<&Array> {
        self.out
            .ok_or_else(|| error!(Argument, "it needs an `out` that is not the none array"))
    }

    /// Calls an operator of the table with the same inputs, and these attributes under new names.
    fn as_row(&self, name: &str, renamed: &[(&str, &'static str)]) -> Result<Option<Array>> {
        let given = renamed.iter().filter_map(|&(from, to)| {
            Some((
                to,
                self.text(from)
                    .filter(|it| !matches!(*it, "None" | ""))?
                    .into(),
            ))
        });
        Ok(invoke(name, self.inputs, &given.collect::<Vec<_>>())?.pop())
    }

    fn decode(&self, file: &[u8]) -> Result<Option<Array>> {
        let is_on = |key| Ok::<_, Error>(self.number(key, Some(1.into()))?.to_i128() != 0);
        let colour = match (is_on("flag")?, is_on("to_rgb")?) {
            (false, _) => Colour::Grey,
            (true, true) => Colour::Rgb,
            (true, false) => Colour::Bgr,
        };
        image::upright(&ndweave_io::image::decode(file, colour)?, file).map(Some)
    }
}

pub fn find(name: &str) -> Option<Internal> {
    Some(match name {
        "_copyto" => copy_to,
        "_set_value" => {
            |call| set_item(call.out()?, &[], call.number("src", None)?.into()).map(|()| None)
        }
        "_scatter_set_nd" => scatter_set,
        "_onehot_encode" => encode_one_hot,
        "_zeros_without_dtype" => {
            |call| call.as_row("_zeros", &[("shape", "shape"), ("ctx", "ctx")])
        }
        "_cvimdecode" => |call| call.decode(&call.inputs::<1>()?[0].to_vec()?),
        "_cvimread" => read_image,
        "_imdecode" => decode_to_planes,
        _ => return None,
    })
}

fn copy_to(call: &InternalCall<'_>) -> Result<Option<Array>> {
    let [source] = call.inputs()?;
    match call.out {
        Some(target) => copy_into(target, source).map(|()| None),
        None => source.copy().map(Some),
    }
}

fn read_image(call: &InternalCall<'_>) -> Result<Option<Array>> {
    let path = call.text("filename").unwrap_or_default();
    let unread =
        |why: std::io::Error| Error::new(ErrorKind::Io(why.kind()), format!("{path}: {why}"));
    let file = std::fs::read(path).map_err(unread)?;
    call.decode(&file)
}

fn scatter_set(call: &InternalCall<'_>) -> Result<Option<Array>> {
    let [data, values, indices] = call.inputs()?;
    let axes = indices.shape().first().map_or(0, |&axes| axes as i64);
    let index = (0..axes)
        .map(|axis| indices.at(axis).map(Index::Array))
        .collect::<Result<Vec<_>>>()?;
    let is_in_place = call.out.is_some_and(|out| out.is_same_view(data));
    let target = if is_in_place {
        data.clone()
    } else {
        data.copy()?
    };
    target.assign_at(&index, values)?;
    Ok((!is_in_place).then_some(target))
}

fn encode_one_hot(call: &InternalCall<'_>) -> Result<Option<Array>> {
    let [indices, model] = call.inputs()?;
    let depth = model.shape().last().copied().unwrap_or_default();
    Ok(invoke(
        "one_hot",
        &[indices],
        &[("depth", depth.into()), ("dtype", model.dtype().into())],
    )?
    .pop())
}

/// The old decoder: floats of (channels, height, width), clipped, less a mean.
fn decode_to_planes(call: &InternalCall<'_>) -> Result<Option<Array>> {
    let whole = |key| Ok::<_, Error>(call.number(key, Some(0.into()))?.to_i128() as i64);
    let colour = if whole("c")? == 1 {
        Colour::Grey
    } else {
        Colour::Rgb
    };
    let options = PlaneOptions {
        clip: [whole("x0")?, whole("y0")?, whole("x1")?, whole("y1")?],
        mean: call.inputs.first().copied().filter(|it| !it.is_none()),
        // The caller copies the result into an `out` that is no batch.
        out: call.out.filter(|out| out.ndim() == 4),
        index: whole("index")?,
    };
    decode_planes(call.file, colour, &options)
}
