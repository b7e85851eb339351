from workbench import Pass


class DivideByShifting(Pass):
    def run(self, rewriter):
        for op in list(rewriter.root.walk()):
            if op.name not in ("arith.divui", "arith.divsi"):
                continue
            divisor = op.operands[1]
            if not divisor.producer or divisor.producer.name != "arith.constant":
                continue
            number = divisor.producer.attributes["value"]
            rewriter.decline(f"dividing by {number} is yours to rewrite", op)
