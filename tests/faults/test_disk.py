"""The data folder is damaged, or fills up."""

import errno
import subprocess
from pathlib import Path

import pytest
from redis import Redis

from tests.faults.stories import ends_well
from tests.scenarios.calculator import breaks_division, the_fix


def overwrite(mirror, pattern):
    files = [path for path in mirror.glob(pattern) if path.is_file()]
    assert files
    for path in files:
        # A pack keeps its header and its checksum, so the damage shows only when it is read.
        data = path.read_bytes()
        kept = (data[:12], data[-20:]) if path.suffix == ".pack" else (b"", b"")
        path.unlink()
        path.write_bytes(kept[0] + b"?" * (len(data) - len(b"".join(kept))) + kept[1])


@pytest.mark.parametrize("pattern", ["objects/pack/*.pack", "**/*"])
def test_a_mirror_that_is_corrupted_again_and_again_is_replaced(fleet, pattern):
    def corrupt():
        overwrite(fleet.data / "mirrors" / str(repo.id), pattern)

    fleet.listen()
    repo = fleet.repo()
    moments = ("GET .*/logs", "POST .*/rerun-failed-jobs", "GET .*/info/refs.*receive-pack")
    traps = [fleet.github.faults.before(moment, corrupt) for moment in moments]
    fleet.model.answers(lambda _: corrupt() or the_fix)
    repo.push("main", breaks_division)

    ends_well(fleet, repo)
    assert not any(trap.left for trap in traps)


class SmallDisk:
    """A tmpfs over the data folder, which only one `chronos serve` has mounted."""

    def __init__(self, fleet):
        fleet.data.mkdir()
        mount = ["--size", str(16 << 20), "--tmpfs", str(fleet.data)]
        within = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent", *mount]
        if subprocess.run(["env", *within, "true"]).returncode:
            pytest.skip("bubblewrap cannot mount a tmpfs here")
        pid_file = fleet.folder / "pid"
        within += ["sh", "-c", f'echo $$ > {pid_file}; exec "$@"', "sh"]
        self.server = fleet.listen(within=within, TMPDIR=fleet.data)
        self.path = Path(f"/proc/{pid_file.read_text().strip()}/root{fleet.data}")

    def fill(self):
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            (self.path / "ballast").write_bytes(bytes(32 << 20))

    def free(self):
        (self.path / "ballast").unlink()


def test_work_waits_for_room_on_a_full_disk(fleet):
    def stalled():
        retries = disk.server.logged("will retry")
        return {entry["work"] for entry in retries if "No space left" in entry["cause"]}

    disk, faults = SmallDisk(fleet), fleet.github.faults
    repo = fleet.repo()
    fleet.settle()
    disk.fill()
    faults.before("GET .*/logs", disk.fill)
    fleet.model.answers(lambda _: disk.fill() or the_fix)
    repo.push("main", breaks_division)
    for work in ("notice", "observe", "investigate"):
        fleet.wait_for(lambda work=work: work in stalled())
        disk.free()

    ends_well(fleet, repo)


def test_the_private_redis_comes_back_once_its_disk_has_room(fleet):
    fleet.use_redis("")
    disk = SmallDisk(fleet)
    fleet.redis = Redis(unix_socket_path=str(disk.path / "redis/redis.sock"))
    repo = fleet.repo()
    fleet.github.faults.after("POST .*/pulls$", disk.fill)
    repo.push("main", breaks_division)
    fleet.wait_for(lambda: len(disk.server.logged("the private Redis ended")) > 1)
    disk.free()

    ends_well(fleet, repo)
