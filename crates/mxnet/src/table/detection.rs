//! Operators on the boxes of an object detector: IoU, NMS and ROIAlign.

use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::{
    BoxFormat, NmsOptions, RoiAlignOptions, box_convert, box_iou, nms, roi_align,
};
use ndweave_array::{Array, IndexMode, tape};
use ndweave_layout::{Dim, Dims, Extent, Result, Shape, Tuple, ensure, rules};

use super::resize::{height_and_width, image_extents};
use super::sequence::extents;
use super::{DATA, PAIR};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::{Meta, Operator};

choices! {
    pub(super) Format { Center = "center", Corner = "corner" }
}

attributes! {
    BoxIou { format: Format = "corner" }
    BoxNms {
        overlap_thresh: f64 = "0.5", valid_thresh: f64 = "0", topk: i64 = "-1", coord_start: usize = "2",
        score_index: usize = "1", id_index: i64 = "-1", background_id: i64 = "-1",
        force_suppress: bool = "False", in_format: Format = "corner", out_format: Format = "corner",
    }
    RoiAlign {
        pooled_size: Shape, spatial_scale: f64, sample_ratio: i64 = "-1",
        position_sensitive: bool = "False", aligned: bool = "False",
    }
}

const MOST_SAMPLES: i64 = RoiAlignOptions::MOST_SAMPLES as i64;

impl From<Format> for BoxFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Center => Self::Centre,
            Format::Corner => Self::Corners,
        }
    }
}

impl BoxIou {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let result = x[0].combined(&x[1], |a, b| {
            let are_boxes = |dims: &[Dim]| {
                dims.last()
                    .is_some_and(|last| last.unify(4.into()).is_some())
            };
            ensure!(
                are_boxes(a) && are_boxes(b),
                Shape,
                "the last axes of {} and {} must each hold 4 coordinates",
                Tuple(a),
                Tuple(b)
            );
            Ok(a[..a.len() - 1]
                .iter()
                .chain(&b[..b.len() - 1])
                .copied()
                .collect())
        })?;
        Ok(result.retyped(mean_dtype))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        box_iou(x[0], x[1], self.format.into())
    }
}

impl BoxNms {
    fn id_column(&self) -> Option<usize> {
        self.id_index.try_into().ok()
    }

    fn coordinates(&self) -> std::ops::Range<usize> {
        self.coord_start..self.coord_start.saturating_add(4)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let mut columns: Vec<_> = self
            .coordinates()
            .chain([self.score_index])
            .chain(self.id_column())
            .collect();
        columns.sort_unstable();
        ensure!(
            columns.is_sorted_by(|a, b| a < b),
            Value,
            "`score_index` {}, `id_index` {} and the 4 columns from `coord_start` {} must all differ",
            self.score_index,
            self.id_index,
            self.coord_start
        );
        let last = columns[columns.len() - 1];
        let fits = |dims: &[Dim]| matches!(dims, [.., _, width] if width.0.is_none_or(|width| last < width));
        ensure!(
            x[0].shape.dims().is_none_or(fits),
            Shape,
            "`data` must have the shape (..., boxes, columns) and a column {last}, not the shape {}",
            x[0].shape
        );
        Ok(x[0].clone().retyped(mean_dtype))
    }

    /// The rows of `data` that stay, from the best, and then -1 up to the number of `candidates`.
    fn survivors(&self, data: &Array, candidates: usize) -> Result<Array> {
        let column = |at: usize| data.slice_axis(2, at..at + 1)?.squeeze(&[2]);
        let (mut scores, ids) = (
            column(self.score_index)?,
            self.id_column().map(column).transpose()?,
        );
        if let Some(ids) = &ids {
            scores = ids
                .ne(self.background_id)?
                .select(scores, f64::NEG_INFINITY)?;
        }
        let options = NmsOptions::default()
            .iou_threshold(self.overlap_thresh)
            .score_threshold(self.valid_thresh)
            .top_k(candidates)
            .format(self.in_format.into());
        let classes = ids.as_ref().filter(|_| !self.force_suppress);
        nms(
            &data.slice_axis(2, self.coordinates())?,
            &scores,
            classes,
            options,
        )
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if self.topk == 0 || x[0].size() == 0 {
            return Ok(x[0].clone());
        }
        let (batch, table) = shape.split_at(shape.len() - 2);
        let data = x[0].reshape(&[rules::size(batch), table[0], table[1]])?;
        let data = data.into_dtype(mean_dtype(x[0].dtype()))?;
        let candidates = usize::try_from(self.topk).map_or(table[0], |topk| topk.min(table[0]));
        let survivors = tape::unrecorded(|| self.survivors(&data, candidates))?.expand_dims(2)?;
        let rows = data.take_along_axis(&survivors, 1, IndexMode::Clip)?;
        if self.in_format != self.out_format {
            let coordinates = rows.slice_axis(2, self.coordinates())?;
            coordinates.assign(box_convert(
                &coordinates,
                self.in_format.into(),
                self.out_format.into(),
            )?)?;
        }
        let result = data.full_like(-1)?;
        result
            .slice_axis(1, ..candidates)?
            .assign(survivors.ge(0)?.select(rows, -1)?)?;
        Ok(result)
    }
}

