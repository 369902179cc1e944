//! Inverse shape rules: what the shape of a node's result says about those of its inputs.
//!
//! A graph needs them where a shape is left open, as in `zeros((0, 3))`. A rule states only what
//! must be so. It checks nothing, since the forward rule sees whatever it finds.

use ndweave_array::ops::shape::{depth_to_space_shape, space_to_depth_shape};
use ndweave_graph::Meta;
use ndweave_layout::{Dim, Dims, Extent, PartialShape, Shape, resolve_axis, rules};

use super::inverse_steps::{
    broadcast, contract, extent, fill, join, keep, learn, permute, reduce, set, take, without,
};

use super::node::NodeOperator;
use crate::arithmetic;
use crate::operator::Operator;

type Ints = Dims<isize>;

/// The operators whose result has the shape of their first input, beside the elementwise ones and
/// the optimisers' updates.
const KEEPING_SHAPE: &str = "Activation BatchNorm BlockGrad Dropout GroupNorm IdentityAttachKLSparseReg \
    InstanceNorm L2Normalization LRN LayerNorm LeakyReLU LinearRegressionOutput LogisticRegressionOutput \
    MAERegressionOutput MakeLoss SVMOutput SequenceMask SequenceReverse SoftmaxActivation SoftmaxOutput \
    _contrib_BatchNormWithReLU _contrib_SyncBatchNorm _contrib_box_nms _contrib_div_sqrt_dim \
    _contrib_gradientmultiplier _contrib_index_copy _contrib_quadratic _contrib_round_ste _contrib_sign_ste \
    _identity_with_attr_like_rhs _linalg_inverse _linalg_potrf _linalg_potri _np_copy _np_roll _npi_around \
    _npi_bitwise_not _npi_flip _npi_full_like _npi_isneginf _npi_isposinf _npi_lcm_scalar _npi_nan_to_num \
    _npi_where_scalar2 _shuffle _slice_assign _slice_assign_scalar _sparse_retain add_n amp_cast \
    cast_storage fill_element_0index log_softmax make_loss ones_like reverse softmax softmin zeros_like";

impl NodeOperator {
    fn flag(&self, keyword: &str) -> bool {
        self.attribute(keyword) == Some(true)
    }

    /// One extent for each spatial axis, from an attribute that may be empty.
    fn spatial(&self, keyword: &str, axis: usize, default: usize) -> usize {
        let given = self.attribute::<Shape>(keyword);
        given
            .and_then(|it| it.get(axis).copied())
            .unwrap_or(default)
    }

    /// A convolution, its transpose or a pooling.
    fn window(&self, name: &str, x: &mut [Meta], y: &[Dim]) -> Option<()> {
        let layout = self.texts().get("layout").cloned().unwrap_or_default();
        let (channels, first) = if layout.ends_with('C') {
            (-1, 1)
        } else {
            (1, 2)
        };
        keep(&mut x[0], y, |axis| axis == 0)?;
        let groups = self.attribute::<usize>("num_group").unwrap_or(1);
        let count = match name {
            "Convolution" => Dim(extent(&x[1], channels)
                .0
                .and_then(|it| it.checked_mul(groups))),
            "Deconvolution" => extent(&x[1], 0),
            _ => y[resolve_axis(channels, y.len()).ok()?],
        };
        set(&mut x[0], channels, count);
        let is_same = self
            .texts()
            .get("pooling_convention")
            .is_some_and(|it| it == "same");
        let has_target = self
            .attribute::<Shape>("target_shape")
            .is_some_and(|it| !it.is_empty());
        if is_same || has_target || self.flag("global_pool") {
            return None;
        }
        for axis in 0..y.len().saturating_sub(2) {
            let of = |keyword, default| self.spatial(keyword, axis, default) as i128;
            let overhang = of("dilate", 1).checked_mul(of("kernel", 1) - 1)? - 2 * of("pad", 0);
            let length = y[first + axis].0.and_then(|count| match name {
                "Deconvolution" => (count as i128 - 1 - overhang - of("adj", 0))
                    .checked_div(of("stride", 1))
                    .map(|it| it + 1),
                // With a longer stride, several lengths give the same count.
                _ => (of("stride", 1) == 1).then_some(count as i128 + overhang),
            });
            set(
                &mut x[0],
                (first + axis) as isize,
                Dim(length.and_then(|it| it.try_into().ok())),
            );
        }
        Some(())
    }

