# Generated from the operator table by scripts/stubs.py.
from .symbol import _Function

AdaptiveAvgPooling2D: _Function
BilinearResize2D: _Function
CTCLoss: _Function
MultiBoxDetection: _Function
MultiBoxPrior: _Function
MultiBoxTarget: _Function
ROIAlign: _Function
SparseEmbedding: _Function
allclose: _Function
arange_like: _Function
boolean_mask: _Function
box_iou: _Function
box_nms: _Function
box_non_maximum_suppression: _Function
ctc_loss: _Function
div_sqrt_dim: _Function
getnnz: _Function
interleaved_matmul_encdec_qk: _Function
interleaved_matmul_encdec_valatt: _Function
interleaved_matmul_selfatt_qk: _Function
interleaved_matmul_selfatt_valatt: _Function
isfinite: _Function
isinf: _Function
isnan: _Function
