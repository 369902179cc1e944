//! Mutable n-dimensional arrays whose plain, eager code runs at compiled speed.
//!
//! A call checks its arguments and returns at once. Consecutive elementwise steps and reductions
//! are fused into one vectorised pass over memory, temporaries that were dropped are never
//! allocated, and independent work runs in parallel. None of that changes what a program means.
//!
//! ```
//! use ndweave::{Array, DType, idx};
//!
//! let x = Array::linspace(0.0, 1.0, 1_000_001, true, DType::F64)?;
//! let area = (4.0 / (1.0 + &x * &x)).mean(..)?; // one pass, with no temporary
//! x.assign_at(&idx![..10], 0)?; // issued later, so `area` does not see it
//! assert!((area.item::<f64>()? - std::f64::consts::PI).abs() < 1e-6);
//! # Ok::<(), ndweave::Error>(())
//! ```
//!
//! Start at [`Array`], which has NumPy's semantics, and [`array!`]. [`fused`] lets you write an
//! elementwise operator of your own, and [`mxnet`] has MXNet's operators by name.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `cuda` | on | NVIDIA GPUs. It builds without CUDA, and loads the driver at the first use |
//! | `images` | on | Decoding JPEG, PNG, BMP and WebP files in [`image`] |
//! | `remote` | on | `s3://` and `hdfs://` URLs |
//! | `ndarray` | off | The module `ndarray`, which converts from and to that crate's arrays |
//!
//! Without one of the first three the API is the same, and a call that needs the feature returns
//! an error that names it.

pub use ndweave_array::{
    Array, Axes, AxisIter, Basis, Completion, INFER, Index, IndexMode, Inputs, Operand, Order,
    Outputs, Padding, Side, SliceGuard, Task, Triangle, array, current_device, empty_cache, fft,
    flush, fused, gpu_memory_info, idx, num_gpus, random, waitall, with_device,
};
pub use ndweave_array::{Bins, Histogram, QuantileMethod, Unique, UniqueOptions};
pub use ndweave_io::{Saved, load, save};
pub use ndweave_layout::{
    Complex, DType, Device, Element, Error, ErrorKind, Result, Scalar, Slice, Storage, bf16, f16,
};

/// Runs the examples of the guide as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

#[cfg(feature = "ndarray")]
pub mod ndarray;

pub mod autograd {
    //! Gradients, by recording what is computed and going through it backwards.
    //!
    //! ```
    //! use ndweave::{Array, autograd};
    //!
    //! let w = Array::from_slice(&[1f32, 2., 3.], &[3])?;
    //! w.attach_grad()?;
    //! let loss = autograd::record(|| (&w * &w).sum(..))?;
    //! w.fill(0)?; // the gradient is still that of what was recorded
    //! loss.backward()?;
    //! assert_eq!(w.grad().unwrap().to_vec::<f32>()?, [2., 4., 6.]);
    //! # Ok::<(), ndweave::Error>(())
    //! ```
    //!
    //! Views, indexing and writes are differentiated like any other operator. Recording is per thread.

    pub use ndweave_array::autograd::{
        Backward, Function, GradReq, is_recording, is_training, pause, predict_mode, record,
        set_recording, set_training, train_mode,
    };
}

pub mod nn {
    //! Neural networks: operators as functions, and layers that own their parameters.
    //!
    //! ```
    //! use ndweave::nn::{self, Linear, Module, Reduction, Sequential};
    //! use ndweave::optim::{Adam, Optimiser};
    //! use ndweave::{Array, autograd, random};
    //!
    //! random::seed(0);
    //! let x = Array::from_slice(&[0f32, 0., 0., 1., 1., 0., 1., 1.], &[4, 2])?;
    //! let xor = Array::from_slice(&[0f32, 1., 1., 0.], &[4, 1])?;
    //! let model = Sequential::new().then(Linear::new(2, 8)?).then(Array::tanh).then(Linear::new(8, 1)?);
    //! let mut optimiser = Adam::new(model.parameters(), 0.05)?;
    //! let loss = || nn::mse_loss(&model.forward(&x)?, &xor, Reduction::Mean);
    //! for _ in 0..150 {
    //!     optimiser.backward_step(&autograd::record(loss)?)?;
    //! }
    //! assert!(loss()?.item::<f32>()? < 0.01);
    //!
    //! # let folder = tempfile::tempdir()?;
    //! # let path = folder.path().join("xor.safetensors");
    //! ndweave::save(&path, model.named_arrays())?;
    //! let saved = ndweave::load(&path)?;
    //! model.load(|name| saved.get(name))?;
    //! # Ok::<(), ndweave::Error>(())
    //! ```
    //!
    //! Shapes are PyTorch's: images are (batch, channels, ...), and a weight is (outputs, inputs, ...).
    //! Optional parameters are structs with defaults and chaining setters, such as [`ConvOptions`].
    //! Dropout and batch normalisation train inside [`autograd::record`](crate::autograd::record), and
    //! predict outside it. `relu`, `sigmoid`, `tanh`, `softmax` and `log_softmax` are methods of
    //! [`Array`](crate::Array).

