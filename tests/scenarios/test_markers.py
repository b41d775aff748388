"""A marker is good only in its own repository, whoever edits it and whatever the server loses."""

import time
from dataclasses import replace

from bot.domain.case import Outcome, Phase
from bot.domain.subject import Kind
from bot.effects import case_copies
from bot.github import App
from bot.github.records import Issue
from bot.repo_access import RepoAccess
from bot.store import marker
from tests.scenarios.talk import green_draft, heard
from tests.store.samples import a_case


def test_a_marker_from_another_repository_steers_and_opens_nothing_there(world):
    _, theirs = green_draft(world)
    victim = world.case
    repo, ours = green_draft(world, name="rival/calculator")
    here = world.cases[1].subject.repo
    pasted = theirs.body
    renamed = replace(victim, subject=replace(victim.subject, repo=here))
    invented = replace(victim, id="f" * 10, subject=replace(victim.subject, name="release"))

    for body in (pasted, *(marker.marked("draft", "", case) for case in (renamed, invented))):
        ours.edit(body=body)
        heard(world, repo, ours.comment("/chronos stop"))

    assert (theirs.state, world.cases[0].outcome) == ("open", Outcome.FIXED)
    assert len(world.cases) == 2


def test_an_unsigned_marker_of_the_last_release_is_read_in_its_own_repository(world):
    repo, draft = green_draft(world)
    case = world.case
    world.stop()
    for text in (draft, *repo.bot_comments):
        if copy := marker.copy_in(text.body):
            text.body = marker.marked(copy.key, marker.text_of(text.body), copy.case)
    world.redis.flushall()
    world.start()
    heard(world, repo, draft.comment("/chronos stop"))

    assert (world.case.id, world.case.phase, draft.state) == (case.id, Phase.STOPPED, "closed")


def test_which_copies_are_believed(world):
    repo = world.repo()

    async def believed(store):
        async with App(world.settings) as app:
            here = await store.repo(repo.id)
            access = await RepoAccess.of(here, app, store, world.settings)
            case = a_case(repo=here, kind=Kind.PULL, name="1")
            signed = case_copies.marked(access, "k", "", case)
            bodies = {
                "signed": signed,
                "altered": signed.replace("chronos:k", "chronos:j"),
                "unsigned": marker.marked("k", "", case),
                "earlier key": marker.marked("k", "", case, marker.Signer("an old key", repo.id)),
            }

            async def kinds(age):
                blank = Issue(number=1, title="", state="open")
                fields = {"author": access.github.login, "created_at": time.time() - age}
                return [
                    kind
                    for kind, body in bodies.items()
                    if await case_copies.read(
                        access, blank.model_copy(update=fields | {"body": body})
                    )
                ]

            after_a_wipe = await kinds(age=-600)
            await case_copies.begin_signing(access)
            return after_a_wipe, await kinds(age=600), await kinds(age=-600)

    after_a_wipe, in_older_texts, in_newer_texts = world.with_store(believed)
    assert after_a_wipe == in_older_texts == ["signed", "unsigned", "earlier key"]
    assert in_newer_texts == ["signed"]
