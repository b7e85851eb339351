"""Tidy a kernel's statements before they are mapped to a machine."""

from gpu.codegen.coalesce import coalesce
from gpu.codegen.dead_code import drop_dead_code
from gpu.codegen.forwarding import forward
from gpu.codegen.registers import keep_in_registers
from gpu.codegen.statements import Statement


def simplify(statements: list[Statement]) -> None:
    forward(statements)
    drop_dead_code(statements)
    keep_in_registers(statements)
    forward(statements)
    coalesce(statements)
