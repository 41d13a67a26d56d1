"""The exported graphs against torch, with the bundled weights, which decode real words."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.sessions import open_session
from pipeline.models.common.sizes import BUCKETS, tight
from pipeline.models.common.vocabulary import END, Vocabulary
from pipeline.models.file_names import WEIGHTS
from pipeline.models.tcpn.export import export
from pipeline.models.tcpn.graphs import Advance, Begin, DecoderGraph, EncoderGraph
from pipeline.models.tcpn.inputs import DECODER_INPUTS, encode, pad
from pipeline.models.tcpn.network import Network
from pipeline.models.tcpn.sequence_loss import align_spelling
from pipeline.storage.models import load_model
from tests.support.texts import document

RECEIPT = """\
     Corner Bakery Ltd
   12 Mill Lane, Leeds LS1 4AB
Date: 25/12/2018
Rye bread            4.50
Butter              15.30
TOTAL               19.80"""
LONGER = RECEIPT.replace("Corner Bakery", "Harbour Fish Market") + "\nThank you, come again" * 9


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def network(model):
    return Network(model.manifest).restore(model.files[WEIGHTS]).eval()


@pytest.fixture(scope="module")
def graphs(network):
    return export(network)


def inputs_of(model, layouts, size=None):
    vocabulary = Vocabulary(model.manifest.vocabulary)
    tiles = [encode(build_lattices(document(layout)), vocabulary)[0] for layout in layouts]
    copied = [[field.path for field in model.fields].index(name) for name in ("vendor_name", "total")]
    return pad(tiles, size or tight(tiles[0].size)) | {"copy_fields": np.array([copied] * len(tiles), np.int32)}


def run_onnx(graphs, inputs):
    encoded = open_session(graphs[0]).run(None, inputs)
    return encoded[:3] + open_session(graphs[1]).run(None, dict(zip(DECODER_INPUTS, encoded[3:], strict=True)))


def assert_same(ours, theirs):
    likely = ours[0] > -7
    assert likely.any()
    np.testing.assert_allclose(ours[0][likely], theirs[0][likely], atol=2e-3)
    np.testing.assert_array_equal(ours[1][ours[0] > 0], theirs[1][ours[0] > 0])
    for one, other in zip(ours[2:], theirs[2:], strict=True):
        np.testing.assert_allclose(one, other, atol=2e-3)


def test_both_graphs_agree_with_torch(model, network, graphs):
    inputs = inputs_of(model, [RECEIPT, LONGER], BUCKETS[0])

    with torch.no_grad():
        encoded = EncoderGraph(network.encoder)(*map(torch.from_numpy, inputs.values()))
        decoded = DecoderGraph(Begin(network.decoder), Advance(network.decoder))(*encoded[3:])

    assert_same(run_onnx(graphs, inputs), [tensor.numpy() for tensor in (*encoded[:3], *decoded)])


@pytest.mark.parametrize("size", BUCKETS[:2])
def test_a_result_depends_neither_on_padding_nor_on_what_shares_the_batch(model, graphs, size):
    alone = run_onnx(graphs, inputs_of(model, [RECEIPT]))

    together = run_onnx(graphs, inputs_of(model, [LONGER, RECEIPT], size))

    assert_same(alone, [output[1:] for output in together])


def test_the_decoder_spells_the_values_out(model, graphs):
    tokens = run_onnx(graphs, inputs_of(model, [RECEIPT]))[3][0].tolist()

    spelled = ["".join(map(Vocabulary(model.manifest.vocabulary).character, row[: row.index(END)])) for row in tokens]
    assert spelled == ["corner bakery ltd", "19.80"]


def test_the_whole_decoding_loop_is_inside_the_graph(graphs):
    assert [node.op_type for node in onnx.load_from_string(graphs[1]).graph.node].count("Loop") == 1


@given(st.lists(st.integers(3, 6), min_size=1), st.lists(st.integers(3, 6), min_size=1))
def test_a_spelling_is_aligned_token_by_token_and_never_backwards(read, spelling):
    positions = align_spelling(read, spelling)

    assert len(positions) == len(spelling)
    assert positions == sorted(positions)
    assert -1 <= positions[0] <= positions[-1] < len(read)
    assert align_spelling(read, read) == list(range(len(read)))