    pub use ndweave_array::nn::{
        AttentionOptions, BatchNorm, BatchNormOptions, Conv, Conv1d, Conv2d, Conv3d, ConvOptions,
        ConvTranspose, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d, CrossEntropyOptions,
        CtcOptions, Dropout, Embedding, GroupNorm, LayerNorm, Linear, LocalResponseOptions, Module,
        PerAxis, PoolOptions, Reduction, Rnn, RnnCell, RnnOptions, RnnState, RnnWeights,
        SequenceLayout, Sequential, attention, avg_pool, batch_norm,
        binary_cross_entropy_with_logits, conv, conv_transpose, cross_entropy, ctc_loss, dropout,
        elu, embedding, flatten, gelu, global_avg_pool, global_max_pool, group_norm, gru,
        hard_sigmoid, instance_norm, kl_div, l1_loss, l2_normalise, layer_norm, leaky_relu, linear,
        local_response_norm, lp_pool, lstm, masked_softmax, max_pool, mse_loss, prelu, rms_norm,
        rnn, selu, sequence_last, sequence_mask, sequence_reverse, silu, smooth_l1_loss, softplus,
    };
    pub use ndweave_array::vision::{adaptive_avg_pool2d, resize_bilinear, upsample_nearest};
}

pub mod optim {
    //! Optimisers, which keep their own state and update parameters in place. [`Optimiser`] and
    //! [`nn`](crate::nn) have examples.
    //!
    //! A step waits for nothing. For 16-bit parameters, an optimiser keeps its state and a copy of the
    //! weights in `float32`.

    pub use ndweave_array::optim::{
        Adagrad, AdagradOptions, Adam, AdamOptions, AdamW, AdamWOptions, Lamb, LambOptions,
        Optimiser, RmsProp, RmsPropOptions, Sgd, SgdOptions, clip_grad_norm,
    };
}

pub mod tensor {
    //! Layouts, and transfers between them that are prepared once and run for every batch.
    //!
    //! A tensor is an ordinary [`Array`](crate::Array). Its shape is always in logical order, and
    //! its layout says how that lies in memory.
    //!
    //! ```
    //! use ndweave::DType;
    //! use ndweave::tensor::{desc, shuffler, tensor};
    //!
    //! let images = tensor(&desc(&[100, 3, 8, 8], DType::U8, "nhwc")?)?;
    //! let batch = tensor(&desc(&[32, 3, 8, 8], DType::F32, "nchw")?)?;
    //! let mut seen = 0;
    //! for batch in shuffler(&images, &batch)?.epoch()? {
    //!     seen += batch?.shape()[0];
    //! }
    //! assert_eq!(seen, 100);
    //! # Ok::<(), ndweave::Error>(())
    //! ```

    pub use ndweave_array::tensor::{
        Batcher, Desc, End, Layout, Part, Shuffler, Transformer, batch_size, batcher, connector,
        default_desc, desc, fold, layout, map, offset, shuffler, storage, tensor, transfer,
        transfer_values, transformer, view,
    };
}

pub mod files {
    //! More ways with files than [`load`](crate::load) and [`save`](crate::save): listing, loading
    //! in part, and streams.

    pub use ndweave_io::{
        Entry, Format, Key, list, load_only, read, read_array, write, write_array,
    };
}

pub mod image {
    //! Images as arrays of (height, width, channels), decoded and resized on all cores.

    pub use ndweave_array::image::{Colour, Interpolation, resize, upright};
    pub use ndweave_io::image::{decode, read};
}

pub mod recordio {
    //! MXNet's RecordIO files, and their indexes.

    pub use ndweave_io::recordio::{Reader, Writer, read_index};
}

pub mod mxnet {
    //! MXNet's operators, with MXNet's names, arguments and results.

    pub use ndweave_layout::{Dim, PartialShape};
    pub use ndweave_mxnet::{
        Attr, CachedOp, CustomOperator, Executor, Inferred, Meta, Predictor, Symbol, invoke,
        register,
    };
}
