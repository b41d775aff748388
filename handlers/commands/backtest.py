"""`chronos backtest`."""

import argparse
import asyncio
import json
import os
import sys
import textwrap
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from bot.backtest import WIDEST_FIX, Replay, Score, backtest
from bot.domain.durations import DAY
from bot.domain.errors import Retryable
from bot.domain.settings import Settings, SettingsError, server_settings
from bot.explain.defusing import clean_line
from bot.explain.document import Code, count, joined
from bot.explain.terminal import to_line
from bot.github import App, Client, Refused
from bot.github.client import stamp
from bot.github.registration import visiting
from bot.signals.redaction import redact, register_secret
from handlers.commands import BadInput
from handlers.commands.repo_name import repo_name
from handlers.logs import register_secrets
from sandbox.repository import GitError

MOST_DAYS = 400
"""GitHub keeps no log for longer."""
SCORES = {
    Score.NAMED: "named a file that the fix changed",
    Score.MISSED: "named no file that the fix changed",
    Score.FLAKY: "flaky: passed with no change",
    Score.EXPIRED: "log expired or missing",
    Score.LEFT_ALONE: "left alone",
    Score.UNFIXED: "no green run has followed",
    Score.TOO_WIDE: f"not scored: the fix changed over {WIDEST_FIX} files",
    Score.UNREADABLE: "could not be read",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="OWNER/REPO")
    parser.add_argument("--days", type=int, default=30, help="how far back to look (30)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.epilog = (
        "Writes nothing to GitHub and calls no model. It reads as the App or, "
        "before there is one, with the token in GITHUB_TOKEN."
    )


def run(args: argparse.Namespace) -> int:
    name = repo_name(args.repo)
    if not 1 <= args.days <= MOST_DAYS:
        raise BadInput(f"--days must be from 1 to {MOST_DAYS}.")
    try:
        asyncio.run(_report(server_settings(), name, args.days, args.json))
    except SettingsError as error:
        raise BadInput(str(error)) from None
    except (Refused, Retryable, GitError) as error:
        raise BadInput(f"cannot read {name}. {redact(str(error))}") from None
    return 0


async def _report(settings: Settings, name: str, days: int, as_json: bool) -> None:
    register_secrets(settings)
    replays = []
    async with _reading(settings, name) as github:
        async for replay in backtest(github, settings, time.time() - days * DAY, _waiting):
            replays.append(replace(replay, said=redact(replay.said)))
            if not as_json:
                print(_told(replays[-1]), end="\n\n", flush=True)
    name = github.repo.full_name
    if as_json:
        runs = [_plain(replay) for replay in replays]
        print(json.dumps({"repo": name, "days": days, "runs": runs, "summary": _totals(replays)}))
    else:
        print(f"{count(len(replays), 'red run')} in {name} in the last {count(days, 'day')}.")
        print(*_summary(replays), sep="\n", end="\n" if replays else "")


@asynccontextmanager
async def _reading(settings: Settings, name: str) -> AsyncIterator[Client]:
    if settings.has_app:
        async with App(settings) as app:
            repos = {
                repo.full_name.lower(): repo
                for installation in await app.installations()
                for repo in await app.repositories(installation)
            }
            if name.lower() not in repos:
                known = to_line(joined(sorted(repos), 10)) or "nothing"
                raise BadInput(f"the App is not installed on {name}. It is installed on {known}.")
            yield await app.client(repos[name.lower()])
    elif token := os.environ.get("GITHUB_TOKEN", "").strip():
        register_secret(token)
        async with visiting(settings.github_api_url, token, name) as github:
            yield github
    else:
        raise BadInput(
            "there is no App yet. Set GITHUB_TOKEN to a token that can read the repository, "
            "or run `chronos serve` to set one up."
        )


def _waiting(why: str) -> None:
    print(redact(why), file=sys.stderr)


def _told(replay: Replay) -> str:
    run = replay.run
    title = f"{stamp(run.created_at)}  {run.name} on {run.head_branch} at {run.head_sha[:7]}"
    lines = [run.html_url, *replay.said.split("\n\n")]
    if replay.named:
        lines.append(f"Suspects: {_files(replay.named)}")
    if replay.fixed:
        lines.append(f"The fix, {replay.fix_sha[:7]}, changed: {_files(replay.fixed)}")
    lines.append(f"=> {SCORES[replay.score]}")
    body = "\n".join(clean_line(line, 1000) for line in lines if line)
    return f"{clean_line(title, 200)}\n{textwrap.indent(body, '  ')}"


def _files(paths: Sequence[str]) -> str:
    return to_line(joined([Code(path) for path in paths], 5))


def _totals(replays: Sequence[Replay]) -> dict[str, int]:
    scores = Counter(replay.score for replay in replays)
    scored = [replay for replay in replays if replay.score in (Score.NAMED, Score.MISSED)]
    return {
        "red_runs": len(replays),
        **{str(score): scores[score] for score in Score},
        "scored": len(scored),
        "named_first": sum(r.named[0] in r.fixed for r in scored if r.named),
        "named_all": sum(set(r.fixed) <= set(r.named) for r in scored),
        "fixes": len({replay.fix_sha for replay in scored}),
    }


def _summary(replays: Sequence[Replay]) -> list[str]:
    totals = _totals(replays)
    lines = [f"{totals[score]:5}  {words}" for score, words in SCORES.items() if totals[score]]
    if scored := totals["scored"]:
        lines.append(
            f"Chronos named a changed file in {totals['named']} of {count(scored, 'scored run')} "
            f"({totals['named'] / scored:.0%}): first in {totals['named_first']}, and every one "
            f"in {totals['named_all']}. Distinct fixing commits: {totals['fixes']}."
        )
    return lines


def _plain(replay: Replay) -> dict[str, object]:
    run = replay.run
    return {
        "id": run.id,
        "url": run.html_url,
        "created_at": stamp(run.created_at),
        "workflow": run.name,
        "branch": run.head_branch,
        "sha": run.head_sha,
        "checks": replay.checks,
        "score": replay.score,
        "said": replay.said,
        "named_files": replay.named,
        "fix_sha": replay.fix_sha or None,
        "fixed_files": replay.fixed,
    }
