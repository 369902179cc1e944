"""Convolutional cells, a projecting LSTM cell, and variational dropout."""

from .conv_rnn_cell import *
from .rnn_cell import *
