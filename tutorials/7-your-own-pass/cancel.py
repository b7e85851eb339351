from workbench import Pass


class CancelRoot(Pass):
    def run(self, rewriter):
        for root in list(rewriter.root.walk()):
            square = root.operands[0].producer if root.name == "math.sqrt" else None
            if square and square.name == "arith.mulf":
                with rewriter.rewrite("a root undoes a square", root):
                    rewriter.replace(root.result, square.operands[0])
                    rewriter.erase_unused([root])
