"""Pair a call's operand with the result that is assigned back to the variable it was read from."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ir.model import Op, Value
from passes.aliases.variables import is_assign, is_read, variable_of


@dataclass(frozen=True)
class Pair:
    call: Op
    argument: int
    output: int
    read: Op
    assign: Op

    def __str__(self) -> str:
        return f"argument {self.argument} with output {self.output}"


def pairs_of(call: Op) -> tuple[list[Pair], list[str]]:
    """The pairs by TensorFlow's rules, and a reason for everything that they skip."""
    skips = []
    assigns: dict[Hashable, list[tuple[int, Op]]] = defaultdict(list)
    for result in call.results:
        users = list(_users(result))
        stores = [user for user in users if is_assign(user)]
        if stores and len(users) == 1:
            assigns[variable_of(stores[0])].append((result.index, stores[0]))
        elif stores:
            skips.append(f"output {result.index} is assigned, but has {len(users)} uses")

    reads: dict[Hashable, list[tuple[int, Op]]] = defaultdict(list)
    for position, operand in enumerate(call.operands):
        read = operand.producer
        if read and is_read(read) and variable_of(read) in assigns:
            if len(operand.uses) == 1:
                reads[variable_of(read)].append((position, read))
            else:
                skips.append(f"argument {position}, {read.label}, has {len(operand.uses)} uses")

    for accesses, what in ((assigns, "outputs {} are assigned to"), (reads, "arguments {} read")):
        for same in accesses.values():
            if len(same) > 1:
                which = what.format(" and ".join(str(position) for position, _ in same))
                return [], [*skips, f"{which} one variable, so the whole call is skipped"]

    pairs = []
    for variable, [(argument, read)] in reads.items():
        [(output, assign)] = assigns[variable]
        pairs.append(Pair(call, argument, output, read, assign))
    return pairs, skips


def outermost(call: Op) -> Op:
    """The call, or the `parallel_execute` that it runs in."""
    while call.parent and call.parent.name == "tf_device.parallel_execute":
        call = call.parent
    return call


def _users(value: Value) -> Iterator[Op]:
    """The user of each use, looking through the returns of `parallel_execute`."""
    for user, position in value.uses:
        parent = user.parent
        if user.name != "tf_device.return" or not parent or outermost(user) is user:
            yield user
            continue
        endings = [region[0].terminator for region in parent.regions if region]
        position += sum(len(ending.operands) for ending in endings[: endings.index(user)])
        yield from _users(parent.results[position]) if position < len(parent.results) else [user]
