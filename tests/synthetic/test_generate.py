import os
import re
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from itertools import chain, combinations, islice

import pytest

from pipeline.core.fields import FieldType
from pipeline.synthetic.catalogue import GENRES, KINDS
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.synthetic.generate import generate
from pipeline.synthetic.outline import outline
from pipeline.synthetic.scope import EVERYTHING
from pipeline.synthetic.wording import language_wordings, regions
from pipeline.values.parsing import find, readings


def first_seeds(name):
    """Of a kind, a genre or a region, so that the rare ones are tested too."""
    return islice(
        (seed for seed, each in enumerate(OUTLINES) if name in (*each.kinds, each.genre.name, each.region)), 5
    )


LOOK_ALIKES = ["quote", "pro forma", "order", "delivery note", "statement", "reminder"]
OUTLINES = [outline(seed, EVERYTHING) for seed in range(1500)]
NAMES = [*KINDS, *(genre.name for genre in GENRES), *regions()]
SEEDS = sorted({*range(500), *chain(*map(first_seeds, NAMES))})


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
            shown = [bare(text_in(sample, place)) for place in sample.places[path]]
            if path.endswith(".description"):  # It is printed once, but may cross a page.
                shown = ["".join(shown)]
            assert set(shown) == {bare(text)}, (seed, path)


def test_every_label_parses_back_to_its_value(samples):
    types = {field.path: field.type for field in ALL_FIELDS}
    for seed, sample in samples.items():
        for path, text in labels(sample).items():
            found = readings(types[re.sub(r"\.\d+", "", path)], text)
            assert found, (seed, path, text)
            if types.get(path) is FieldType.DATE:
                assert sample.values[path] in found, (seed, path, text)
            elif types.get(path) is FieldType.AMOUNT:
                assert abs(sample.values[path]) in map(abs, found), (seed, path, text)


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
        rounded = kind == "receipt" or "rounding" in sample.kinds
        step = 10 if total % 10 == 0 else 1 if total % 1 == 0 else Decimal("0.1")
        assert abs(subtotal + tax - total) <= Decimal(step) / 2 * rounded, seed
        assert (total < 0) == (kind == "credit note"), seed
        assert abs(cents(sample.fields["total"])) in (abs(total), abs(total) * 100), seed
        for member, name in (("amount", "tax"), ("base", "subtotal")):
            parts = [row[member] for row in sample.groups["taxes"]]
            if parts and all(parts):
                shared = member == "base" and {"indian gst", "state and local tax"} & set(sample.kinds)
                assert sum(map(cents, parts)) == cents(sample.fields[name]) * (2 if shared else 1), seed
    assert checked > len(samples) / 3


def test_the_amount_due_differs_from_the_total_only_by_what_is_printed(samples):
    apart = Counter()
    for seed, sample in samples.items():
        if {"total", "amount_due"} <= sample.values.keys() and sample.values["total"] != sample.values["amount_due"]:
            total, due = sample.values["total"], sample.values["amount_due"]
            [cause] = {"previous balance", "prepayment", "withholding", "hotel folio"} & set(sample.kinds) or {
                sample.fields["document_type"]
            }
            apart[cause] += 1
            assert (due > total) == (cause == "previous balance"), seed
            assert not set(sample.places["total"]) & set(sample.places["amount_due"]), seed
            lines = (line.text for page in sample.text.pages for line in page.lines)
            printed = {
                abs(value)
                for line in lines
                for start, end in find(FieldType.AMOUNT, line)
                for value in readings(FieldType.AMOUNT, line[start:end])
            }
            assert any(abs(due - total) + paid in printed for paid in {0, *printed}), seed
            assert cause == "previous balance" or total - due in printed, seed
    assert apart.keys() == {"previous balance", "prepayment", "withholding", "hotel folio", "receipt"}


def test_a_discount_is_positive_and_leads_from_the_items_to_the_subtotal(samples):
    checked = 0
    for seed, sample in samples.items():
        if sample.values.get("discount") is not None:
            assert sample.values["discount"] >= 0, seed
            if sample.fields.get("subtotal") and sample.fields["document_type"] != "credit note":
                items = sum(cents(row["amount"]) for row in sample.groups["items"])
                shipping = cents(sample.fields.get("shipping") or "0")
                checked += items - abs(cents(sample.fields["discount"])) + shipping == cents(sample.fields["subtotal"])
    assert checked > 10  # The others have further charges, or prices that hold the tax.


def test_items_add_up_to_a_printed_sum(samples):
    for seed, sample in samples.items():
        if sample.fields.get("subtotal") and "ticket" not in sample.kinds:
            expected = str(abs(sum(cents(row["amount"]) for row in sample.groups["items"])))
            lines = [re.sub(r"\D", "", line.text) for page in sample.text.pages for line in page.lines]
            assert any(expected in line for line in lines), seed


