"""Builds commits: in a store, or with real git as a person would."""

import os
import subprocess

from sandbox.repository import Change

AUTHOR = ("Ada", "ada@example.invalid")


def git(folder, *args, stdin=None):
    identity = ["-c", f"user.name={AUTHOR[0]}", "-c", f"user.email={AUTHOR[1]}"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *identity, *args], cwd=folder, env=env, input=stdin, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")


def store(repo, files, base=None):
    changes = [Change(path, None, content) for path, content in files.items()]
    return repo.write(base, changes, "Change", AUTHOR)


def contents(repo, sha):
    return {path: repo.blob(blob) for path, blob in repo.files(sha).items()}
