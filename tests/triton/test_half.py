import onnx
import pytest
from onnx import TensorProto

from pipeline.extraction.extractor import Extractor
from pipeline.models.file_names import ENCODER
from pipeline.models.folder import Model
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.serving.triton.comparison import compare_buckets, differing_values
from pipeline.serving.triton.half import to_half
from pipeline.synthetic.generate import generate
from tests.support.linking import form


@pytest.fixture(scope="module")
def half(models):
    model = models["copy"]
    return Model.build(model.manifest, model.files | {ENCODER: to_half(model.files[ENCODER])})


def test_only_the_trunk_is_in_half_precision(half):
    onnx.checker.check_model(half.files[ENCODER], full_check=True)
    graph = onnx.shape_inference.infer_shapes(half.files[ENCODER]).graph
    halves = {value.name for value in graph.value_info if value.type.tensor_type.elem_type == TensorProto.FLOAT16}
    in_half = [node for node in graph.node if node.output[0] in halves]
    assert all(node in in_half for node in graph.node if node.op_type == "Conv")
    assert not {"LayerNormalization", "Softmax", "CumSum", "TopK", "Range", "Div"} & {node.op_type for node in in_half}
    heads = {"/encoder/segments/norm/LayerNormalization"}
    downstream = set()
    for node in graph.node:
        if node.name in heads or downstream.intersection(node.input):
            downstream.update(node.output)
    assert "span_scores" in downstream
    assert not downstream & halves


def test_half_precision_passes_the_deployment_check(models, half):
    for agreement in compare_buckets(models["copy"], EmbeddedBackend(half)):
        assert agreement.gap > 0
        assert not agreement.faults


def test_half_precision_changes_no_value(models, half):
    full, rounded = Extractor(models["copy"]), Extractor(half)
    texts = [generate(seed).text for seed in range(12)]
    expected = [full.extract(text) for text in texts]
    assert any(any(extraction.fields.values()) for extraction in expected)
    assert not any(map(differing_values, expected, map(rounded.extract, texts)))


def test_half_precision_changes_no_value_or_pair_of_a_structext(structext):
    half = Model.build(structext.manifest, structext.files | {ENCODER: to_half(structext.files[ENCODER])})
    assert half.files[ENCODER] != structext.files[ENCODER]
    full, rounded = Extractor(structext), Extractor(half)
    for text in (form(seed).text for seed in range(500, 505)):
        assert not differing_values(full.extract(text), rounded.extract(text))
