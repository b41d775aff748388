"""What a scenario reads back about the guards: escalations, pushes and memory."""

from bot.domain.diagnosis import Standing
from bot.memory import Lesson, Memory
from tests.scenarios.world import visible


def escalations(repo) -> list[str]:
    """Every hand-over that notified someone: a new comment, or an issue of its own."""
    written = [*repo.bot_comments, *(i for i in repo.issues if i.user == repo.github.bot)]
    return [visible(x.body) for x in written if x.body.startswith("<!-- chronos:escalated")]


def pushed(repo) -> list[str]:
    """The commits that Chronos has pushed, oldest first."""
    return [push.after for push in repo.pushes() if push.by == repo.github.bot and push.after]


def lessons(world) -> list[Lesson]:
    async def everything(store):
        return [lesson async for lesson in Memory(store.redis).everything()]

    return world.with_store(everything)


def standings(world) -> list[Standing]:
    return sorted(lesson.standing for lesson in lessons(world))


def wipe_redis(world) -> None:
    """Under the running server, which has to notice by itself."""
    world.redis.flushall()
    world.wait_for(lambda: world.redis.keys("chronos:r*:note:cursor"))
