//! The operators of computer vision: boxes, regions of interest, resizing, warping and colour.

mod box_coding;
mod boxes;
mod colour;
mod correlation;
mod deformable;
mod matching;
pub mod multibox;
mod position_sensitive;
mod proposal;
mod resize;
mod roi;
mod rotated;
mod sampling;
mod warp;

pub use box_coding::{box_decode, box_encode};
pub use boxes::{BoxFormat, NmsOptions, box_convert, box_iou, nms};
pub use colour::{ColourChange, adjust_colour, adjust_lighting, normalise_channels, to_tensor};
pub use correlation::{CorrelationOptions, correlation};
pub use deformable::{Deformation, deformable_conv};
pub use matching::bipartite_match;
pub use position_sensitive::SensitivePooling;
pub use proposal::Proposer;
pub use resize::{
    adaptive_avg_pool2d, resize_bilinear, resize_bilinear_or_first, upsample_nearest,
};
pub use roi::{RoiAlignOptions, roi_align, roi_pool};
pub use rotated::rotated_roi_align;
pub use warp::{affine_grid, flow_grid, grid_sample};

/// The shape of a batch of images, for messages.
const IMAGES: &str = "(batch, channels, height, width)";
