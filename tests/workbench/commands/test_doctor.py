def test_an_absent_gpu_is_no_failure(irwb, no_gpu):
    result = irwb("doctor")
    states = dict(line.split()[:2] for line in result.stdout.splitlines()[1:])
    assert result.exit_code == 0
    assert states.pop("cuda") == "absent" and set(states.values()) == {"ok"}


def test_a_gpu_is_really_tried(irwb, fake_gpu):
    assert "cuda       ok      Emulated GPU, sm_90" in irwb("doctor").stdout


def test_a_gpu_that_cannot_compile_is_broken(irwb, fake_gpu, monkeypatch, tmp_path):
    def refuse(source, options):
        raise RuntimeError("libnvrtc.so was not found")

    monkeypatch.setenv("IRWB_CACHE_DIR", str(tmp_path))
    fake_gpu.cuda.compiler.compile_using_nvrtc = refuse
    result = irwb("doctor")
    assert result.exit_code == 1
    assert "broken" in result.stdout and "libnvrtc.so was not found" in result.stdout
