"""The `tcpn` command with shorter waits, so that a test takes seconds. Run as a program."""

import os
import sys
from functools import partial

import ray

from pipeline.batch import committer, job, ray_pool, steps
from pipeline.cli.main import main


class ImpatientStep(job.ExtractStep):
    def __init__(self, *args, **options):
        if os.environ.get("FAULT") == "actor_dies":
            os._exit(1)
        super().__init__(*args, **options)
        self._maker.reader._seconds_per_page = float(os.environ.get("SECONDS_PER_PAGE", 60))


if __name__ == "__main__":
    committer.SECONDS = 0.2
    ray_pool._PAUSES = (0,)
    steps.MOST_WITHOUT_RAY = int(os.environ.get("MOST_WITHOUT_RAY", 0))
    job.ExtractStep = ImpatientStep
    if os.environ.get("FAULT") == "worker_dies":
        ray_pool._SECONDS_TO_START = 5
    if "--address" in sys.argv:  # The shared cluster's workers have not inherited this run's settings.
        names = ("AWS_", "FAULT", "SECONDS_PER_PAGE", "READS", "PYTHONPATH")
        settings = {name: value for name, value in os.environ.items() if name.startswith(names)}
        ray.init = partial(ray.init, runtime_env={"env_vars": settings})
    main()
