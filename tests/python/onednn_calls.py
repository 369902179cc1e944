"""As mxnet_calls.py, for the operators that MXNet has only with oneDNN."""

from mxnet_calls import normal, positive

STATISTICS = normal(4), normal(4), normal(4), positive(4)

# Under oneDNN, MXNet leaves moving statistics as they are if they have gradients of their own.
RECTIFIED = "contrib.BatchNormWithReLU(*x, nd.zeros(4), nd.ones(4), fix_gamma=False)"

DIFFERENTIATED = [(RECTIFIED, normal(3, 4, 5, 2), *STATISTICS[:2])]
CONSTANT = [("contrib.BatchNormWithReLU(*x, fix_gamma=False)", normal(3, 4, 5, 2), *STATISTICS)]
