"""Ray Data without two actors that a private Ray has no use for. Starting each costs as much as eight receipts."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch


class _FixedCluster:
    """In place of the autoscaler and its coordinator."""

    def __init__(self, *_: object, **__: object) -> None:
        import ray
        from ray.data import ExecutionResources

        self._resources = ExecutionResources.from_resource_dict(ray.cluster_resources())

    def get_total_resources(self) -> Any:
        return self._resources

    def try_trigger_scaling(self) -> None:
        pass

    def on_executor_shutdown(self) -> None:
        pass


@contextmanager
def lean_data() -> Iterator[None]:
    """The other one gathers statistics for the dashboard, which is off."""
    from ray.data._internal.execution import streaming_executor
    from ray.data._internal.stats import _StatsManager

    reports = ("update_execution_metrics", "update_iteration_metrics", "register_dataset_to_stats_actor")
    unheard: dict[str, Any] = dict.fromkeys(reports, staticmethod(lambda *_, **__: None))
    with (
        patch.object(streaming_executor, "create_cluster_autoscaler", _FixedCluster),
        patch.multiple(_StatsManager, gen_dataset_id_from_stats_actor=lambda: secrets.token_hex(4), **unheard),
    ):
        yield
