"""From ledger rows and review decisions to a promoted model."""

import hashlib
import json
import random
import shutil
from decimal import Decimal

import pytest

import pipeline
from pipeline.labels.field_settings import NO_SETTINGS
from pipeline.ocr.stored import StoredText
from pipeline.storage.label_files import read_labels
from pipeline.storage.models import load_model
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from pipeline.training.merge_labels import LabelMerger
from pipeline.training.registry import Registry
from pipeline.training.retraining import OUTDATED, retrain
from tests.support.documents import receipt_pdf
from tests.support.shop import slip
from tests.support.slips import add_slip
from tests.support.texts import document

SLIPS = 90


def values_of(seed):
    values = slip(seed)[1]
    return {"parcel_no": values["parcel_no"], "total": values["postage"]}


@pytest.fixture(scope="module")
def extracted(tmp_path_factory, ray_session):
    folder = tmp_path_factory.mktemp("retrain")
    (folder / "slips").mkdir()
    for seed in range(SLIPS):
        (folder / "slips" / f"{seed}.pdf").write_bytes(receipt_pdf([*slip(seed)[0], ("Maßstab ½",)]))
    pipeline.extract(folder / "slips", folder / "results")
    return folder


@pytest.fixture
def dest(extracted, tmp_path):
    source, copy = open_store(str(extracted / "results")), open_store(str(tmp_path / "results"))
    for file in source.list():
        copy.write(file.key, source.read(file.key))
    return copy.uri


@pytest.fixture
def ledger(tmp_path):
    def write(documents, values=None):
        pairs = zip(documents, values or documents, strict=True)
        rows = [json.dumps({"document": f"{name}.pdf", "fields": values_of(seed)}) for name, seed in pairs]
        (tmp_path / "ledger.jsonl").write_text("\n".join(rows))
        return [str(tmp_path / "ledger.jsonl")]

    return write


def subject(extracted, seed):
    sha256 = hashlib.sha256((extracted / "slips" / f"{seed}.pdf").read_bytes()).hexdigest()
    return Subject(f"{seed}.pdf", sha256, (1, 1))


def test_retraining_takes_new_fields_keeps_old_ones_and_is_not_repeated(dest, ledger, extracted, tmp_path):
    registry = str(tmp_path / "models")

    result = retrain(dest, registry, labels=ledger(range(SLIPS)), steps=80)

    assert result.outcome == "promoted", result.message
    assert result.verdict.fields["total"].candidate > result.verdict.fields["total"].current
    model = load_model(registry)
    assert (model.version, model.manifest.trained_on.started_from) == (result.current, load_model().version)
    assert {field.path for field in model.fields} == {"parcel_no", *(field.path for field in load_model().fields)}
    assert "½" in model.manifest.vocabulary
    (tmp_path / "new.pdf").write_bytes(receipt_pdf([*slip(500)[0], ("Maßstab ½",)]))
    fields = pipeline.extract_file(tmp_path / "new.pdf", model=registry).fields
    assert {name: str(fields[name].value) for name in values_of(500)} == values_of(500)
    assert pipeline.extract_file("examples/invoice-en.pdf", model=registry).fields["vendor_name"]

    again = retrain(dest, registry, labels=ledger(range(20)))
    assert (again.outcome, again.labels, again.new_labels) == ("skipped", SLIPS, 0)
    Registry(registry).roll_back()
    assert retrain(dest, registry, labels=ledger(range(SLIPS))).outcome == "skipped"


def test_shuffled_labels_are_refused(dest, ledger, tmp_path):
    shuffled = random.Random(0).sample(range(SLIPS), SLIPS)

    result = retrain(dest, str(tmp_path / "models"), labels=ledger(range(SLIPS), shuffled))

    assert result.outcome == "refused"
    assert load_model(str(tmp_path / "models")).version == load_model().version


@pytest.mark.parametrize(("labels", "message"), [(9, "it takes 10"), (12, "Too few documents are held out")])
def test_too_few_labels_train_nothing(dest, ledger, tmp_path, labels, message):
    result = retrain(dest, str(tmp_path / "models"), labels=ledger(range(labels)))

    assert (result.outcome, len(Registry(str(tmp_path / "models")).entries())) == ("skipped", 1)
    assert message in result.message


def test_outdated_text_is_read_again_where_the_file_can_be_had(tmp_path, ledger):
    folder, dest, registry = tmp_path / "slips", str(tmp_path / "results"), str(tmp_path / "models")
    for seed in range(3):
        add_slip(folder, seed)
    pipeline.extract(folder, dest)
    hashes, texts = [subject(tmp_path, seed).sha256 for seed in range(3)], TextStore(open_store(dest))
    right, wrong = texts.find("", hashes[0]), StoredText.encode(document("Total 999.00"), "ppocrv6-small-slim-1")
    shutil.rmtree(tmp_path / "results/text")
    for sha256 in hashes:
        texts.put(sha256, wrong)
    (folder / "1.pdf").unlink()
    (folder / "2.pdf").write_bytes(receipt_pdf())

    result = retrain(dest, registry, labels=ledger(range(3)), min_new=1)

    for store in (texts, Registry(registry).texts):
        assert [store.find("", sha256) for sha256 in hashes] == [right, wrong, wrong]
    assert result.notes == [OUTDATED.format(2)]


def test_review_beats_the_ledger_until_it_is_undone(dest, ledger, extracted):
    def merge(old=()):
        merged = LabelMerger(dest, old, load_model().fields)
        merged.add_file(read_labels(ledger([0, 1, 999])[0]), NO_SETTINGS, (), None)
        merged.add_reviews()
        assert merged.unused == ["Row 3, 999.pdf: not usable, as it has not been extracted."]
        return merged.records

    reviewer = Reviewer("Ann", open_store(dest), load_model().fields)
    decision = reviewer.correct(subject(extracted, 0), {"total": Decimal("1.234"), "tax": None, "items": None})
    reviewer.reject(subject(extracted, 1), "not_invoice")

    (record,) = merge()
    assert (record.label.fields, record.label.groups) == (values_of(0) | {"total": "1.234", "tax": None}, {"items": []})

    reviewer.undo(subject(extracted, 0), decision)
    (record,) = merge([record])
    assert Decimal(record.label.fields["total"]) == Decimal(values_of(0)["total"])
