"""The slips as a StrucTexT learns from them: with pictures, and with pairs."""

from dataclasses import replace

import numpy as np

from pipeline.ocr.pictures import with_pictures
from pipeline.training.finalize import finalize
from pipeline.training.loop import fit
from pipeline.training.trainer import Settings, prepare
from tests.support.shop import FIELDS, labelled, slip


def form(seed):
    each = labelled(seed)
    paper = np.random.default_rng(seed).integers(200, 255, (60, 80), np.uint8)
    return replace(each, text=with_pictures(each.text, [paper]), label=replace(each.label, pairs=slip(seed)[0][1:]))


def trained(architecture, documents, steps):
    manifest, builder = prepare(documents, FIELDS, Settings(architecture=architecture), lambda *_: None)
    config = replace(architecture.config(manifest, builder.examples, steps), rate=1e-3)
    return finalize(config, fit(config, builder.examples), [])
