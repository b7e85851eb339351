import pytest

from ir.errors import InputError
from passes.pipeline import parse_pipeline


def test_one_stage_per_pass():
    text = "builtin.module(fuse-var-mean, func.func(cse,canonicalize{max-iterations=2}))"
    stages = parse_pipeline(text)
    assert [stage.name for stage in stages] == ["fuse-var-mean", "cse", "canonicalize"]
    assert stages[2].text == "func.func(canonicalize{max-iterations=2})"
    assert parse_pipeline(",".join(stage.text for stage in stages)) == stages


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cse,fuse-varmean", ":1:5: unknown pass 'fuse-varmean'; did you mean 'fuse-var-mean'"),
        ("cse,,cse", ":1:5: expected a pass name"),
        ("func.func(cse", r":1:10: '\(' is never closed"),
        ("cse}", "unmatched"),
        ("fuse-var-mean{fast=1}", "no option 'fast'"),
        ("canonicalize{nope=1}", "nope"),
        ("external{tool=no-such-opt}", "not a program"),
        ("missing.py", "missing.py: No such file"),
        ("a(" * 5000, "nested more than"),
    ],
    ids=range(9),
)
def test_bad_pipelines_name_place_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_pipeline(text)


def test_the_list_has_ours_and_mlirs(irwb):
    assert "fuse-var-mean" in irwb("passes").stdout
    assert "{max-iterations=" in irwb("passes", "canonicalize").stdout