def test_ibans_have_valid_check_digits(samples):
    ibans = [s.fields["iban"].replace(" ", "") for s in samples.values() if s.fields.get("iban")]
    assert len(ibans) > 50
    assert all(int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1 for iban in ibans)


def test_all_kinds_languages_and_fields_occur_and_fields_can_be_absent(samples):
    assert {s.language for s in samples.values()} == {"en", "de", "fr", "nl", "es", "it", "pt", "pl", "cs", "sv"}
    assert {s.fields["document_type"] for s in samples.values()} == {
        "invoice",
        "credit note",
        "receipt",
        "other",
        *LOOK_ALIKES,
    }
    assert {kind for s in samples.values() for kind in s.kinds} == KINDS.keys()
    assert any(s.places.get("total", [(0, None)])[0][0] > 0 for s in samples.values())
    seen = Counter(path for s in samples.values() for path in {re.sub(r"\.\d+", "", p) for p in labels(s)})
    assert seen.keys() == {field.path for field in ALL_FIELDS} - {"document_type"}
    assert all(20 < count < len(samples) for count in seen.values())


def of_kind(samples, kind):
    found = [
        sample for sample in samples.values() if kind in sample.kinds and sample.fields["document_type"] != "other"
    ]
    assert found
    return found


def test_kinds_do_what_they_are_named_for(samples):
    for place in ("logo", "footer", "slip", "signature"):
        for sample in of_kind(samples, f"vendor only in {place}"):
            if "vendor_name" in sample.fields:
                pages = Counter(page for page, _ in sample.places["vendor_name"])
                assert set(pages.values()) == {1}
                assert place != "slip" or sample.places["vendor_name"][0][1][1] > sample.sheets[0].height / 2
    assert all(
        len(s.places["vendor_name"]) > 1 for s in of_kind(samples, "recurring vendor") if "vendor_name" in s.fields
    )
    assert all(s.places["items.0.amount"][0][0] > 0 for s in of_kind(samples, "summary page"))
    later = of_kind(samples, "totals on a later page")
    assert all(s.places["total"][-1][0] > s.places["items.0.amount"][0][0] for s in later)
    crossing = of_kind(samples, "description across pages")
    crossed = [s for s in crossing if any(len(at) > 1 for path, at in s.places.items() if path.endswith("description"))]
    assert len(crossed) > len(crossing) / 5
    assert (
        max(len({round(line.box[1]) for line in s.text.pages[0].lines}) for s in of_kind(samples, "long receipt")) > 200
    )


def test_a_look_alike_has_no_invoice_number_and_a_delivery_note_no_amounts(samples):
    for seed, sample in samples.items():
        if sample.fields["document_type"] in LOOK_ALIKES:
            assert not sample.fields.get("invoice_number"), seed
        if sample.fields["document_type"] in ("quote", "order", "delivery note"):
            assert not sample.fields.get("amount_due"), seed
        if sample.fields["document_type"] in ("statement", "reminder", "delivery note"):
            assert not sample.fields.get("total") and not any(row["amount"] for row in sample.groups["items"]), seed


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
    code = f"from {generate.__module__} import generate; print(ascii([generate(seed).text for seed in range(120)]))"
    outputs = {
        hash(subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": salt}))
        for salt in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("language", EVERYTHING.languages)
def test_every_language_has_every_caption(language):
    assert language_wordings("en").keys() <= language_wordings(language).keys()
    for key, captions in language_wordings(language).items():
        if key.endswith(("_facts", "_schedule", "ageing")):  # Their captions go by position.
            assert len(captions) == len(language_wordings("en")[key]), key


def test_each_pair_is_printed_at_its_places(samples):
    for seed, sample in samples.items():
        for key, value, key_place, value_place in sample.pairs:
            assert bare(text_in(sample, key_place)) == bare(key), (seed, key)
            assert bare(text_in(sample, value_place)) == bare(value), (seed, key)
            assert key and key == key.strip(" :") and value.strip("_ "), (seed, key)
        rows = [(page, round(box[1])) for _, _, (page, box), _ in sample.pairs]
        assert rows == sorted(rows), seed
    assert any("\n" in pair.value for seed in range(10) for pair in samples[seed].pairs)


def test_totals_and_nearly_all_captions_with_a_colon_are_in_pairs(samples):
    colons = keyed = 0
    for seed, sample in samples.items():
        if (total := sample.fields.get("total")) and "ticket" not in sample.kinds:
            assert any(total in pair.value for pair in sample.pairs), seed
        for line in (line for page in sample.text.pages for line in page.lines if re.search(r"\w ?: \w", line.text)):
            colons += 1
            keyed += any(f"{pair.key}:" in line.text.replace(" :", ":") for pair in sample.pairs)
    assert keyed > 0.98 * colons > 1000
