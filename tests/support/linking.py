"""The slips as a StrucTexT learns from them: with pictures, and with pairs."""

from dataclasses import replace

import numpy as np

from pipeline.ocr.pictures import with_pictures
from pipeline.training.finalize import finish
from pipeline.training.loop import fit
from pipeline.training.trainer import Settings, prepare
from tests.support.shop import FIELDS, labelled, slip


def form(seed):
    each = labelled(seed)
    paper = np.random.default_rng(seed).integers(200, 255, (60, 80), np.uint8)
    return replace(each, text=with_pictures(each.text, [paper]), label=replace(each.label, pairs=slip(seed)[0][1:]))


def trained(maker, documents, steps):
    manifest, lessons = prepare(documents, FIELDS, Settings(maker=maker), lambda *_: None)
    plan = replace(maker.plan(manifest, lessons.examples, steps), rate=1e-3)
    return finish(plan, fit(plan, lessons.examples), [])
