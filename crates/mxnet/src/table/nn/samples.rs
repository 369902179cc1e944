//! Valid calls, for the test of every operator to start from.

use crate::table::tests::Sample;

const IMAGE: &[usize] = &[2, 4, 5, 6];
const W: &[usize] = &[2, 3];

#[rustfmt::skip]
pub const SAMPLES: &[Sample] = &[
    ("FullyConnected", &[&[2, 3], &[4, 3], &[4]], "num_hidden=4"),
    ("Embedding", &[&[2, 3], &[4, 5]], "input_dim=4 output_dim=5"),
    ("Convolution", &[IMAGE, &[8, 2, 3, 3], &[8]], "kernel=(3,3) num_filter=8 num_group=2"),
    ("Convolution", &[&[2, 5, 4], &[8, 3, 4]], "kernel=3 num_filter=8 no_bias=1 layout=NWC"),
    ("Deconvolution", &[IMAGE, &[4, 8, 3, 3]], "kernel=(3,3) stride=(2,2) num_filter=8"),
    ("Deconvolution", &[IMAGE, &[4, 8, 3, 3], &[8]], "kernel=(3,3) num_filter=8 no_bias=0"),
    ("Pooling", &[IMAGE], "kernel=(3,3) p_value=2"),
    ("Pooling", &[IMAGE], "kernel=(2,3) stride=(4,2) pad=(1,1) pool_type=avg pooling_convention=full"),
    ("Pooling", &[IMAGE], "global_pool=1 p_value=3"),
    ("BatchNorm", &[IMAGE, &[4], &[4], &[4], &[4]], "fix_gamma=0"),
    ("LayerNorm", &[IMAGE, &[6], &[6]], ""),
    ("InstanceNorm", &[IMAGE, &[4], &[4]], ""),
    ("GroupNorm", &[IMAGE, &[4], &[4]], "num_groups=2"),
    ("LeakyReLU", &[IMAGE, &[4]], "act_type=prelu"),
    ("softmax_cross_entropy", &[W, &[2]], ""),
    ("SoftmaxOutput", &[W, &[2]], ""),
    ("SoftmaxOutput", &[IMAGE, &[2, 5, 6]], "multi_output=1 use_ignore=1"),
    ("SVMOutput", &[W, &[2]], ""),
    ("_adamw_update", &[W, W, W, W, &[1]], "lr=1 eta=1"),
    ("_mp_adamw_update", &[W, W, W, W, W, &[1]], "lr=1 eta=1"),
    ("rmspropalex_update", &[W; 5], "lr=1"),
    ("ftml_update", &[W; 5], "lr=1 t=1"),
    ("multi_sgd_update", &[W; 4], "lrs=(1,2) wds=(0,0.5) num_weights=2"),
    ("multi_mp_sgd_update", &[W; 3], "lrs=1 wds=0"),
    ("multi_sgd_mom_update", &[W; 3], "lrs=1 wds=0"),
    ("multi_mp_sgd_mom_update", &[W; 4], "lrs=1 wds=0"),
    ("preloaded_multi_sgd_update", &[W, W, W, W, &[2], &[2]], "num_weights=2"),
    ("preloaded_multi_mp_sgd_update", &[W, W, W, &[1], &[1]], ""),
    ("preloaded_multi_sgd_mom_update", &[W, W, W, &[1], &[1]], ""),
    ("preloaded_multi_mp_sgd_mom_update", &[W, W, W, W, &[1], &[1]], ""),
    ("_multi_adamw_update", &[W, W, W, W, &[1]], "lrs=1 wds=0 etas=1"),
    ("_multi_mp_adamw_update", &[W, W, W, W, W, &[1]], "lrs=1 wds=0 etas=1"),
    ("_multi_lamb_update", &[W; 4], "learning_rates=1 wds=0 step_count=1"),
    ("_multi_mp_lamb_update", &[W; 5], "learning_rates=1 wds=0 step_count=1"),
    ("lamb_update_phase1", &[W; 4], "t=1 wd=0"),
    ("mp_lamb_update_phase1", &[W; 5], "t=1 wd=0"),
    ("lamb_update_phase2", &[W, W, &[1], &[1]], "lr=1"),
    ("mp_lamb_update_phase2", &[W, W, &[1], &[1], W], "lr=1"),
    ("im2col", &[IMAGE], "kernel=(2,3) pad=(1,2)"),
    ("col2im", &[&[2, 12, 6]], "output_size=(3,5) kernel=(2,3)"),
    ("Correlation", &[IMAGE, IMAGE], "kernel_size=3 pad_size=2"),
    ("CTCLoss", &[&[5, 2, 4], &[2, 3], &[2]], "use_data_lengths=1"),
    ("CTCLoss", &[&[5, 2, 4], &[2, 3]], ""),
];
