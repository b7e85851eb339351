import re

import pytest

from ir.errors import InputError
from ir.functions import functions
from ir.load import load, parse
from passes.aliases import MarkAliases
from passes.aliases.marks import MARK
from passes.base import apply

T = "tensor<4xf32>"
R = f"tensor<*x!tf_type.resource<{T}>>"
SPELLINGS = {
    "tf": (f'"tf.ReadVariableOp"(%V) : ({R}) -> {T}', f'"tf.AssignVariableOp"(%V, X) : ({R}, {T}) -> ()', '"tf_device.cluster_func"(X) {func = @step}', ""),
    "util": (f"util.global.load @V : {T}", f"util.global.store X, @V : {T}", "func.call @step(X)", f"util.global private mutable @V = dense<1.0> : {T}"),
    "ml_program": (f"ml_program.global_load @V : {T}", f"ml_program.global_store @V = X : {T}", "func.call @step(X)", f"ml_program.global private mutable @V(dense<1.0> : {T}) : {T}"),
}  # fmt: skip
SWAP = "%0 = read a; %1 = read b; %r:2 = step %0, %1; assign b %r#0; assign a %r#1"


def program(script, dialect="tf", callee=f"return %q, %p : {T}, {T}", marks=""):
    """Spell a script of `read V`, `assign V X` and `step X, X` in one dialect."""
    read, assign, call, declare = SPELLINGS[dialect]
    body = script.replace("; ", "\n")
    body = re.sub(
        r"read (\w)", lambda m: read.replace("%V", f"%{m[1]}").replace("@V", f"@{m[1]}"), body
    )
    body = re.sub(
        r"assign (\w) (\S+)",
        lambda m: assign.replace("%V", f"%{m[1]}").replace("@V", f"@{m[1]}").replace("X", m[2]),
        body,
    )
    body = re.sub(
        r"= step (.*)", lambda m: f"= {call.replace('X', m[1])} : ({T}, {T}) -> ({T}, {T})", body
    )
    variables = f"%a: {R}, %b: {R}, " if dialect == "tf" else ""
    return f"""{declare.replace("@V", "@a")} {declare.replace("@V", "@b")}
    func.func @main({variables}%x: {T}, %flag: i1) {{\n{body}\nreturn }}
    func.func private @step(%p: {T} {marks}, %q: {T}) -> ({T}, {T}) {{ {callee} }}"""  # fmt: skip


def marks_in(snapshot):
    return {
        (function.name, argument): attributes[MARK]
        for function in functions(snapshot.root)
        for argument, attributes in enumerate(function.op.attributes.get("arg_attrs", ()))
        if MARK in attributes
    }


def marked(text):
    outcome = apply(MarkAliases(), parse(text))
    declined = " ".join(r.message for r in outcome.remarks if r.kind == "declined")
    return {argument: output for (_, argument), output in marks_in(outcome.after).items()}, declined


@pytest.mark.parametrize("dialect", SPELLINGS)
@pytest.mark.parametrize(
    ("script", "marks", "reason"),
    [
        (SWAP, {0: 1, 1: 0}, ""),
        (f'{SWAP}; "x.use"(%r#0) : ({T}) -> ()', {0: 1}, "output 0 is assigned, but has 2 uses"),
        (f'{SWAP}; "x.use"(%0) : ({T}) -> ()', {1: 0}, "has 2 uses"),
        (SWAP.replace("read b", "read a"), {}, "arguments 0 and 1 read one variable"),
        (SWAP.replace("assign b", "assign a"), {}, "outputs 0 and 1 are assigned to one variable"),
        (f"{SWAP}; %s:2 = step %x, %x", {}, "another caller"),
        (f"{SWAP}; {SWAP.replace('%', '%again')}", {0: 1, 1: 0}, ""),
        (f"{SWAP}; %2 = read a; %3 = read b; %s:2 = step %2, %3; assign a %s#0; assign b %s#1", {}, "another caller"),
        (f'%old = read a; {SWAP}; "x.use"(%old) : ({T}) -> ()', {1: 0}, "still needs the variable's old value"),
        (f'{SWAP}; %new = read a; "x.use"(%new) : ({T}) -> ()', {0: 1, 1: 0}, ""),
        (SWAP.replace("assign a %r#1", "scf.if %flag {; assign a %r#1; }"), {1: 0}, "not in one block"),
    ],
    ids=range(11),
)  # fmt: skip
def test_rules(dialect, script, marks, reason):
    found, declined = marked(program(script, dialect))
    assert found == marks
    assert reason in declined and bool(reason) == bool(declined)


def test_a_callee_that_reads_the_global_itself_is_not_marked_for_it():
    callee = f"%old = util.global.load @a : {T}\nreturn %old, %p : {T}, {T}"
    found, declined = marked(program(SWAP, "util", callee))
    assert found == {1: 0} and "old value" in declined


def test_an_old_value_that_a_later_iteration_uses_is_not_overwritten():
    loop = "%n = arith.constant 3 : index; scf.for %i = %n to %n step %n {"
    found, declined = marked(program(f'%old = read a; {loop}; "x.use"(%old) : ({T}) -> (); {SWAP}; }}'))  # fmt: skip
    assert found == {1: 0} and "old value" in declined


def test_a_name_means_the_function_of_the_callers_own_module():
    text = f"module @one {{ {program(SWAP, 'util')} }} module @two {{ {program('', 'util')} }}"
    after = apply(MarkAliases(), parse(text)).after
    steps = [function for function in functions(after.root) if function.name == "step"]
    assert ["arg_attrs" in step.op.attributes for step in steps] == [True, False]


def test_a_callee_may_return_from_a_block_other_than_its_last():
    callee = f"cf.br ^last\n^leave: return %q, %p : {T}, {T}\n^last: cf.br ^leave"
    assert marked(program(SWAP, "util", callee)) == ({0: 1, 1: 0}, "")


def test_each_mark_is_a_rewrite_of_its_own():
    before = parse(program(SWAP))
    counts = [len(marks_in(apply(MarkAliases(), before, limit).after)) for limit in range(3)]
    assert counts == [0, 1, 2]


def test_results_are_followed_through_parallel_execute():
    script = (
        '%0 = read a; %1 = read b; %e:3 = "tf_device.parallel_execute"() ({; '
        f"tf_device.return %x : {T}; }}, {{; %r:2 = step %0, %1; "
        f"tf_device.return %r#1, %r#0 : {T}, {T}; }}) : () -> ({T}, {T}, {T}); assign a %e#1"
    )
    assert marked(program(script)) == ({0: 1}, "")


def test_buffers_of_different_sizes_are_not_aliased():
    text = program(SWAP, callee=f"return %q, %q : {T}, {T}").replace(
        f"%p: {T}", "%p: tensor<2xf32>"
    )
    found, declined = marked(text)
    assert found == {1: 0} and "differ" in declined


def test_a_mark_that_is_there_must_agree():
    assert marked(program(SWAP, marks=f"{{x.keep, {MARK} = 1}}")) == ({0: 1, 1: 0}, "")
    with pytest.raises(InputError, match=r"argument 0 is already marked tf\.aliasing_output = 0"):
        marked(program(SWAP, marks=f"{{{MARK} = 0}}"))


def test_tensorflows_own_cases(shared):
    after = apply(
        MarkAliases(), load(shared / "corpus/aliasing/mark_input_output_aliases.mlir")
    ).after
    assert marks_in(after) == {
        ("device_func_0", 0): 1,
        ("device_func_0", 1): 0,
        ("device_func_5", 0): 1,
        ("device_func_5", 1): 2,
    }
