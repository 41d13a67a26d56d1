"""The network as two ONNX graphs."""

import warnings

import torch
from torch import Tensor, nn

from pipeline.models.common.export import to_onnx
from pipeline.models.common.sizes import BUCKETS, WINDOW
from pipeline.models.tcpn.decoder import STATE
from pipeline.models.tcpn.graphs import Advance, Begin, DecoderGraph, EncoderGraph
from pipeline.models.tcpn.inputs import DECODER_INPUTS, DECODER_OUTPUTS, ENCODER_INPUTS, TAG_OUTPUTS, pad
from pipeline.models.tcpn.network import Network

_VARYING_AXES = {
    "tokens": ("tokens",),
    "features": ("tokens",),
    "cells": ("tokens",),
    "grid": ("rows", "columns"),
    "spans": ("spans",),
    "segments": ("segments",),
    **dict.fromkeys(("copy_fields", *DECODER_INPUTS, *DECODER_OUTPUTS), ("copy_fields",)),
    **dict.fromkeys(TAG_OUTPUTS, ()),
}
_AXES = {name: dict(enumerate(("batch", *varying))) for name, varying in _VARYING_AXES.items()}


def export(network: Network) -> tuple[bytes, bytes]:
    """The encoder's graph and the decoder's."""
    encoder, inputs = EncoderGraph(network.encoder).eval(), _blank_inputs()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        windows = encoder(*inputs)[len(TAG_OUTPUTS) :]
        return (
            to_onnx(encoder, inputs, ENCODER_INPUTS, TAG_OUTPUTS + DECODER_INPUTS, _AXES),
            to_onnx(_script_decoder(network, *windows), windows, DECODER_INPUTS, DECODER_OUTPUTS, _AXES),
        )


def _blank_inputs() -> tuple[Tensor, ...]:
    blank = {name: torch.from_numpy(array) for name, array in pad([], BUCKETS[0]).items()}
    blank["copy_fields"] = torch.zeros(0, 3, dtype=torch.int32)
    return tuple(blank[name].new_zeros(2, *blank[name].shape[1:]) for name in ENCODER_INPUTS)


def _script_decoder(network: Network, features: Tensor, tokens: Tensor, spans: Tensor) -> nn.Module:
    """The loop is scripted, so that it becomes an ONNX Loop; what it calls is traced."""
    fields = spans[..., 0].flatten().long()
    opening = (features.flatten(0, 1), tokens.flatten(0, 1).long(), fields, fields.clone())
    begin, advance = Begin(network.decoder).eval(), Advance(network.decoder).eval()
    carried = (
        *(torch.zeros(len(fields), 1, dtype=torch.long) for _ in range(2)),
        *(torch.zeros(len(fields), 1, width) for width in (WINDOW, STATE, STATE)),
    )
    traced = [
        torch.jit.trace(module, inputs, check_trace=False)
        for module, inputs in ((begin, opening), (advance, (*begin(*opening), *carried)))
    ]
    scripted: nn.Module = torch.jit.script(DecoderGraph(*traced).eval())
    return scripted