    fn split(&self, x: &mut Meta, outputs: &[Meta]) -> Option<()> {
        let each = outputs
            .iter()
            .try_fold(PartialShape::UNKNOWN, |all, it| all.unify(&it.shape))?;
        let (mut dims, axis) = (each.0?, self.attribute("axis")?);
        if self.flag("squeeze_axis") {
            dims = rules::inserted(&dims, axis, 1.into()).ok()?;
        }
        let axis = resolve_axis(axis, dims.len()).ok()?;
        dims[axis] = Dim(dims[axis].0.and_then(|it| it.checked_mul(outputs.len())));
        learn(x, &dims)
    }

    /// Two matrices, or two stacks of them.
    fn product(&self, x: &mut [Meta], y: &[Dim], shares_stack: bool) -> Option<()> {
        let stack = y.len().checked_sub(2)?;
        if x.iter()
            .any(|it| it.shape.dims().is_none_or(|it| it.len() != y.len()))
        {
            return None;
        }
        let [rows, inner] = if self.flag("transpose_a") {
            [-1, -2]
        } else {
            [-2, -1]
        };
        let [columns, other] = if self.flag("transpose_b") {
            [-2, -1]
        } else {
            [-1, -2]
        };
        let shared = Dim(extent(&x[0], inner).0.or(extent(&x[1], other).0));
        for (at, kept, summed) in [(0, rows, inner), (1, columns, other)] {
            // The other operators broadcast their stacks.
            keep(&mut x[at], y, |axis| axis < stack && shares_stack);
            set(&mut x[at], kept, y[stack + at]);
            set(&mut x[at], summed, shared);
        }
        Some(())
    }

