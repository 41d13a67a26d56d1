from pipeline.serving.triton import local


def test_the_server_gets_the_onnxruntime_release_of_the_gpu_package(tmp_path, monkeypatch):
    package = tmp_path / "onnxruntime_gpu-9.8.7.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 9.8.7\n")
    (package / "top_level.txt").write_text("onnxruntime\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert local._onnxruntime_release() == "9.8.7"
