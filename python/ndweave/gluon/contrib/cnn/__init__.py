"""Convolutions whose windows learn where to look."""

from .conv_layers import *
