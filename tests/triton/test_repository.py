import os
import sys

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import DataType, ModelConfig
from tritonclient.utils import np_to_triton_dtype

from pipeline.core.errors import TcpnError
from pipeline.models.common.sessions import open_session
from pipeline.models.common.sizes import BUCKETS
from pipeline.models.tcpn.comparison import probe_tiles
from pipeline.models.tcpn.inputs import pad
from pipeline.serving.triton import served_name
from pipeline.serving.triton.configs import ensemble_config, graph_config, profiles
from pipeline.serving.triton.repository import build_repository


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", ["tag", "copy"])
def test_configurations_describe_the_graphs(models, mode):
    model = models[mode]
    tensors = pad(probe_tiles(model.manifest, BUCKETS[0])[:1], BUCKETS[0])
    tensors["copy_fields"] = np.array([model.manifest.copy_fields or [0]], np.int32)
    graphs = model.predictor().graphs
    configs = [graph_config(model, graph, cpu=False) for graph in graphs]
    for graph, config in zip(graphs, configs, strict=True):
        inputs = {tensor.name: tensors[tensor.name] for tensor in config.input}
        assert {name: array.shape[1:] for name, array in inputs.items()} == profiles(model, graph)[0]
        outputs = open_session(model.files[graph.file]).run(None, inputs)
        tensors.update(zip([tensor.name for tensor in config.output], outputs, strict=True))
    for config in [*configs, ensemble_config(model)]:
        for tensor in [*config.input, *config.output]:
            array = tensors[tensor.name]
            assert DataType.Name(tensor.data_type) == f"TYPE_{np_to_triton_dtype(array.dtype)}"
            assert all(size in (-1, real) for size, real in zip(tensor.dims, array.shape[1:], strict=True))


def test_versions_stand_side_by_side_and_a_second_build_changes_nothing(models, tmp_path):
    for model in models.values():
        build_repository(model, tmp_path, cpu=True)
    tag, copy = map(served_name, models.values())
    names = {tag, f"{tag}_encoder", copy, f"{copy}_encoder", f"{copy}_decoder"}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert {text_format.Parse((tmp_path / n / "config.pbtxt").read_text(), ModelConfig()).name for n in names} == names
    before = contents(tmp_path)
    (tmp_path / ".staging" / tag / "1").mkdir(parents=True)  # As a killed build leaves it.
    (tmp_path / f"{tag}_encoder/1/model.onnx").write_bytes(b"damaged")
    build_repository(models["tag"], tmp_path, cpu=True)
    assert contents(tmp_path) == before
    assert not (tmp_path / ".staging").exists()


def test_a_full_disk_leaves_no_part_of_a_model(models, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TcpnError, match="No space left"):
        build_repository(models["tag"], tmp_path, cpu=True)
    assert not list(tmp_path.iterdir())


def test_without_tensorrt_nothing_is_written(models, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(TcpnError, match="--cpu"):
        build_repository(models["tag"], tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_repository_is_a_folder(models):
    with pytest.raises(TcpnError, match="a folder"):
        build_repository(models["tag"], "s3://bucket/repository", cpu=True)


def test_a_structext_is_one_model_whose_configuration_describes_its_graph(structext, tmp_path):
    build_repository(structext, tmp_path, cpu=True)
    (folder,) = tmp_path.iterdir()
    config = text_format.Parse((folder / "config.pbtxt").read_text(), ModelConfig())
    types = {
        tensor.name: np.int32 if tensor.data_type == DataType.TYPE_INT32 else np.float32 for tensor in config.input
    }
    (graph,) = structext.predictor().graphs
    inputs = {name: np.zeros((1, *shape), types[name]) for name, shape in profiles(structext, graph)[0].items()}
    outputs = open_session(structext.files["encoder.onnx"]).run([tensor.name for tensor in config.output], inputs)
    assert config.name == folder.name == served_name(structext)
    for tensor, array in zip([*config.input, *config.output], [*inputs.values(), *outputs], strict=True):
        assert all(size in (-1, real) for size, real in zip(tensor.dims, array.shape[1:], strict=True))


@pytest.mark.servers
def test_tensorrt_builds_a_structext(structext, tmp_path, monkeypatch):
    import tensorrt_rtx

    monkeypatch.setitem(sys.modules, "tensorrt", tensorrt_rtx)
    build_repository(structext, tmp_path)
    assert (tmp_path / served_name(structext) / "1/model.plan").stat().st_size > 100_000


@pytest.mark.servers
def test_tensorrt_builds_both_graphs(models, tmp_path, monkeypatch):
    import tensorrt_rtx

    monkeypatch.setitem(sys.modules, "tensorrt", tensorrt_rtx)
    build_repository(models["copy"], tmp_path)
    for part, numbers in {"encoder": ["0", "1", "2", "3"], "decoder": ["0"]}.items():
        folder = tmp_path / f"{served_name(models['copy'])}_{part}"
        config = text_format.Parse((folder / "config.pbtxt").read_text(), ModelConfig())
        assert config.parameters["execution_context_allocation_strategy"].string_value == "ON_PROFILE_CHANGE"
        assert (config.backend, config.instance_group[0].profile) == ("tensorrt", numbers)
        assert (folder / "1/model.plan").stat().st_size > len(models["copy"].files[f"{part}.onnx"]) / 2
