"""The commands around a StrucTexT, on the real Ray."""

import json

import pytest
from typer.testing import CliRunner

import pipeline
from pipeline.cli.main import app
from pipeline.core.errors import TcpnError
from pipeline.storage.models import load_model, save_model
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from pipeline.training.api import train
from pipeline.training.unlabelled import distill
from tests.support.documents import receipt_pdf
from tests.support.shop import slip


def tcpn(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_text_from_a_tcpn_run_gets_its_pictures_and_pairs_arrive(structext, tmp_path):
    file, model = tmp_path / "slip.pdf", tmp_path / "model"
    file.write_bytes(receipt_pdf(slip(1)[0]))
    save_model(structext, str(model))
    pipeline.extract(file, tmp_path / "first")

    tcpn("extract", file, "--out", tmp_path / "second", "--model", model, "--text", tmp_path / "first")

    rows = pipeline.query(tmp_path / "second", "SELECT sha256, key.text AS k, value.text AS v FROM pairs").to_pylist()
    assert [(row["k"], row["v"]) for row in rows] == [
        (p.key.text, p.value.text) for p in pipeline.extract_file(file, model).pairs
    ]
    stored = (TextStore(open_store(str(tmp_path / run))).find("", rows[0]["sha256"]) for run in ("first", "second"))
    assert [each.decode().lacks_pictures for each in stored] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"generated": 5}, "Only a StrucTexT learns pairs"),
        ({"generated": 5, "preset": "paper"}, "--architecture structext"),
        ({"generated": 5, "architecture": "layoutlm"}, "tcpn, structext"),
        ({}, "SOURCE with --labels"),
    ],
)
def test_options_that_do_not_go_together_are_refused(tmp_path, options, message):
    with pytest.raises(TcpnError, match=message):
        train(None, None, str(tmp_path), **options)


def test_a_tcpn_cannot_be_slimmed(tmp_path):
    save_model(load_model(), str(tmp_path / "teacher"))
    with pytest.raises(TcpnError, match="--student tcpn"):
        distill(str(tmp_path), str(tmp_path / "teacher"), str(tmp_path / "student"))


@pytest.mark.servers
@pytest.mark.usefixtures("ray_session")
def test_pre_training_training_and_distilling_follow_one_another(encoders, structext, tmp_path):
    slips, labels, text = tmp_path / "slips", tmp_path / "labels.jsonl", ("--text", tmp_path / "text")
    slips.mkdir()
    for seed in range(16):
        (slips / f"{seed}.pdf").write_bytes(receipt_pdf(slip(seed)[0]))
    pairs = {seed: [{"key": key, "value": value} for key, value in slip(seed)[0][1:]] for seed in range(8)}
    labels.write_text("\n".join(json.dumps({"document": f"{seed}.pdf", "pairs": each}) for seed, each in pairs.items()))
    save_model(structext, str(tmp_path / "teacher"))
    tcpn("extract", slips, "--out", tmp_path / "text", "--model", tmp_path / "teacher")

    own = "--text-encoder", encoders.text, "--image-encoder", encoders.image
    assert "on 16 documents" in tcpn("pretrain", slips, "--out", tmp_path / "pre", *own, *text, "--steps", 2)
    start = "--start-from", tmp_path / "pre", "--generated", 2
    tcpn("train", slips, "--labels", labels, "--out", tmp_path / "linker", *start, *text, "--steps", 2)
    tcpn(
        "distill",
        slips,
        "--teacher",
        tmp_path / "teacher",
        "--student",
        "tcpn",
        "--out",
        tmp_path / "tcpn",
        *text,
        "--steps",
        2,
    )

    pre, linker, student = (load_model(str(tmp_path / name)) for name in ("pre", "linker", "tcpn"))
    assert (linker.fields, linker.manifest.links, linker.manifest.trained_on.started_from) == ([], True, pre.version)
    assert pipeline.extract(slips / "0.pdf", tmp_path / "out", model=tmp_path / "linker").done == 1
    assert student.manifest.architecture == "tcpn"
    assert student.fields and not any(entry.known_values for entry in student.manifest.fields)
