import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.retrieval import CodeGraph
from bot.retrieval.cache import Cache
from sandbox.repository import AUTHOR, Change, Repository

FILES = {f"shop/part{n}.py": f"def work_{chr(97 + n) * 3}():\n    return {n}\n" for n in range(20)}
ISSUE = "`work_ccc` is wrong"


def test_a_new_commit_reads_only_what_changed_and_what_it_shows(project, monkeypatch):
    project.commit(FILES).retrieve(ISSUE, tokens=0)
    read, blob = set(), Repository.blob
    monkeypatch.setattr(Repository, "blob", lambda *args: read.add(blob(*args)) or blob(*args))

    project.commit({"shop/part9.py": "changed = 1\n"}).retrieve(ISSUE, tokens=0)

    assert read - {FILES["shop/part2.py"].encode()} == {b"changed = 1\n"}


@pytest.mark.parametrize(
    "edits",
    [
        {"shop/part2.py": b"def rest(): ...\n", "shop/part3.py": b"def work_ccc(): ...\n"},
        {"shop/part2.py": None, "shop/ccc.py": FILES["shop/part2.py"].encode()},
        {"shop/part2.py": b"\0", "tests/test_part4.py": b"def test_it():\n    work_ccc()\n"},
    ],
)
def test_a_graph_built_on_an_earlier_one_answers_like_a_fresh_one(project, edits):
    earlier = project.commit(FILES)
    before = earlier.retrieve(ISSUE)
    changes = [Change(path, None, text) for path, text in edits.items()]
    project.sha = project.repo.write(project.sha, changes, "Edit", AUTHOR)

    after = project.graph().retrieve(ISSUE)

    assert earlier.retrieve(f"{ISSUE} ") == before != after
    del earlier
    assert CodeGraph(project.repo, project.sha, project.cache / "new").retrieve(ISSUE) == after


def test_a_search_is_not_made_twice_and_a_dropped_graph_is_freed_at_once(project):
    graph = project.commit(FILES)
    assert graph.retrieve(ISSUE, changed=["a"]) is graph.retrieve(ISSUE, changed=("a",))
    index = weakref.ref(graph._index)

    graph = project.commit({"shop/part9.py": "changed = 1\n"})

    assert index() is None


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_cache_changes_no_answer(project, seed):
    expected = project.commit(FILES).retrieve(ISSUE)
    [file] = project.cache.iterdir()
    data, chance = bytearray(file.read_bytes()), random.Random(seed)
    for _ in range(4**seed % 1001):
        data[chance.randrange(len(data))] = chance.randrange(256)
    file.write_bytes(data if seed % 4 else data[: len(data) // (seed + 2)])

    assert project.graph().retrieve(ISSUE) == expected


def test_a_file_that_is_no_database_is_replaced(tmp_path):
    cache = Cache(tmp_path)
    cache.put({"a": b"1"})
    next(tmp_path.iterdir()).write_bytes(b"junk" * 2000)

    assert cache.get(["a"]) == {}
    cache.put({"a": b"2"})
    assert cache.get(["a"]) == {"a": b"2"}


def test_retrieval_works_where_no_cache_can_be_made(project):
    project.cache.write_text("a file is in the way")

    assert project.commit(FILES).retrieve(ISSUE).files[0] == "shop/part2.py"


def test_the_cache_stays_near_its_limit_and_keeps_the_newest(tmp_path):
    cache = Cache(tmp_path, limit=200_000)
    for n in range(200):
        cache.put({str(n): bytes(10_000)})

    assert next(tmp_path.iterdir()).stat().st_size < 250_000
    assert list(cache.get(["0", "199"])) == ["199"]


def test_graphs_that_share_a_cache_agree(project):
    project.commit(FILES)

    with ThreadPoolExecutor(4) as pool:
        answers = set(pool.map(lambda _: project.graph().retrieve(ISSUE), range(4)))

    assert len(answers) == 1
