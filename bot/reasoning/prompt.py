"""The opening of a dialogue, fitted to a size."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from bot.domain.attempt import Attempt, Strategy
from bot.domain.case import Case
from bot.domain.context import Piece
from bot.domain.effects import Investigate
from bot.domain.steering import Reply
from bot.memory import Lesson
from bot.reasoning.material import Material
from bot.reasoning.providers.model import CHARACTERS_PER_TOKEN
from bot.reasoning.providers.turns import Prompt, Tool
from bot.reasoning.run_tool import MOST_RUNS
from bot.reasoning.templates import own_part, render
from bot.reasoning.tools import MOST_CALLS, READING_TOOLS, tools_for

ROUNDS = 6
_ROUNDS_WITH_RUNS = 10
QUESTION_ROUNDS = 3
_FIRST_REQUEST_TOKENS = 12_000
_LATER_REQUEST_TOKENS = 18_000
_ENVELOPE = 600  # the request's other fields
_CODE_SHARE = 0.5
_SCALES = (1, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01)


@dataclass(frozen=True)
class Briefing:
    case: Case
    task: Investigate
    material: Material
    lessons: Sequence[Lesson] = ()
    question: str = ""
    asked: Reply | None = None
    """The comment that holds the question."""
    runs_at_once: bool = False
    """The result of the `run` tool comes within the dialogue."""

    @property
    def rounds(self) -> int:
        if self.question:
            return QUESTION_ROUNDS
        return _ROUNDS_WITH_RUNS if self.runs_at_once else ROUNDS

    @property
    def system(self) -> str:
        return self.render("system", rounds=self.rounds, most_calls=MOST_CALLS, most_runs=MOST_RUNS)

    @property
    def tools(self) -> list[Tool]:
        return READING_TOOLS if self.question else tools_for(self.task.may_run, self.runs_at_once)

    @property
    def attempts(self) -> list[Attempt]:
        """The steps of a revert search are many, and only the latest is worth its tokens."""
        every = [a for a in self.case.attempts if not (a.returns or a.proposal.command)]
        return [a for a in every if not a.is_revert or a is every[-1]]

    @property
    def is_request(self) -> bool:
        """Nothing is red, so the task is what a maintainer asks for."""
        case, kept = self.case, self.case.kept_attempt
        return not kept.failure and bool(case.guidance) if kept else case.requested

    @property
    def room(self) -> int:
        """In characters of the JSON request."""
        later = any(a.proposal.strategy is Strategy.MODEL for a in self.case.attempts)
        later = later or bool(self.case.commands)
        return (_LATER_REQUEST_TOKENS if later else _FIRST_REQUEST_TOKENS) * CHARACTERS_PER_TOKEN

    def size(self, opening: Sequence[Prompt]) -> int:
        """In characters of the JSON request."""
        texts = [self.system, *(prompt.text for prompt in opening)]
        return len(json.dumps([texts, [asdict(tool) for tool in self.tools]])) + _ENVELOPE

    def opening(self, room: int) -> list[Prompt]:
        """Text shrinks until the code has its share of the room. Then the least suspect goes."""
        pieces, more = self.material.code, self.material.more
        share = min(sum(len(piece.text) for piece in (*pieces, *more)), room * _CODE_SHARE)
        fitting = (s for s in _SCALES if self.size(self._render(s, (), ())) + share <= room)
        scale = next(fitting, _SCALES[-1])

        def best(count: int) -> list[Prompt]:
            """Up to half of them come from what later attempts have led to."""
            late = min(len(more), max(count // 2, count - len(pieces)))
            return self._render(scale, pieces[: count - late], more[:late])

        counts = range(1, len(pieces) + len(more) + 1)
        return best(bisect_right(counts, room, key=lambda count: self.size(best(count))))

    def render(self, template: str, **values: object) -> str:
        derived = {
            "attempts": self.attempts,
            "kept": self.case.kept_attempt,
            "is_request": self.is_request,
            "own_diff": self._own_diff,
        }
        return render(template, **vars(self), **derived, **values)

    def _own_diff(self, attempt: Attempt) -> str:
        """Its diff without the files that it only carries along."""
        proposal, case = attempt.proposal, self.case
        earlier = case.proposals(proposal.builds_on)
        carried = {*case.frozen_paths, *(path for step in earlier for path in step.paths)}
        return own_part(proposal.own_patch or proposal.patch, carried - set(proposal.paths))

    def _render(self, scale: float, pieces: Sequence[Piece], more: Sequence[Piece]) -> list[Prompt]:
        shown = {piece.path for piece in pieces}
        others = [path for path in self.material.files if path not in shown][:4]
        case = self.render("case", scale=scale, pieces=pieces, other_files=others)
        progress = self.render("progress", scale=scale, pieces=more)
        return [Prompt(case), Prompt(progress)]
