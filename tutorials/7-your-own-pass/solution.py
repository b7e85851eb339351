from workbench import Pass


class DivideByShifting(Pass):
    def run(self, rewriter):
        for op in list(rewriter.root.walk()):
            if op.name not in ("arith.divui", "arith.divsi"):
                continue
            value, divisor = op.operands
            if not divisor.producer or divisor.producer.name != "arith.constant":
                continue
            number = divisor.producer.attributes["value"]
            if number <= 0 or number.bit_count() != 1:
                rewriter.decline(f"{number} is not a power of two", op)
                continue
            if op.name == "arith.divsi":
                rewriter.decline("a shift would round a negative number down", op)
                continue
            with rewriter.rewrite(f"{op.label} is a shift", op):
                (shifted,) = rewriter.insert(
                    f"%bits = arith.constant {number.bit_length() - 1} : {value.type}\n"
                    f"%y = arith.shrui %x, %bits : {value.type}",
                    before=op,
                    uses={"x": value},
                    gives={"y": value.type},
                )
                rewriter.replace(op.result, shifted)
                rewriter.erase_unused([op])
