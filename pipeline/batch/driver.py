"""An extraction job's program: `python -m pipeline.batch.driver REQUEST [RAY]`, with REQUEST as JSON."""

import sys
from dataclasses import replace
from functools import partial

from pipeline.batch.job import run_extraction
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.summary import Summary
from pipeline.cluster.answering import answer_with, progress_lines, say


def main(request: str, address: str | None = None) -> int:
    settings = ExtractionSettings.model_validate_json(request)

    def extract() -> Summary:
        summary = run_extraction(settings, address, partial(progress_lines(), "Extracting"), say)
        return replace(summary, first_results=[])

    summary = answer_with(extract)
    return 2 if summary is None else int(summary.has_failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