impl RoiAlign {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        const ROW: &str = "an image's position and then left, top, right and bottom in each row";
        let [rows, columns] = height_and_width("pooled_size", &self.pooled_size)?;
        ensure!(
            self.sample_ratio <= MOST_SAMPLES,
            Value,
            "`sample_ratio` must be at most {MOST_SAMPLES}, not {}; -1 takes a sample for each pixel",
            self.sample_ratio
        );
        let [_, mut channels, ..] = image_extents(&x[0], "data")?;
        let [regions, _] = extents(&x[1], "rois", "(regions, 5)")?;
        x[1].expect("rois", &[regions, 5.into()], Some(ROW))?;
        if let Some(count) = channels.0.filter(|_| self.position_sensitive) {
            let bins = rows.saturating_mul(columns);
            ensure!(
                count.is_multiple_of(bins),
                Shape,
                "`position_sensitive` shares the channels among {bins} bins, which do not divide {count}"
            );
            channels = (count / bins).into();
        }
        Ok(Meta {
            shape: Dims::from_slice(&[regions, channels, rows.into(), columns.into()]).into(),
            dtype: x[0].dtype.map(mean_dtype),
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let options = RoiAlignOptions::default()
            .scale(self.spatial_scale)
            .samples(
                usize::try_from(self.sample_ratio)
                    .ok()
                    .filter(|&samples| samples > 0),
            )
            .is_aligned(self.aligned)
            .is_position_sensitive(self.position_sensitive);
        roi_align(x[0], x[1], [shape[2], shape[3]], options)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_contrib_box_iou"], PAIR, "The intersection over the union of each box of `lhs` with each of `rhs`. A box is left, top, right and bottom, or for 'center' x, y, width and height. No gradient passes.")
            .example("nd.array([[0, 0, 2, 2]]), nd.array([[0, 0, 1, 2], [2, 2, 3, 3]])", "[[0.5, 0.0]]").one(BoxIou::rule, BoxIou::run),
        define(&["_contrib_box_nms", "_contrib_box_non_maximum_suppression"], DATA,
            "Non-maximum suppression: the rows by falling score, without those that overlap a better one of their class by more than `overlap_thresh`, and then rows of -1. \
             Only the `topk` best that score above `valid_thresh` take part; a `topk` of 0 leaves `data` as it is.")
            .example("nd.array([[1, 0, 0, 4, 4], [2, 0, 0, 4, 3]]), coord_start=1, score_index=0", "[[2.0, 0.0, 0.0, 4.0, 3.0], [-1.0, -1.0, -1.0, -1.0, -1.0]]").one(BoxNms::rule, BoxNms::run),
        define(&["_contrib_ROIAlign"], &["data", "rois"],
            "Each region cut into `pooled_size` bins, with the mean of bilinear samples in each. A row of `rois` is an image's position, then left, top, right and bottom; a negative position gives zeros. \
             No gradient passes to `rois`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[0, 0, 0, 1, 1]]), (1, 2), 1.0", "[[[[2.25, 2.75]]]]").one(RoiAlign::rule, RoiAlign::run),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_contrib_box_iou", &[&[2, 3, 4], &[5, 4]], ""),
    (
        "_contrib_box_nms",
        &[&[2, 3, 6]],
        "id_index=0 out_format=center",
    ),
    (
        "_contrib_ROIAlign",
        &[&[3, 4, 6, 8], &[2, 5]],
        "pooled_size=(2,2) spatial_scale=1",
    ),
    (
        "_contrib_ROIAlign",
        &[&[3, 4, 6, 8], &[2, 5]],
        "pooled_size=(1,2) spatial_scale=1 position_sensitive=1",
    ),
];
