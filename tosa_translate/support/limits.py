"""The limits past which an input is refused at once. Each is far above what real models need."""

MAX_REGION_NESTING = 1000
"""Modules, functions, branches and loops inside one another."""

MAX_BRACKET_NESTING = 100
"""Brackets in one type, attribute or JSON value."""

MAX_RANK = 64

MAX_SHAPE_LENGTH = 1 << 16
"""Values in a `!tosa.shape`."""

MAX_SIZE = 2**31 - 1
"""Along one axis. The file format holds sizes as int32."""

MAX_SPLAT_BYTES = 16 << 30
"""What the splat constants of one module expand to, together."""

MAX_EXPANDED_OPERATORS = 5_000_000
"""What inlining calls, or unsharing regions, may add to a graph."""

MAX_ITEM_BYTES = 4096
"""Between two commas of a type or an attribute, not counting strings and constants' data."""

MAX_INTEGER_BITS = 999
"""The width of an integer type. Each of its values still fits a float."""

MAX_ALIAS_BYTES = 16 << 20
"""What aliases may add to one type or attribute."""

MAX_IMPORTED_OPERATORS = 1_000_000
"""What an importer may read and make, with functions inlined and loops unrolled."""

MAX_FOLDED_ELEMENTS = 1 << 25
"""Of a tensor that an importer computes from smaller ones. The graph computes a larger one."""

MAX_FOLDED_BYTES, MAX_FOLDED_GROWTH = 2 << 30, 64
"""All that an importer computes may take the first, and so many times the model's files more."""

MAX_SIMULATED_BYTES = 1 << 30
"""The scratch memories, inputs and outputs of a model that Vela compiled, together."""

MAX_ARCHIVE_GROWTH = 1000
"""What a .pt2 file may unpack to, as a multiple of its size. PyTorch does not compress it."""

MAX_REREADING = 8
"""What the tables of a .tflite file may refer to, as a multiple of its size, but for constants."""

MAX_SUBGRAPH_NESTING = 32
"""Subgraphs of a .tflite file that run one another."""
