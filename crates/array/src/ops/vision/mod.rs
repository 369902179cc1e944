//! The operators of computer vision: boxes, regions of interest, resizing, warping and colour.

mod boxes;
mod colour;
mod correlation;
pub mod multibox;
mod resize;
mod roi;
mod warp;

pub use boxes::{BoxFormat, NmsOptions, box_convert, box_iou, nms};
pub use colour::{ColourChange, adjust_colour, adjust_lighting, normalise_channels, to_tensor};
pub use correlation::{CorrelationOptions, correlation};
pub use resize::{
    adaptive_avg_pool2d, resize_bilinear, resize_bilinear_or_first, upsample_nearest,
};
pub use roi::{RoiAlignOptions, roi_align, roi_pool};
pub use warp::{affine_grid, flow_grid, grid_sample};

/// The shape of a batch of images, for messages.
const IMAGES: &str = "(batch, channels, height, width)";
