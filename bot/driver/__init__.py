"""Advances a case or a repository under its lease."""

from bot.driver.case_job import CaseJob
from bot.driver.repository_job import RepositoryJob
from bot.driver.wiring import Wiring
from bot.store.schedule import Lease


class Driver(Wiring):
    async def advance(self, lease: Lease) -> float | None:
        """Work until the actor has nothing left to do now. Returns when it is next due, if ever."""
        queues = self.store.queues(lease)
        if not lease.actor.case_id:
            return await RepositoryJob(self, queues).run(lease.due)
        case = await self.store.get(lease.actor.case_id)
        return await CaseJob(self, queues, case).run() if case else None
