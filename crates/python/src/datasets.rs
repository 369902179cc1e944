//! What the data iterators need: text files of samples, and batches of images that are decoded and
//! augmented on the engine.

use std::mem::take;
use std::path::PathBuf;

use ndweave_array::image::{self, Edit, Encoded, Interpolation, Towards};
use ndweave_io::recordio::{Labelled, Reader};
use ndweave_io::store::locate;
use ndweave_io::tables;
use ndweave_layout::{Result, ensure, error};
use pyo3::prelude::*;

use crate::array::NDArray;
use crate::error::guard;
use crate::recordio::{RecordReader, lock};

#[pyfunction]
pub fn read_bytes(py: Python<'_>, path: PathBuf) -> PyResult<Vec<u8>> {
    guard(|| py.detach(|| tables::read_bytes(&path)))
}

#[pyfunction]
pub fn read_csv(
    py: Python<'_>,
    path: PathBuf,
    width: usize,
    as_integers: bool,
) -> PyResult<NDArray> {
    let read = || tables::read_csv(&path, width, as_integers);
    guard(|| py.detach(read).map_err(|error| error.named("CSVIter"))).map(NDArray::from)
}

/// The labels, values, columns, starts of rows and lengths of lines.
#[pyfunction]
pub fn read_libsvm(py: Python<'_>, path: PathBuf, width: usize) -> PyResult<[NDArray; 5]> {
    let read = || tables::read_libsvm(&path, width);
    let it = guard(|| py.detach(read).map_err(|error| error.named("LibSVMIter")))?;
    Ok([
        it.labels,
        it.values,
        it.columns,
        it.row_starts,
        it.line_lengths,
    ]
    .map(NDArray::from))
}

/// A line's number, its key, its labels and its path.
type Listed = (usize, u64, Vec<f32>, String);

#[pyfunction]
pub fn read_image_list(py: Python<'_>, path: PathBuf) -> PyResult<Vec<Listed>> {
    let images = guard(|| py.detach(|| tables::read_image_list(&path)))?.into_iter();
    Ok(images
        .map(|it| (it.line, it.key, it.labels, it.path))
        .collect())
}

/// The records of a batch, whose pictures' headers have been read so that edits can be planned.
#[pyclass(module = "ndweave._core")]
#[derive(Default)]
pub struct ImageRecords {
    files: Vec<Encoded>,
    #[pyo3(get)]
    ids: Vec<u64>,
    #[pyo3(get)]
    labels: Vec<Vec<f32>>,
}

impl ImageRecords {
    fn add(&mut self, reader: &mut Reader, start: u64) -> Result<()> {
        let (bytes, path) = (reader.read_at(start)?, reader.label());
        let record = Labelled::unpack(&bytes)
            .map_err(|error| locate(error, &format!("{path}: the record at byte {start}")))?;
        let name = format!("{path}: the record with the id {}", record.id);
        let format = ndweave_io::image::detect(record.contents);
        let header = format.and_then(|format| format.quick_header(record.contents));
        self.files.push(Encoded {
            header: header.map_err(|error| locate(error, &name))?,
            name,
            file: record.contents.to_vec(),
            edits: Vec::new(),
        });
        self.ids.push(record.id);
        self.labels.push(record.labels);
        Ok(())
    }
}

#[pymethods]
impl ImageRecords {
    /// Each record is given by the number of its reader, and the byte at which it starts.
    #[new]
    fn new(
        py: Python<'_>,
        readers: Vec<Py<RecordReader>>,
        owners: Vec<usize>,
        starts: Vec<u64>,
    ) -> PyResult<Self> {
        let read = || {
            let mut batch = Self::default();
            for (&owner, start) in owners.iter().zip(starts) {
                batch.add(&mut lock(&readers[owner].get().reader), start)?;
            }
            Ok(batch)
        };
        guard(|| py.detach(read))
    }

    /// What errors call one of the records.
    fn name(&self, at: usize) -> Option<&str> {
        self.files.get(at).map(|it| it.name.as_str())
    }

    /// The heights, and the widths.
    fn sizes(&self) -> [Vec<usize>; 2] {
        [0, 1].map(|axis| self.files.iter().map(|it| it.header.size[axis]).collect())
    }

    /// Queues the batch, and gives the files up. An edit is a name, and its numbers for each file.
    fn decode(&mut self, shape: [usize; 3], edits: Vec<(String, Vec<f64>)>) -> PyResult<NDArray> {
        let mut files = take(&mut self.files);
        let decode = || {
            ensure!(!files.is_empty(), Value, "a batch must have an image");
            for (name, numbers) in &edits {
                let rows = numbers.chunks((numbers.len() / files.len()).max(1));
                for (file, numbers) in files.iter_mut().zip(rows) {
                    file.edits.extend(edit(name, numbers)?);
                }
            }
            image::decode_batch(files, shape)
        };
        guard(decode).map(NDArray::from)
    }
}

fn edit(name: &str, numbers: &[f64]) -> Result<Option<Edit>> {
    use Interpolation::{Area, Bicubic, Bilinear, Lanczos, Nearest};
    let method = |code: f64| [Nearest, Bilinear, Bicubic, Area, Lanczos][(code as usize).min(4)];
    let greys = [Towards::Black, Towards::MeanGrey, Towards::OwnGrey];
    Ok(Some(match (name, numbers) {
        ("resize", &[height, width, code]) => Edit::Resize {
            size: [height as usize, width as usize],
            interpolation: method(code),
        },
        ("crop", &[top, left, height, width, fill]) => Edit::Crop {
            corner: [top as i32, left as i32],
            size: [height as usize, width as usize],
            fill: fill as u8,
        },
        ("warp", &[a, b, c, d, e, f, height, width, code, fill]) => Edit::Warp {
            matrix: [[a, b, c], [d, e, f]],
            size: [height as usize, width as usize],
            interpolation: method(code),
            fill: fill as u8,
        },
        ("mirror", &[0.0]) => return Ok(None),
        ("mirror", &[_]) => Edit::Mirror,
        ("blend", &[grey, factor]) => Edit::Blend {
            towards: greys[(grey as usize).min(2)],
            factor: factor as f32,
        },
        ("hls", &[h, l, s]) => Edit::ShiftHls([h, l, s].map(|it| it as f32)),
        ("rgb", &[r, g, b]) => Edit::ShiftRgb([r, g, b].map(|it| it as f32)),
        _ => return Err(error!(Value, "there is no edit {name} of {numbers:?}")),
    }))
}
