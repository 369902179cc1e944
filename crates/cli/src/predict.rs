//! `ndweave predict`, which runs a saved model on an image or on arrays, and prints or saves the
//! outputs.

use std::io::Write;
use std::path::{Path, PathBuf};

use ndweave_array::image::{Colour, Interpolation, resize};
use ndweave_array::{Array, DType, Order, host, idx};
use ndweave_io::Saved;
use ndweave_io::store::Location;
use ndweave_layout::{ErrorKind, Result, Tuple, ensure, error};
use ndweave_mxnet::Predictor;

use crate::text;

#[derive(clap::Args)]
pub struct Predict {
    /// The model, in PREFIX-symbol.json and PREFIX-0000.params
    prefix: PathBuf,
    /// An image, or a file with an array for each of the model's inputs
    input: PathBuf,
    /// The number in the name of the parameters' file
    #[arg(long, default_value_t = 0)]
    epoch: usize,
    /// Save the outputs to this file, and print nothing
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many of the greatest values to print for each sample
    #[arg(long, default_value_t = 5)]
    top: usize,
    /// A text file with the name of each class on a line of its own
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The side of the square that is cut from the middle of an image, after its shorter side has
    /// been scaled to 8/7 of this
    #[arg(long, default_value_t = 224, value_parser = clap::value_parser!(u16).range(1..))]
    size: u16,
    /// What to subtract from an image's red, green and blue, which run from 0 to 255
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "R,G,B",
        default_value = "123.675,116.28,103.53"
    )]
    mean: Vec<f32>,
    /// What to divide them by afterwards
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "R,G,B",
        default_value = "58.395,57.12,57.375"
    )]
    std: Vec<f32>,
}

impl Predict {
    /// A batch of one image.
    fn prepare(&self, image: &Array) -> Result<Array> {
        let side = usize::from(self.size);
        let shorter = image.shape()[0].min(image.shape()[1]);
        let kept = (shorter * 7).div_ceil(8);
        let middle =
            |axis: usize| (image.shape()[axis] - kept) / 2..(image.shape()[axis] - kept) / 2 + kept;
        let square = image.index(&idx![middle(0), middle(1)])?;
        let method = if kept > side {
            Interpolation::Area
        } else {
            Interpolation::Bilinear
        };
        let per_channel = |name: &str, values: &[f32]| {
            ensure!(
                matches!(values.len(), 1 | 3),
                Value,
                "--{name} takes 1 or 3 numbers, not {}",
                values.len()
            );
            Array::from_slice(values, &[values.len(), 1, 1])
        };
        let planes = resize(&square, side, side, method)?
            .permute(&[2, 0, 1])?
            .astype(DType::F32)?;
        planes
            .sub(per_channel("mean", &self.mean)?)?
            .div(per_channel("std", &self.std)?)?
            .expand_dims(0)
    }

    fn read_inputs(&self, names: &[String]) -> Result<Vec<Array>> {
        let saved = match ndweave_io::load(&self.input) {
            Err(as_arrays) if as_arrays.kind() == ErrorKind::Format => {
                let image =
                    ndweave_io::image::read(&self.input, Colour::Rgb).map_err(|as_image| {
                        error!(
                            Format,
                            "the input is neither arrays ({}) nor an image ({})",
                            as_arrays.message(),
                            as_image.message()
                        )
                    })?;
                return Ok(vec![self.prepare(&image)?]);
            }
            saved => saved?,
        };
        let by_name = names
            .iter()
            .map(|name| saved.get(name).cloned())
            .collect::<Option<_>>();
        let is_ambiguous = names.len() > 1 && matches!(saved, Saved::Named(_));
        ensure!(
            by_name.is_some() || !is_ambiguous,
            Value,
            "the input must have arrays named {}",
            names.join(", ")
        );
        Ok(by_name.unwrap_or_else(|| saved.into_arrays()))
    }

    fn print(
        &self,
        out: &mut dyn Write,
        name: &str,
        output: &Array,
        labels: &[String],
    ) -> Result<()> {
        writeln!(out, "{} {}", text::printable(name), Tuple(output.shape()))?;
        let Some(&samples) = output.shape().first().filter(|_| output.size() > 0) else {
            return Ok(());
        };
        let rows = output.reshape(&[samples, output.size() / samples])?;
        let (values, positions) = rows.topk(self.top.min(rows.shape()[1]), 1, Order::Descending)?;
        let mut table = vec![["sample", "class", "value"].map(String::from).to_vec()];
        for (at, position) in positions.to_vec::<i64>()?.into_iter().enumerate() {
            let (sample, rank) = (at / values.shape()[1], at % values.shape()[1]);
            let label = labels
                .get(position as usize)
                .map_or(String::new(), |it| format!(" {}", text::printable(it)));
            let value = text::number(
                host::scalar(&values.index(&idx![sample, rank])?)?,
                values.dtype(),
            );
            table.push(vec![
                sample.to_string(),
                format!("{position}{label}"),
                value,
            ]);
        }
        Ok(text::table(out, &table, 2)?)
    }

    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let labels = self.labels.as_deref().map(read_labels).transpose()?;
        let model = Predictor::load(&self.prefix, self.epoch)?;
        let inputs = self.read_inputs(model.inputs())?;
        let outputs = model.predict(&inputs.iter().collect::<Vec<_>>())?;
        let named = model.outputs().iter().cloned().zip(outputs);
        if let Some(file) = &self.output {
            let is_bare = file.extension().is_some_and(|it| it == "npy");
            let saved = if is_bare {
                Saved::List(named.map(|it| it.1).collect())
            } else {
                Saved::Named(named.collect())
            };
            return ndweave_io::save(file, saved);
        }
        let outputs: Vec<_> = named.collect();
        let fits = |output: &Array| {
            labels
                .as_ref()
                .is_some_and(|it| it.len() == classes(output))
        };
        if let Some(labels) = &labels {
            let counts: Vec<_> = outputs
                .iter()
                .map(|it| classes(&it.1).to_string())
                .collect();
            ensure!(
                outputs.iter().any(|(_, output)| fits(output)),
                Value,
                "--labels has {} names, but the model gives {} values for a sample. Give one name \
                 on each line, with no title, and name a background class only if the model has one",
                labels.len(),
                counts.join(" and ")
            );
        }
        outputs.iter().try_for_each(|(name, output)| {
            let labels = labels.as_deref().filter(|_| fits(output));
            self.print(out, name, output, labels.unwrap_or_default())
        })
    }
}

/// How many values an output has for each sample.
fn classes(output: &Array) -> usize {
    output.shape().iter().skip(1).product()
}

/// The lines of a file, whatever they end in. A blank one among the names is a class with no name.
fn read_labels(path: &Path) -> Result<Vec<String>> {
    let contents = Location::parse(path)?.open()?.into_text()?;
    let lines = ndweave_io::text::lines(contents.trim_end());
    Ok(lines.map(|line| line.trim().into()).collect())
}
