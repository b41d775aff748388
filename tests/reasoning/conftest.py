import pytest

from tests.reasoning.bench import Bench
from tests.scripted_model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def bench(tmp_path, model):
    return Bench(tmp_path, model)
