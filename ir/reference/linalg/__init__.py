"""Every structured linalg op, from its maps and its body alone.

ops.py         the handlers
analysis.py    what the body reads, and how each output is combined
access.py      an operand, seen through its indexing map
repeats.py     skip the turns that would only repeat one another
compute.py     choose how to walk the iteration space
nest.py        walk the iteration space in chunks
reductions.py  combine a chunk along its reduced loops; products go through BLAS
sequential.py  any other combiner, such as an argmax, in the order of the loops
"""
