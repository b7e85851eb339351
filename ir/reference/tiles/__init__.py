"""Run all iterations of a long loop nest over tensor tiles at once.

`lower-compute-at` makes nests whose tiles hold one element, far too many to interpret in turn.
Here each loop counter gets an axis, its lane, behind the axes of every value in the nest, so
that each op runs once. Whatever is not plainly the same as running in turn, a fault included,
is left to the ordinary handlers.
"""
