"""Invoices and receipts in, Parquet out."""

import logging
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.core.errors import DocumentError, TcpnError

if TYPE_CHECKING:
    from pipeline.api import Document, extract, extract_documents, extract_file
    from pipeline.batch.summary import Summary
    from pipeline.core.fields import Extraction
    from pipeline.storage.current import query
    from pipeline.storage.export import export

__all__ = [
    "Document",
    "DocumentError",
    "Extraction",
    "Summary",
    "TcpnError",
    "export",
    "extract",
    "extract_documents",
    "extract_file",
    "query",
]
_HOMES = {"export": "pipeline.storage.export", "query": "pipeline.storage.current"}

# These libraries report usage as soon as they are imported, so the switches come first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    """Loads the API on first use, so that importing one small module stays quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "pipeline.api")), name)
