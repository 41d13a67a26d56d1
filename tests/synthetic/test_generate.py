import os
import re
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from itertools import combinations

import pytest

from pipeline.synthetic.fields import FIELDS
from pipeline.synthetic.generate import generate
from pipeline.synthetic.wording import language_wordings

# 2358 has a currency symbol of three letters, and 3395 has small print level with a large title.
SEEDS = [*range(500), 2358, 3395]


@pytest.fixture(scope="module")
def samples():
    return {seed: generate(seed, noise=False) for seed in SEEDS}


def labels(sample):
    rows = {
        f"{group}.{i}.{name}": text
        for group, members in sample.groups.items()
        for i, row in enumerate(members)
        for name, text in row.items()
    }
    return {path: text for path, text in (sample.fields | rows).items() if text and path != "document_type"}


def text_in(sample, place):
    page, (x0, y0, x1, y1) = place
    return "".join(
        character
        for line in sample.text.pages[page].lines
        if y0 <= (line.box[1] + line.box[3]) / 2 <= y1
        for character, left, right in zip(line.text, line.edges, line.edges[1:], strict=False)
        if x0 <= (left + right) / 2 <= x1
    )


def bare(text):
    return re.sub(r"[\s,·•|-]", "", text)


def cents(text):
    """A printed amount in its smallest unit, whatever its separators."""
    return int(re.sub(r"\D", "", text)) * (-1 if "-" in text or "(" in text else 1)


def test_every_place_holds_its_label_and_nothing_else(samples):
    for seed, sample in samples.items():
        assert labels(sample).keys() == sample.places.keys(), seed
        for path, text in labels(sample).items():
            for place in sample.places[path]:
                assert bare(text_in(sample, place)) == bare(text), (seed, path)


def test_text_stays_on_the_page_and_never_overlaps(samples):
    for seed, sample in samples.items():
        for page in sample.text.pages:
            boxes = [line.box for line in page.lines]
            assert boxes, seed
            assert all(0 <= a < c <= page.width and 0 <= b < d <= page.height for a, b, c, d in boxes), seed
            for p, q in combinations(boxes, 2):
                assert min(min(p[2], q[2]) - max(p[0], q[0]), min(p[3], q[3]) - max(p[1], q[1])) < 0.01, seed


def test_printed_amounts_are_the_true_values_and_add_up(samples):
    checked = 0
    for seed, sample in samples.items():
        if not {"subtotal", "tax", "total"} <= sample.values.keys():
            continue
        checked += 1
        subtotal, tax, total = (sample.values[name] for name in ("subtotal", "tax", "total"))
        kind = sample.fields["document_type"]
        assert abs(subtotal + tax - total) <= (Decimal("0.03") if kind == "receipt" else 0), seed
        assert (total < 0) == (kind == "credit note"), seed
        assert abs(cents(sample.fields["total"])) in (abs(total), abs(total) * 100), seed
        for member, name in (("amount", "tax"), ("base", "subtotal")):
            parts = [row[member] for row in sample.groups["taxes"]]
            if parts and all(parts):
                assert sum(map(cents, parts)) == cents(sample.fields[name]), seed
    assert checked > len(samples) / 2


def test_items_add_up_to_a_printed_sum(samples):
    for seed, sample in samples.items():
        if sample.fields.get("subtotal"):
            expected = str(abs(sum(cents(row["amount"]) for row in sample.groups["items"])))
            lines = [re.sub(r"\D", "", line.text) for page in sample.text.pages for line in page.lines]
            assert any(expected in line for line in lines), seed


def test_ibans_have_valid_check_digits(samples):
    ibans = [s.fields["iban"].replace(" ", "") for s in samples.values() if s.fields["iban"]]
    assert len(ibans) > 50
    assert all(int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1 for iban in ibans)


def test_all_kinds_languages_and_fields_occur_and_fields_can_be_absent(samples):
    assert {s.language for s in samples.values()} == {"en", "de", "fr", "nl", "es"}
    assert {s.fields["document_type"] for s in samples.values()} == {"invoice", "credit note", "receipt", "other"}
    assert any(s.places.get("total", [(0, None)])[0][0] > 0 for s in samples.values())
    seen = Counter(path for s in samples.values() for path in {re.sub(r"\.\d+", "", p) for p in labels(s)})
    assert seen.keys() == {field.path for field in FIELDS} - {"document_type"}
    assert all(50 < count < len(samples) for count in seen.values())


def test_other_documents_have_no_values(samples):
    others = [s for s in samples.values() if s.fields["document_type"] == "other"]
    assert others
    assert not any(labels(s) or s.values for s in others)


def test_noise_changes_the_text_but_not_the_labels(samples):
    changed = 0
    for seed in SEEDS[:200]:
        noisy, clean = generate(seed), samples[seed]
        assert (noisy.fields, noisy.groups) == (clean.fields, clean.groups)
        changed += text_in(noisy, (0, (0, 0, 999, 9999))) != text_in(clean, (0, (0, 0, 999, 9999)))
        for line in (line for page in noisy.text.pages for line in page.lines):
            assert len(line.edges) - 1 == len(line.text) == len(line.confidences) > 0
            assert list(line.edges) == sorted(line.edges)
            assert all(0 <= confidence <= 1 for confidence in line.confidences)
    assert changed > 80


def test_a_seed_gives_the_same_document_in_every_process():
    code = f"from {generate.__module__} import generate; print(ascii([generate(seed).text for seed in range(150)]))"
    outputs = {
        hash(subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": salt}))
        for salt in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("language", ["de", "fr", "nl", "es"])
def test_every_language_has_every_caption(language):
    assert language_wordings("en").keys() <= language_wordings(language).keys()


def test_each_pair_is_printed_at_its_places(samples):
    for seed, sample in samples.items():
        for key, value, key_place, value_place in sample.pairs:
            assert bare(text_in(sample, key_place)) == bare(key), (seed, key)
            assert bare(text_in(sample, value_place)) == bare(value), (seed, key)
            assert key and key == key.strip(" :") and value.strip("_ "), (seed, key)
        rows = [(page, round(box[1])) for _, _, (page, box), _ in sample.pairs]
        assert rows == sorted(rows), seed
    assert any("\n" in pair.value for pair in samples[0].pairs + samples[1].pairs + samples[2].pairs)


def test_totals_and_nearly_all_captions_with_a_colon_are_in_pairs(samples):
    colons = keyed = 0
    for seed, sample in samples.items():
        if total := sample.fields["total"]:
            assert any(total in pair.value for pair in sample.pairs), seed
        for line in (line for page in sample.text.pages for line in page.lines if re.search(r"\w ?: \w", line.text)):
            colons += 1
            keyed += any(f"{pair.key}:" in line.text.replace(" :", ":") for pair in sample.pairs)
    assert keyed > 0.98 * colons > 1000
