"""Reads what Vela compiled for an Ethos-U NPU, and executes its command stream with numpy.

Nothing here uses the interpreter's arithmetic: the simulator is there to contradict it.
"""
