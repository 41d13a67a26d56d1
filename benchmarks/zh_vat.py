"""The Chinese VAT invoices as documents with values. The annotations' boxes are not used."""

import json
import shutil
from pathlib import Path

from rapidfuzz import fuzz, process

FILES = {"train": "train.json", "validation": "val.json"}
CAPTIONS = {
    "invoice_number": "No",
    "date": "开票日期",
    "buyer_name": "名称",
    "buyer_tax_id": "纳税人识别号",
    "buyer_address": "地址、电话",
    "buyer_bank": "开户行及账号",
    "subtotal": "金额",
    "tax_rate": "税率",
    "tax": "税额",
    "total": "价税合计",
}
MISSPELT = {"全领": "金额", "金颈": "金额", "金镇": "金额", "税颜": "税额", "税领": "税额", "税颈": "税额"}


def convert(data: Path, part: str, folder: Path) -> Path:
    """Fills `folder` with `documents/` and `labels.jsonl`. The values stay as annotated, slips and all."""
    if not folder.exists():
        (folder / "documents").mkdir(parents=True)
        labels = []
        for row in (data / FILES[part]).read_text("utf-8").splitlines():
            name, annotations = row.split("\t")
            entities = json.loads(annotations)
            texts = {entity["id"]: entity["transcription"] for entity in entities}
            links = sorted({tuple(link) for entity in entities for link in entity["linking"]})
            fields = {_field(texts[key]): texts[value] for key, value in links}
            labels.append(json.dumps({"document": name, "fields": fields}, ensure_ascii=False))
            shutil.copy(data / "imgs" / name, folder / "documents")
        (folder / "labels.jsonl").write_text("\n".join(labels), "utf-8")
    return folder


def _field(caption: str) -> str:
    return process.extractOne(MISSPELT.get(caption, caption), CAPTIONS, scorer=fuzz.ratio)[2]
