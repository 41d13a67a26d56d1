"""The graphs in this process, on ONNX Runtime."""

from collections.abc import Iterable, Sequence

from pipeline.models.backend import Tensors
from pipeline.models.common.sessions import open_session
from pipeline.models.folder import Model


class EmbeddedBackend:
    """Runs each request by itself, through one graph after the other."""

    needs_buckets = False

    def __init__(self, model: Model) -> None:
        self._sessions = [open_session(model.files[graph.file]) for graph in model.predictor().graphs]

    def run(self, requests: Iterable[Tensors], outputs: Sequence[str]) -> list[Tensors]:
        return [{name: tensors[name][0] for name in outputs} for tensors in map(self._run, requests)]

    def _run(self, request: Tensors) -> Tensors:
        tensors = dict(request)
        for session in self._sessions:
            answers = session.run(None, {each.name: tensors[each.name] for each in session.get_inputs()})
            tensors.update(zip((each.name for each in session.get_outputs()), answers, strict=True))
        return tensors
