from workbench import Pass


class FoldTransposes(Pass):
    """Two transposes in a row become one."""

    def run(self, rewriter):
        for second in list(rewriter.root.walk()):
            first = second.operands[0].producer if second.name == "linalg.transpose" else None
            if not first or first.name != "linalg.transpose":
                continue
            p, q = first.attributes["permutation"], second.attributes["permutation"]
            both = [p.index(axis) for axis in q]
            with rewriter.rewrite(f"folded {first.label} into {second.label}", second, first):
                rewriter.set_operand(second, 0, first.operands[0])
                rewriter.set_attribute(second, "permutation", f"array<i64: {str(both)[1:-1]}>")
                rewriter.erase_unused([first])
