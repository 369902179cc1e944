"""Parallel branches, pixel shuffling, and other less common layers."""

from .basic_layers import *
