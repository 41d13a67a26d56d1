from pathlib import Path

import pipeline
from pipeline.models.folder import Model
from pipeline.storage.models import load_model, save_model

INVOICE = min((Path(__file__).parents[2] / "examples").glob("*.pdf"))


def test_a_model_that_is_replaced_between_two_calls_is_loaded_again(tmp_path):
    model = load_model()
    save_model(model, str(tmp_path))
    assert "iban" in pipeline.extract_file(INVOICE, tmp_path, require="total").fields

    manifest = model.manifest.model_copy(deep=True)
    next(entry for entry in manifest.fields if entry.name == "iban").name = "account"
    save_model(Model.build(manifest, model.files), str(tmp_path))

    assert "account" in pipeline.extract_file(INVOICE, tmp_path, require="total").fields
