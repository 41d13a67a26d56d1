"""Invoices and receipts in, Parquet out."""

import os

# These libraries report usage as soon as they are imported, so the switches come first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
