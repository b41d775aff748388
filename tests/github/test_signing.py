from dataclasses import replace

import pygit2
import pytest

from bot.domain.case import Case
from bot.domain.facts import Facts, Status
from bot.domain.subject import Kind, Place, Subject
from bot.effects import signing
from sandbox.remote import WorkflowsRefused
from sandbox.repository import AUTHOR, EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, Change, Entry


@pytest.mark.parametrize(
    ("rule", "branch", "required"),
    [
        ("require_signatures", "main", True),
        ("require_signatures", "topic/a", True),
        ("require_signatures", "chronos/pull-*", True),
        ("require_signatures", "release", False),
        ("classic_signatures", "main", True),
        ("classic_signatures", "topic/a", True),
    ],
)
async def test_a_rule_counts_wherever_the_commit_is_bound(repo, access, rule, branch, required):
    sha = repo.push("topic/a", {"b.txt": "b\n"})
    setattr(repo, rule, {branch})
    case = Case("c0ffee", Subject(access.repo, Kind.PULL, "1"), sha, sha, 0)
    case = replace(case, facts=Facts(Place.PULL, Status(sha), case.policy, branch="topic/a"))

    assert await signing.is_required(access, case) is required


async def test_the_signed_commit_has_the_same_tree_whatever_it_holds(repo, access, monkeypatch):
    monkeypatch.setattr(signing, "ENTRIES_A_CALL", 3)
    base = repo.push("main", {"gone": "x", "folder/file": "x", "file": "x", "script": "x"})
    mirror = await access.fetch(base)

    def blob(content, mode=REGULAR):
        with mirror.open("store") as git:
            return Entry(str(git.create_blob(content)), mode)

    removed = mirror.write_entries(base, dict.fromkeys(["gone", "folder/file", "file"]), "", AUTHOR)
    entries = {
        "a.txt": blob("\ufeffgrüße\r\n".encode()),
        "latin-1": blob(b"gr\xfc\xdfe"),
        "picture": blob(b"\0\1\2"),
        "empty": blob(b""),
        "script": blob(b"x", EXECUTABLE),
        "link": blob(b"a.txt", SYMLINK),
        "module": Entry("1" * 40, SUBMODULE),
        "folder": blob(b"now a file"),
        "file/inside": blob(b"now a folder"),
    }
    tree = mirror.commit(mirror.write_entries(removed, entries, "", AUTHOR)).tree
    local = commit_of(mirror, tree, [base])

    signed = await signing.sign(access, local)

    made = mirror.commit(signed)
    assert (made.tree, made.parents, made.message) == (tree, (base,), "Mend it\n\nBecause.\n")
    repo.require_signatures = True
    await access.push(signed, "fix", None)
    assert repo.tip("fix") == signed != local


def commit_of(mirror, tree, parents):
    with mirror.open("commit") as git:
        who = pygit2.Signature(*AUTHOR)
        return str(git.create_commit(None, who, who, "Mend it\n\nBecause.\n", tree, parents))


async def test_a_merge_is_built_on_the_parent_that_has_its_workflows(repo, access):
    head = repo.push("topic", dict.fromkeys("bcd", "theirs"))
    main = repo.push("main", {".github/workflows/ci.yml": "on: fork"})
    await access.fetch(head)
    mirror = await access.fetch(main)
    merged = mirror.write(main, [Change(name, None, b"theirs") for name in "bcd"], "", AUTHOR)
    tree = mirror.commit(merged).tree

    signed = mirror.commit(await signing.sign(access, commit_of(mirror, tree, [head, main])))

    assert (signed.tree, signed.parents) == (tree, (head, main))
    with pytest.raises(WorkflowsRefused):
        await signing.sign(access, commit_of(mirror, tree, [head]))


@pytest.mark.parametrize("fault", ["did not sign", "differs from the patch"])
async def test_a_commit_that_is_unsigned_or_differs_is_not_used(repo, access, fault, monkeypatch):
    mirror = await access.fetch(base := repo.tip("main"))
    local = mirror.write(base, [Change("a.txt", b"a\n", b"b\r\n")], "Mend it", AUTHOR)
    if fault == "did not sign":
        repo.signs_commits = False
    else:
        write = repo.git.write_blob
        monkeypatch.setattr(repo.git, "write_blob", lambda data: write(data.replace(b"\r", b"")))

    with pytest.raises(signing.NotSigned, match=fault):
        await signing.sign(access, local)
