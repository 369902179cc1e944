"""A ready-made training loop, which handlers of its events extend."""

from .batch_processor import *
from .estimator import *
from .event_handler import *
