import os
import tempfile

# No test reads the developer's own Prefect profile, or reaches its server.
_HOME = tempfile.TemporaryDirectory(prefix="prefect")
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ |= {"PREFECT_HOME": _HOME.name, "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}
