"""Ray's own command line, for a node that stays on loopback.

Ray has one switch for two things: off, every process binds to loopback; on, `ray start` may add a worker, and swaps
127.0.0.1 for the machine's network address. So it is on in this process alone, which is told its address.
"""

from unittest.mock import patch

from ray._private import ray_constants, services
from ray.scripts.scripts import main

from pipeline.stack.service import HOST

if __name__ == "__main__":
    with (
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True),
        patch.object(services, "node_ip_address_from_perspective", return_value=HOST),
    ):
        main()