    /// Adds what the results of an operator of the table say about the shapes of its inputs.
    pub(super) fn invert(
        &self,
        operator: &Operator,
        x: &mut [Meta],
        outputs: &[Meta],
    ) -> Option<()> {
        let name = operator.names[0];
        if x.iter().all(|it| it.shape.shape_is_known()) {
            return None;
        } else if name == "SliceChannel" {
            return self.split(&mut x[0], outputs);
        } else if name == "amp_multicast" {
            let pairs = x.iter_mut().zip(outputs);
            pairs.for_each(|(x, y)| _ = y.shape.dims().and_then(|y| learn(x, y)));
            return Some(());
        }
        let y = outputs.first()?.shape.dims()?;
        let axis = |keyword| self.attribute::<isize>(keyword);
        let all_but = |x: &mut Meta, axis| {
            let axis = resolve_axis(axis, y.len()).ok()?;
            keep(x, y, |it| it != axis)
        };
        let is_same_shape = || {
            arithmetic::ALL
                .iter()
                .any(|it| it.same_shape.contains(&name))
        };
        if ["_np_dot", "_npi_matmul", "matmul"].contains(&name) {
            contract(x);
        }
        match name {
            // MXNet does not broadcast here, so neither does a graph, unless some value already must.
            "where"
                if x[1..]
                    .iter()
                    .all(|it| it.shape.unify(&outputs[0].shape).is_some()) =>
            {
                x[1..].iter_mut().try_for_each(|value| learn(value, y))?
            }
            "where" => {}
            "softmax" if x.len() > 1 => {
                learn(&mut x[0], y)?;
                learn(
                    &mut x[1],
                    &without(y, axis("axis")?).filter(|it| !it.is_empty())?,
                )?
            }
            _ if operator.is_elementwise && x.len() > 1 && !is_same_shape() => broadcast(x, y)?,
            _ if operator.is_elementwise
                || name.ends_with("_update") && outputs.len() == 1
                || name.starts_with("_random_") && name.ends_with("_like")
                || name.starts_with("_image_")
                    && !["crop", "resize", "to_tensor"]
                        .iter()
                        .any(|it| name.ends_with(it))
                || KEEPING_SHAPE.split(' ').any(|it| it == name) =>
            {
                learn(&mut x[0], y)?
            }
            "sort" | "argsort" | "_np_cumsum" => self
                .attribute::<Option<isize>>("axis")?
                .and_then(|_| learn(&mut x[0], y))?,
            "Convolution" | "Deconvolution" | "Pooling" => self.window(name, x, y)?,
            "FullyConnected" => {
                let features = extent(&x[1], 1);
                match self.flag("flatten") {
                    true => set(&mut x[0], 0, *y.first()?).and(fill(&mut x[0], 1, features))?,
                    false => all_but(&mut x[0], -1).and(set(&mut x[0], -1, features))?,
                }
            }
            "Embedding" | "_contrib_SparseEmbedding" | "one_hot" => {
                learn(&mut x[0], y.split_last()?.1)?
            }
            "RNN" => keep(&mut x[0], y, |axis| axis < 2)?,
            "SequenceLast" => reduce(&mut x[0], y, &[axis("axis")?], false, Dim::UNKNOWN)?,
            "UpSampling" | "_contrib_AdaptiveAvgPooling2D" | "_contrib_BilinearResize2D" => {
                let kept = if x.len() == 1 { 2 } else { 1 };
                keep(&mut x[0], y, |axis| axis < kept)?
            }
            "Concat" => join(x, y, axis("dim")?, 1)?,
            "_npi_concatenate" => join(x, y, self.attribute::<Option<isize>>("axis")??, 1)?,
            // Two unknown parts are the first weights of the two directions, which are equally long.
            "_rnn_param_concat" => join(x, y, axis("dim")?, 2)?,
            "stack" | "expand_dims" => learn(&mut x[0], &without(y, axis("axis")?)?)?,
            "_split_v2" => {
                let (axis, mut whole) = (
                    axis("axis").filter(|_| !self.flag("squeeze_axis"))?,
                    Dim::from(0),
                );
                // Only equal sections are sure to cover the axis exactly.
                outputs
                    .iter()
                    .for_each(|part| whole = whole.plus(extent(part, axis)));
                all_but(&mut x[0], axis)?;
                set(
                    &mut x[0],
                    axis,
                    Dim(whole
                        .0
                        .filter(|_| self.attribute("sections") > Some(0usize))),
                )?
            }
            "take" => take(x, y, axis("axis")?)?,
            "slice" => {
                let count = self.attribute::<Dims<Option<i64>>>("begin")?.len();
                keep(&mut x[0], y, |axis| axis >= count)?
            }
            "broadcast_like" | "reshape_like"
                if self.texts().keys().all(|key| !key.contains("hs_")) =>
            {
                learn(&mut x[1], y);
                (name == "reshape_like").then(|| fill(&mut x[0], 0, rules::size(y)))??
            }
            "depth_to_space" => learn(
                &mut x[0],
                &space_to_depth_shape(y, self.attribute("block_size")?).ok()?,
            )?,
            "space_to_depth" => learn(
                &mut x[0],
                &depth_to_space_shape(y, self.attribute("block_size")?).ok()?,
            )?,
            "_linalg_trmm" | "_linalg_trsm" => learn(&mut x[1], y)?,
            "_unravel_index" => learn(&mut x[0], y.get(1..)?)?,
            "_ravel_multi_index" if y.len() == 1 => learn(
                &mut x[0],
                &[self.attribute::<Ints>("shape")?.len().into(), y[0]],
            )?,
            _ if name.starts_with("_sample_") && name != "_sample_multinomial" => {
                let rank = y
                    .len()
                    .checked_sub(self.attribute::<Shape>("shape")?.len())?;
                learn(x.first_mut()?, &y[..rank])?
            }
            _ if name.starts_with("_random_pdf_") => {
                let each = !name.ends_with("dirichlet");
                (0..)
                    .zip(y)
                    .take(x[1].shape.dims()?.len().saturating_sub(usize::from(!each)))
                    .for_each(|(axis, &extent)| _ = set(&mut x[1], axis, extent));
                each.then(|| learn(&mut x[0], y))??
            }
            "squeeze" | "_np_squeeze" => reduce(
                &mut x[0],
                y,
                &self.attribute::<Option<Ints>>("axis")??,
                false,
                1.into(),
            )?,
            "Flatten" | "Reshape" | "reshape_like" | "_np_reshape" | "_npx_reshape" => {
                let codes = self
                    .attribute::<Ints>("shape")
                    .filter(|_| !self.flag("reverse"));
                let copied = codes.map_or(usize::from(name == "Flatten"), |it| {
                    it.iter().take_while(|&&code| code == 0).count()
                });
                (0..)
                    .zip(y)
                    .take(copied)
                    .for_each(|(axis, &extent)| _ = set(&mut x[0], axis, extent));
                fill(&mut x[0], 0, rules::size(y))?
            }
            "transpose" | "_np_transpose" => {
                let given = self
                    .attribute::<Option<Ints>>("axes")?
                    .filter(|it| !it.is_empty());
                permute(
                    &mut x[0],
                    y,
                    &given.unwrap_or_else(|| (0..y.len() as isize).rev().collect()),
                )?
            }
            "SwapAxis" => {
                let [first, second] =
                    [axis("dim1")?, axis("dim2")?].map(|it| resolve_axis(it, y.len()).ok());
                let mut dims = Dims::from_slice(y);
                dims.swap(first?, second?);
                learn(&mut x[0], &dims)?
            }
            "pick" => {
                if x[1].shape.dims().is_none_or(|it| it.len() == y.len()) {
                    learn(&mut x[1], y);
                }
                reduce(
                    &mut x[0],
                    y,
                    &[axis("axis")?],
                    self.flag("keepdims"),
                    Dim::UNKNOWN,
                )?
            }
            "slice_axis" => all_but(&mut x[0], axis("axis")?)?,
            "repeat" | "topk" => all_but(&mut x[0], self.attribute::<Option<isize>>("axis")??)?,
            "Pad" => {
                let widths = self.attribute::<Shape>("pad_width")?;
                let inner = |(outer, pair): (&Dim, &[usize])| {
                    Dim(outer.0.and_then(|it| {
                        pair.iter().try_fold(it, |it, &width| it.checked_sub(width))
                    }))
                };
                learn(
                    &mut x[0],
                    &Dims::from_iter(y.iter().zip(widths.chunks(2)).map(inner)),
                )?
            }
            "tile" => {
                let counts = rules::tiled(
                    &Shape::from_elem(1, y.len()),
                    &self.attribute::<Shape>("reps")?,
                );
                let rank = x[0].shape.dims()?.len();
                let part = |(whole, count): (&Dim, usize)| {
                    Dim(whole.0.and_then(|it| it.checked_div(count)))
                };
                learn(
                    &mut x[0],
                    &Dims::from_iter(
                        y.iter()
                            .zip(counts)
                            .map(part)
                            .skip(y.len().checked_sub(rank)?),
                    ),
                )?
            }
            "dot" | "_np_dot" if y.len() == 2 => self.product(x, y, false)?,
            "_linalg_gemm2" if axis("axis") != Some(-2) => {}
            "batch_dot" | "_linalg_gemm2" | "matmul" | "_npi_matmul" => {
                self.product(x, y, name == "batch_dot")?
            }
            "sum" | "mean" | "prod" | "max" | "min" | "nansum" | "nanprod" | "norm" | "argmax"
            | "argmin" | "var" | "std" | "_np_sum" | "_np_prod" | "_np_max" | "_np_min"
            | "_npi_mean" | "_npi_std" | "_npi_var"
                if !self.flag("exclude") =>
            {
                reduce(
                    &mut x[0],
                    y,
                    &self.attribute::<Option<Ints>>("axis")??,
                    self.flag("keepdims"),
                    Dim::UNKNOWN,
                )?
            }
            _ => {}
        }
        Some(())
    }
}
