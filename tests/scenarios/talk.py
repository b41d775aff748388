"""Saying something to Chronos in a scenario, and reading what it says back."""

from bot.github import App
from bot.routing.polling import CURSOR
from bot.routing.router import Router
from tests.scenarios.calculator import breaks_division, the_fix
from tests.scenarios.world import visible


def answers_to(repo, reply) -> list[str]:
    """`reply` is a comment of any kind, or a review."""
    ending = f":{reply.id} -->"
    return [visible(c.body) for c in repo.bot_comments if c.body.split("\n")[0].endswith(ending)]


def heard(world, repo, reply) -> str:
    """Chronos's one answer to the reply, once all that follows from it has happened."""
    world.settle()
    (answer,) = answers_to(repo, reply)
    return answer


def scan_again(world, repo):
    """A scan that has no cursor, and so finds every recent label and comment."""

    async def scan(store):
        await store.set_note(repo.id, CURSOR, "")
        async with App(world.settings) as app:
            known = await app.repository(repo.installation.id, repo.full_name)
            await Router(app, store, world.settings).scan(known)

    world.with_store(scan)
    world.settle()


def green_draft(world, **settings):
    """A repository whose default branch is red, and the draft that mends it."""
    repo = world.repo(**settings)
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    return repo, draft
