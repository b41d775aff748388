"""A safety setting is obeyed or complained of, however it was typed and saved."""

from tests.scenarios import calculator
from tests.scenarios.world import status_of


def test_a_half_typed_mode_in_chronos_yaml_stops_chronos_until_it_is_mended(world):
    repo = world.repo()
    repo.push("main", {".github/chronos.yml": None, ".github/chronos.yaml": "# ours\nmode:\n"})
    red = repo.push("main", calculator.breaks_division)
    world.settle()

    assert "`.github/chronos.yaml`: Line 2: `mode` has no value" in status_of(repo, red)
    assert not repo.drafts and not world.model.requests
