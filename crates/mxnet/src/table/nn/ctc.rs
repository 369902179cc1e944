//! The loss of connectionist temporal classification (CTC).

use ndweave_array::Array;
use ndweave_array::nn::{CtcOptions, Reduction, ctc_loss};
use ndweave_layout::{Dims, Extent, Result, ensure};

use super::check_floats;
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::sequence::extents;
use crate::{Arity, Meta, Operator};

choices! {
    Blank { First = "first", Last = "last" }
}

attributes! {
    Ctc { use_data_lengths: bool = "False", use_label_lengths: bool = "False", blank_label: Blank = "first" }
}

impl Ctc {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let wanted = usize::from(self.use_data_lengths) + usize::from(self.use_label_lengths);
        ensure!(
            x.len() == 2 + wanted,
            Argument,
            "`data_lengths` goes with use_data_lengths=True, and `label_lengths` with use_label_lengths=True"
        );
        check_floats("data", &x[0])?;
        let [_, batch, symbols] = extents(&x[0], "data", "(steps, batch, symbols)")?;
        ensure!(
            symbols != 0.into(),
            Shape,
            "`data` of the shape {} has no symbol for the blank",
            x[0].shape
        );
        let [rows, labels] = extents(&x[1], "label", "(batch, labels)")?;
        x[1].expect("label", &[batch, labels], Some("a row for each sequence"))?;
        let batch = batch.unify(rows).unwrap_or(batch);
        let names = ["data_lengths", "label_lengths"];
        for (lengths, name) in x[2..]
            .iter()
            .zip(&names[usize::from(!self.use_data_lengths)..])
        {
            lengths.expect(name, &[batch], Some("one for each sequence"))?;
        }
        Ok(Meta {
            shape: Dims::from_elem(batch, 1).into(),
            dtype: x[0].dtype,
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let (blank, padding) = match self.blank_label {
            Blank::First => (0, 0),
            Blank::Last => (x[0].shape()[2] - 1, -1),
        };
        let options = CtcOptions::default()
            .blank(blank)
            .padding(padding)
            .reduction(Reduction::None)
            .zero_infinity(true)
            .clips_targets(true);
        ctc_loss(
            x[0],
            x[1],
            self.use_data_lengths.then(|| x[2]),
            self.use_label_lengths.then(|| x[x.len() - 1]),
            options,
        )
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["CTCLoss", "ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss"], &["data", "label", "data_lengths", "label_lengths"],
            "The loss of connectionist temporal classification for each sequence, from scores before softmax in the shape (steps, batch, symbols). \
             Rows of `label` are padded with 0 if the blank is the first symbol, and with -1 if it is the last. A sequence too short for its labels has the loss 0.")
            .arity(Arity::Optional(2)).example("nd.array([[[0, -1000]]]), nd.array([[1]])", "[1000.0]")
            .one(Ctc::rule, Ctc::run),
    ]
}
