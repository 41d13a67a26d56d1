import os
import sys

import pytest
from hypothesis import settings

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ray_session():
    """One Ray for all tests, since starting it takes seconds."""
    from pipeline.cluster.session import ray_session

    with ray_session():
        yield


@pytest.fixture(autouse=True)
def no_ray_by_chance(request, monkeypatch):
    """Extraction uses the shared Ray only in the tests that ask for it, whichever ran before."""
    if "ray_session" not in request.fixturenames and "ray" in sys.modules:
        monkeypatch.setattr("pipeline.batch.steps.has_ray", lambda: False)


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    from tests.support.encoders import tiny_encoders

    return tiny_encoders(tmp_path_factory.mktemp("encoders"))


@pytest.fixture(scope="session")
def structext(encoders):
    """One that has learnt the slips' fields and pairs."""
    from pipeline.training.structext.architecture import StructextArchitecture
    from tests.support.linking import form, trained

    return trained(StructextArchitecture(encoders), [form(seed) for seed in range(80)], 250)
