def test_a_mistyped_command_is_not_taken_for_a_file(irwb):
    result = irwb("verfy", "model.mlir")
    assert result.exit_code == 2 and "did you mean 'verify'" in result.stderr


def test_the_log_and_the_output_cannot_be_one_file(tmp_path, irwb):
    (tmp_path / "a.mlir").write_text("func.func @f() { return }")
    result = irwb("opt", tmp_path / "a.mlir", "--log", tmp_path / "b", "-o", tmp_path / "b")
    assert result.exit_code == 2 and not (tmp_path / "b").exists()
