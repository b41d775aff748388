"""Shows a maintainer at once that their reply was heard."""

from bot.domain.notice import Topic
from bot.domain.steering import Reply
from bot.repo_access import RepoAccess


async def react(access: RepoAccess, reply: Reply) -> None:
    topic, _, comment_id = reply.id.partition(":")
    if topic != Topic.REVIEW:  # A review takes no reactions.
        await access.github.react(Topic(topic), int(comment_id))
