"""A retraining job's program: `python -m pipeline.training.driver REQUEST [RAY]`, with REQUEST as JSON."""

import sys
from functools import partial

from pipeline.cluster.answering import answer_with, progress_lines
from pipeline.core.errors import TcpnError
from pipeline.training.request import RetrainRequest, RetrainSummary


def main(request: str, address: str | None = None) -> int:
    summary = answer_with(partial(_retrain, RetrainRequest.model_validate_json(request), address))
    return 2 if summary is None else int(summary.outcome == "refused")


def _retrain(request: RetrainRequest, address: str | None) -> RetrainSummary:
    try:
        from pipeline.training.retraining import retrain
    except ModuleNotFoundError as error:
        raise TcpnError(f"Retraining needs {error.name}: install tcpn's train extra on every node.") from error
    result = retrain(**request.model_dump(exclude_none=True), address=address, progress=progress_lines())
    return RetrainSummary.model_validate(dict(result) | {"unused": len(result.unused)})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
