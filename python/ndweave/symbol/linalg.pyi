# Generated from the operator table by scripts/stubs.py.
from .symbol import _Function

det: _Function
extractdiag: _Function
extracttrian: _Function
gelqf: _Function
gemm: _Function
gemm2: _Function
inverse: _Function
makediag: _Function
maketrian: _Function
potrf: _Function
potri: _Function
qr: _Function
slogdet: _Function
solve: _Function
sumlogdiag: _Function
svd: _Function
syevd: _Function
syrk: _Function
trmm: _Function
trsm: _Function
