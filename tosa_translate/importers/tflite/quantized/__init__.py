"""A function for each operator on quantized tensors. It rounds wherever TFLite's kernel does.

Where TFLite Micro and LiteRT differ, TFLite Micro counts.
"""
