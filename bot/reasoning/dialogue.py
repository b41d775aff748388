"""The model's attempt: a bounded dialogue that ends in one idea."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.domain.attempt import Purpose
from bot.domain.case import Case
from bot.domain.context import Piece
from bot.domain.effects import Investigate
from bot.memory import Lesson
from bot.reasoning import no_tools
from bot.reasoning.idea import Idea, Unusable
from bot.reasoning.material import gather
from bot.reasoning.prompt import Briefing
from bot.reasoning.providers.model import Meter, Model, ToolsFailed, ToolsRejected
from bot.reasoning.providers.turns import Call, Completion
from bot.reasoning.run_tool import Runner, RunTool, command_for_later
from bot.reasoning.submission import Abstention, Submission, abstained, parse_arguments, submitted
from bot.reasoning.templates import clip, render
from bot.reasoning.transcript import Transcript
from bot.reasoning.workspace import Workspace
from bot.signals.redaction import redact

PLAIN_ROUNDS = 2
_TRUNCATED = "The model's reply was cut off at its token limit."

Review = Callable[[Idea], str]
"""Why a patch would be refused, or should go back to the model first. Empty if neither."""


async def propose(
    model: Model,
    meter: Meter,
    workspace: Workspace,
    case: Case,
    task: Investigate,
    lessons: Sequence[Lesson],
    *,
    review: Review | None = None,
    run: Runner | None = None,
) -> Idea:
    """Raises ModelError or BudgetSpent. A reply that cannot be used is the idea's `problem`.

    A patch that `review` objects to is returned all the same if the model offers nothing better.
    With `task.may_run` and no `run`, the model's command ends the attempt as `Idea.command`.
    """
    material = await asyncio.to_thread(gather, workspace, case, task.purpose)
    run = run if task.may_run else None
    briefing = Briefing(case, task, material, lessons, runs_at_once=run is not None)
    transcript = Transcript(model, meter, workspace, briefing)
    run_tool = RunTool(run, workspace, case.base) if run is not None else None
    dialogue = _Dialogue(model, transcript, workspace, briefing, review, run_tool)
    if not (why_not := model.tools.why_not):
        try:
            return replace(await dialogue.with_tools(), notes=tuple(transcript.warnings))
        except ToolsFailed as error:
            why_not = str(error)
            model.tools.failed(why_not, rejected=isinstance(error, ToolsRejected))
    idea = await dialogue.without_tools()
    note = f"The model was asked without tools, so it saw only a few functions. {why_not}"
    return replace(idea, notes=(note, *transcript.warnings))


class _Dialogue:
    def __init__(
        self,
        model: Model,
        transcript: Transcript,
        workspace: Workspace,
        briefing: Briefing,
        review: Review | None,
        run_tool: RunTool | None,
    ) -> None:
        self._model = model
        self._transcript = transcript
        self._workspace = workspace
        self._briefing = briefing
        self._review = review
        self._run_tool = run_tool
        self._problem = f"The model submitted no patch in {briefing.rounds} rounds."
        self._sent_back: Idea | None = None

    async def with_tools(self) -> Idea:
        for rounds_left in reversed(range(self._briefing.rounds)):
            if not rounds_left:
                self._transcript.tell("last_round")
            reply = await self._transcript.ask()
            if reply.truncated and reply.text and not self._model.tools.is_certain:
                raise ToolsFailed("It wrote text up to its limit, and called no tool.")
            if reply.truncated:
                self._problem = _TRUNCATED
                self._transcript.tell("truncated")
            elif idea := await (self._hear_calls(reply) if reply.calls else self._hear_text(reply)):
                return idea
        return self._sent_back or Idea(problem=self._problem)

    async def without_tools(self) -> Idea:
        shown = await self._transcript.restart_without_tools()
        reproducing = self._briefing.task.purpose is Purpose.REPRODUCTION
        if not (self._briefing.material.nearby_test if reproducing else shown):
            return Idea(
                problem="The model takes no tools, and no code was found for it to rewrite."
            )
        for _ in range(PLAIN_ROUNDS):
            reply = await self._transcript.ask()
            if reply.truncated:
                self._problem = _TRUNCATED
                continue
            try:
                return await asyncio.to_thread(self._understand, reply, shown)
            except Unusable as fault:
                self._problem = _first_line(fault)
                await self._transcript.add(Completion(clip(reply.text, 2000)))
                self._transcript.tell("unusable", fault=fault)
        return self._sent_back or Idea(problem=self._problem)

    async def _hear_calls(self, reply: Completion) -> Idea | None:
        """The idea in a reply, if any. Otherwise each call gets its result, or its fault."""
        results = {}
        for call in reply.calls:
            try:
                if call.name == "run" and self._run_tool:
                    results[call] = await self._run_tool.run(call.arguments)
                elif idea := await asyncio.to_thread(self._conclusion, call):
                    return idea
            except Unusable as fault:
                self._problem = _first_line(fault)
                results[call] = render("feedback", kind="unusable", fault=fault)
        await self._transcript.add(reply, results)
        return None

    async def _hear_text(self, reply: Completion) -> Idea | None:
        try:
            return await asyncio.to_thread(self._understand, reply, ())
        except Unusable as fault:
            if not (self._model.tools.is_certain or self._sent_back):
                raise ToolsFailed("It answered in text, and called no tool.") from None
            self._problem = _first_line(fault)
            await self._transcript.add(reply)
            self._transcript.tell("no_call", fault=fault)
            return None

    def _conclusion(self, call: Call) -> Idea | None:
        case = self._briefing.case
        match call.name:
            case "submit":
                return self._submit(parse_arguments(Submission, call.arguments))
            case "abstain":
                return abstained(parse_arguments(Abstention, call.arguments), self._workspace, case)
            case "run" if self._briefing.task.may_run:
                return Idea(command=command_for_later(call.arguments, case))
        return None

    def _understand(self, reply: Completion, shown: Sequence[Piece]) -> Idea:
        for call in reply.calls:
            if idea := self._conclusion(call):
                return idea
        return self._submit(no_tools.understand(reply.text, self._workspace, self._briefing, shown))

    def _submit(self, submission: Submission) -> Idea:
        briefing, start = self._briefing, self._workspace.sha
        if submission.keep_run and self._run_tool:
            start = self._run_tool.commit_after(submission.keep_run)
        idea = submitted(submission, self._workspace, briefing.case, briefing.task.purpose, start)
        insists = self._sent_back and self._sent_back.changes == idea.changes
        if idea.changes and self._review and not insists and (objection := self._review(idea)):
            self._sent_back = idea
            raise Unusable(objection)
        return idea


def _first_line(fault: Unusable) -> str:
    return redact(str(fault)).partition("\n")[0][:400]
