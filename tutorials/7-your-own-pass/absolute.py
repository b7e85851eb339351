from workbench import Pass


class RootToAbs(Pass):
    """sqrt(x * x) becomes abs(x)."""

    def run(self, rewriter):
        for root in list(rewriter.root.walk()):
            square = root.operands[0].producer if root.name == "math.sqrt" else None
            if not square or square.name != "arith.mulf":
                continue
            left, right = square.operands
            if left is not right:
                rewriter.decline(f"{square.label} is not a square", root)
                continue
            with rewriter.rewrite(f"{root.label} is an absolute value", root):
                (absolute,) = rewriter.insert(
                    f"%y = math.absf %x : {left.type}",
                    before=root,
                    uses={"x": left},
                    gives={"y": left.type},
                )
                rewriter.replace(root.result, absolute)
                rewriter.erase_unused([root])
