"""Samples: the arrays for a graph's inputs, from files as users keep them, one at a time.

sources        lists what a user gave, as entries under keys; `images` and `tables` decode some
keys           finds the entries that belong to each input
columns        counts the samples in them, and brings each to the input's shape and type
sample_reader  puts these together
shown_sizes    finds an input's dynamic sizes in them
random         makes up samples for a model that comes with none
"""

from .columns import IN_MEMORY, misfit
from .images import Normalization
from .random import random_samples
from .sample_reader import Part, SampleReader, Samples, naming_sample
from .shown_sizes import FIRST_SAMPLES, SampleSizes, with_first_kept

__all__ = [
    "FIRST_SAMPLES",
    "IN_MEMORY",
    "Normalization",
    "Part",
    "SampleReader",
    "SampleSizes",
    "Samples",
    "misfit",
    "naming_sample",
    "random_samples",
    "with_first_kept",
]
