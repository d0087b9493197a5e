"""The kernels, by operator family."""
