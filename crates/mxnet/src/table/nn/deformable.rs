//! Deformable convolution, with and without a mask.

use ndweave_array::Array;
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::{Deformation, deformable_conv};
use ndweave_layout::{Dim, Extent, Result, Shape, Tuple, ensure, rules};

use super::convolution::Layer;
use super::promoted;
use super::window::Layout;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    Deformable {
        kernel: Shape, stride: Shape = "()", dilate: Shape = "()", pad: Shape = "()", num_filter: usize, num_group: usize = "1",
        num_deformable_group: usize = "1", _workspace as "workspace": usize = "1024", no_bias: bool = "False", layout: Option<Layout> = "None",
    }
    Modulated {
        kernel: Shape, stride: Shape = "()", dilate: Shape = "()", pad: Shape = "()", num_filter: usize, num_group: usize = "1",
        num_deformable_group: usize = "1", _workspace as "workspace": usize = "1024", no_bias: bool = "False",
        _step as "im2col_step": usize = "64", layout: Option<Layout> = "None",
    }
}

impl Modulated {
    fn plain(&self) -> Deformable {
        let Self {
            num_filter,
            num_group,
            num_deformable_group,
            _workspace,
            no_bias,
            layout,
            ..
        } = *self;
        let [kernel, stride, dilate, pad] =
            [&self.kernel, &self.stride, &self.dilate, &self.pad].map(Shape::clone);
        Deformable {
            kernel,
            stride,
            dilate,
            pad,
            num_filter,
            num_group,
            num_deformable_group,
            _workspace,
            no_bias,
            layout,
        }
    }
}

impl Deformable {
    fn layer(&self) -> Result<Layer> {
        ensure!(
            self.kernel.len() == 2 && matches!(self.layout, None | Some(Layout::Nchw)),
            Value,
            "it takes only NCHW images and a `kernel` of two extents, and the `kernel` is {}",
            Tuple(&self.kernel)
        );
        let window = [&self.kernel, &self.stride, &self.dilate, &self.pad];
        Layer::forward(
            window,
            self.layout,
            [self.num_filter, self.num_group],
            self.no_bias,
        )
    }

    /// `weight` is the position of that input. Those between it and the data deform the kernel.
    fn rule(&self, x: &[Meta], weight: usize) -> Result<Meta> {
        let result = self.layer()?.forward_rule(&x[0], &x[weight..])?;
        let groups = Dim::from(self.num_deformable_group);
        if let Some((image, &[batch, _, height, width])) =
            x[0].shape.dims().zip(result.shape.dims())
        {
            rules::part(image[1], self.num_deformable_group)?;
            let elements = groups.times(rules::size(&self.kernel).into());
            for ((name, count), input) in
                [("offset", 2), ("mask", 1)].into_iter().zip(&x[1..weight])
            {
                let reason =
                    "to fit the result and each element of the kernel in each deformable group";
                input.expect(
                    name,
                    &[batch, elements.times(count.into()), height, width],
                    Some(reason),
                )?;
            }
        }
        Ok(Meta {
            dtype: promoted(x).map(mean_dtype),
            ..result
        })
    }

    fn run(&self, x: &[&Array], weight: usize) -> Result<Array> {
        let deformation = Deformation {
            offsets: x[1],
            mask: x[2..weight].first().copied(),
            groups: self.num_deformable_group,
        };
        let bias = x.get(weight + 1).copied();
        deformable_conv(
            x[0],
            x[weight],
            bias,
            &self.layer()?.convolution(),
            deformation,
        )
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_contrib_DeformableConvolution"], &["data", "offset", "weight", "bias"],
            "`Convolution`, in which each element of the kernel reads the image at an offset. At each position of the result, `offset` has a shift down and one across for each element in each deformable group of channels.")
            .arity(Arity::Optional(1))
            .example("x[None, None], nd.full((1, 2, 2, 2), 0.5), nd.ones((1, 1, 1, 1)), kernel=(1, 1), num_filter=1, no_bias=True", "[[[[2.5, 3.0], [3.5, 4.0]]]]")
            .one(|a: &Deformable, x| a.rule(x, 2), |a, x, _| a.run(x, 2)),
        define(&["_contrib_ModulatedDeformableConvolution"], &["data", "offset", "mask", "weight", "bias"],
            "As `DeformableConvolution`, with each value that is read multiplied by `mask`. An image fades to 0 beyond its edges.")
            .arity(Arity::Optional(1))
            .example("x[None, None], nd.full((1, 2, 2, 2), 0.5), nd.full((1, 1, 2, 2), 2), nd.ones((1, 1, 1, 1)), kernel=(1, 1), num_filter=1, no_bias=True", "[[[[5.0, 3.0], [3.5, 2.0]]]]")
            .one(|a: &Modulated, x| a.plain().rule(x, 3), |a, x, _| a.plain().run(x, 3)),
    ]
}
