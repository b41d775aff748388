import gzip
import json
import subprocess
import sys
from pathlib import Path

LOG = Path(__file__).with_name("printed") / "pytest.log"
CHRONOS = Path(sys.executable).with_name("chronos")


def triage(*arguments, stdin=b""):
    command = [CHRONOS, "triage", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=False)


def test_a_file_its_gzip_and_standard_input_get_the_same_answer(tmp_path):
    packed = tmp_path / "job.log.gz"
    packed.write_bytes(gzip.compress(LOG.read_bytes()))
    done = triage("--json", LOG, packed, "-", stdin=LOG.read_bytes())
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [answer.pop("file") for answer in answers] == [str(LOG), str(packed), "-"]
    assert answers[0] == answers[1] == answers[2]
    assert set(answers[0]) == {"excerpt", "category", "failing_tests"}


def test_unreadable_logs_are_named_and_the_rest_are_answered(tmp_path):
    cut = tmp_path / "cut.gz"
    cut.write_bytes(gzip.compress(LOG.read_bytes())[:50])
    done = triage(tmp_path / "absent.log", tmp_path, cut, LOG)
    assert done.returncode == 2
    assert b"absent.log: No such file or directory" in done.stderr
    assert b"Is a directory" in done.stderr
    assert b"cut.gz: Compressed file ended" in done.stderr
    assert b"  Cause     assert 2 == 3\n  Category  test\n" in done.stdout
