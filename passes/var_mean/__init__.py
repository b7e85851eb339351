"""`fuse-var-mean`."""

from dataclasses import dataclass

from passes.base import Pass, Rewriter
from passes.var_mean.emit import fuse
from passes.var_mean.match import Group, find


@dataclass(frozen=True)
class FuseVarMean(Pass):
    """Compute a mean and a variance of the same data in one pass over it.

    Before, the second sum has to wait for the first:

        %mean = sum(%x) / n
        %var  = sum((%x - %mean)²) / n

    After, both come from one read. Any shift near the data keeps the subtraction accurate:

        %shift   = first element of %x
        %s1, %s2 = sum(%x - %shift), sum((%x - %shift)²)      in f64
        %mean    = (n * %shift + %s1) / n
        %var     = max(%s2 - %s1² / n, 0) / n
    """

    name = "fuse-var-mean"
    needs_linalg = True

    def run(self, rewriter: Rewriter) -> None:
        if "linalg" not in rewriter.start.dialects:
            return
        groups, near_misses = find(rewriter.root)
        for op, reason in near_misses:
            rewriter.decline(f"cannot fuse {op.label} with a mean: {reason}", op)
        # Last first: a group's data may be the result of an earlier group, which goes away.
        for group in reversed(groups):
            ops = [data.sum.op for data in group.members]
            if all(op.block for op in ops):
                with rewriter.rewrite(_describe(group), *ops):
                    fuse(rewriter, group)
        for op in dict.fromkeys(data.sum.op for group in groups for data in group.members):
            if op.block and any(result.uses for result in op.results):
                rewriter.note(f"{op.label} still reads the data, for its other results", op)


def _describe(group: Group) -> str:
    data = group.members[0]
    *others, last = dict.fromkeys(member.sum.op.label for member in group.members)
    # A lowering gives all the sums of one source op the same label.
    sums = f"{', '.join(others)} and {last}" if others else f"the sums in {last}"
    return (
        f"{sums} become one pass over {data.readable.value.type}, reducing axes {data.reduced_axes}"
    )
