"""A seed becomes a world, the things that happen in it, and the order in which they are heard."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from random import Random
from typing import TypeVar

from bot.control import decide
from bot.domain.attempt import Nature, Purpose, Strategy
from bot.domain.case import Case, Guard, Phase
from bot.domain.diagnosis import Precedent, RecentMerge, Standing
from bot.domain.effects import Apply, Investigate, Rerun, Run, RunCommand, Task
from bot.domain.events import Event, Failed, Fault
from bot.domain.facts import DraftState
from bot.domain.fingerprint import Edit, Fingerprint
from bot.domain.patch import Finding, Severity
from bot.domain.policy import Policy
from bot.domain.steering import Meaning, Scope, Verb
from bot.domain.subject import Kind, Place
from bot.store.codec import dumps, loads
from tests.control import causes, ci
from tests.control.causes import CausalWorld, Defects, Patch
from tests.control.ci import BUG, CI, GREEN, Job, Script, script
from tests.control.game import Game
from tests.control.violation import Violation, require
from tests.control.world import Idea, World

T = TypeVar("T")


def weighted(*pairs: tuple[int, T]) -> list[T]:
    return [value for weight, value in pairs for _ in range(weight)]


SUBJECTS = weighted(
    (8, (Kind.BRANCH, Place.DEFAULT_BRANCH)),
    (2, (Kind.BRANCH, Place.LOCAL)),
    (4, (Kind.PULL, Place.PULL)),
    (1, (Kind.PULL, Place.FORK)),
    (1, (Kind.PULL, Place.DEPENDENCY_BOT)),
    (1, (Kind.QUEUE, Place.QUEUE)),
    (2, (Kind.ISSUE, Place.DEFAULT_BRANCH)),
    (1, (Kind.ISSUE, Place.LOCAL)),
    (1, (Kind.FLAKE, Place.DEFAULT_BRANCH)),
)
RED = weighted(
    (12, script(test=BUG)),
    (4, script(test=ci.BUILD)),
    (3, script(lint=ci.STYLE)),
    (2, script(test=BUG, lint=ci.STYLE)),
    (2, script(test=(BUG, Job.PASSES))),
    (1, script(test=(BUG, Job.PASSES), lint=ci.STYLE)),
    (1, script(test=(BUG, Job.IS_CANCELLED))),
    (1, script(test=(BUG, Job.HANGS))),
    (1, script(test=(BUG, ci.OTHER_BUG))),
    (1, script(test=ci.OTHER_BUG)),
    (1, script(test=ci.OUTAGE)),
    (1, script(test=ci.LOCK_FILE)),
    (1, script(test=ci.WORDLESS)),
    (1, script(dco=ci.SIGN_OFF)),
    (1, script(test=BUG, docs=ci.BUILD)),
    (1, script(nightly=BUG)),
    (1, script(test=BUG, nightly=ci.BUILD)),
)
UNJUDGED = [script(test=job) for job in Job] + [
    dict.fromkeys(GREEN, (Job.NEVER_STARTS,)),
    script(lint=Job.NEEDS_APPROVAL),
    script(test=(Job.NEEDS_APPROVAL, Job.PASSES)),
    script(test=(Job.IS_CANCELLED, BUG)),
    script(lint=Job.HANGS),
    script(test=ci.OUTAGE),
    script(test=(ci.OUTAGE, Job.PASSES)),
    script(test=(Job.PASSES, BUG)),
]
PATCHED = UNJUDGED + weighted(
    (12, GREEN),
    (14, script(test=BUG)),
    (4, script(test=ci.OTHER_BUG)),
    (3, script(lint=ci.STYLE)),
    (2, script(test=ci.LESS_OF_IT)),
    (2, script(test=ci.LEAST_OF_IT)),
    (1, script(test=ci.LATER_STEP)),
    (1, script(test=ci.AS_PREDICTED)),
    (1, script(test=ci.BUILD)),
    (1, script(lint=ci.WORDLESS)),
    (1, script(dco=ci.SIGN_OFF)),
    (1, script(docs=ci.BUILD)),
)
PROBED = {
    Purpose.LOGGING: [script(test=ci.AS_PREDICTED), script(test=BUG), GREEN],
    Purpose.REPRODUCTION: [
        *[script(test=ci.REPRODUCED)] * 5,
        *(script(test=does) for does in (Job.PASSES, BUG, ci.BUILD, ci.MISTAKEN_TEST)),
        script(test=replace(ci.REPRODUCED, excerpt="something else")),
    ],
}
MERGED = Precedent(Fingerprint("merged", (Edit((1,), (2,)),)), Standing.TRUSTED, "a timeout", 3)
CHECKS_LESS = Finding("test-weakened", Severity.HOLD, "tests/t.py", "It checks less.", True)
UPDATES_A_TEST = Finding("changed-expectation", Severity.FLAG, "tests/t.py", "It expects 2.")
A, B, C = causes.A, causes.B, causes.C
DEFECTS = [{A}, {A}, {A, B}, {A, B}, {causes.STYLE}, {A, causes.STYLE}, {causes.FLAKE}, set()]
DEFECTS += [{A, causes.FLAKE}]
COMMAND_RESULTS = [
    *[{"changed": True}] * 6,
    {},
    {"problem": "The tool is missing."},
    {"finished": False},
    {"started": False, "finished": False},
]
QUIRKS = [
    *[{}] * 16,
    *({"nature": nature} for nature in Nature),
    {"nature": Nature.RACE, "rivals": 2},
    {"quoted": False, "paths": ("src/far.py",)},
    {"paths": ("src/app.py", "src/far.py", "src/wide.py")},
    {"lines": 90},
    {"findings": (Finding("dependency-change", Severity.HOLD, "uv.lock", "It pins a version."),)},
    {"layout": 1},
    {"patch": ""},
    *[{"patch": "-guard()\n"}] * 3,
    {"edits": (Edit((2,), (1,)),)},
    {"findings": (Finding("skip", Severity.REFUSE, "tests/test_app.py", "It skips a test."),)},
    *[{"findings": (Finding("sleep", Severity.HOLD, "src/app.py", "It sleeps."),)}] * 2,
    *({"findings": (CHECKS_LESS,), "reason": reason} for reason in ("", "The branch is dead.")),
    *({"findings": (UPDATES_A_TEST,), "reason": reason} for reason in ("", "It is on purpose.")),
    {"findings": (Finding("frozen-test", Severity.REFUSE, "src/app.py", "It changes the test."),)},
    {"deployments": ("preview",)},
    {"command": "cat data"},
]
ABSTENTIONS = [Idea("", abstention="No idea."), Idea("", abstention="Two ways.", question="Which?")]
SCOPES = [
    Scope(),
    Scope(),
    Scope(avoid=("src/app.py",)),
    Scope(only=("src/app.py",)),
    Scope(keep=("guard()",)),
]
VERBS = [*Verb, Verb.RETRY, Verb.FIX, Verb.GUIDE, Verb.GUIDE, Verb.GUIDE, Verb.APPLY]
MEANINGS = [*Meaning, Meaning.REQUEST, Meaning.REQUEST, Meaning.REMARK]
MOST_STEPS_DISTURBED = 60


def simulate(seed: int) -> Game:
    """Raises Violation if the controller breaks a rule."""
    chance = Chance(seed)
    with _cpu_limit(seconds=5):
        return chance.play()


def replay(game: Game) -> None:
    """With the case and each event stored and loaded in between, the decisions are the same."""
    case = game.opening
    for event, expected, expected_effects in game.log:
        case, effects = decide(loads(Case, dumps(case)), loads(Event, dumps(event)))
        require((case, effects) == (expected, expected_effects), "a replay decides the same")


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    """Turns an endless loop into a failure that names its seed."""

    def give_up(*_: object) -> None:
        raise Violation("decide returns")

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


class Chance:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._pick = self._random.choice
        self._ideas: dict[str, Script] = {}
        self._late: list[Event] = []
        self._trouble = self._pick((0, 0.02, 0.05, 0.15))
        self._world = self._make_world()
        self._game = Game(self._world)
        if isinstance(self._world, CausalWorld) and self._world.kind is Kind.PULL:
            self._world.push_upstream(GREEN)
        elif self._world.kind is Kind.PULL:
            self._world.push_upstream(self._pick((GREEN, GREEN, GREEN, self._world.base)))

    def _maybe(self, probability: float) -> bool:
        return self._random.random() < probability

    def play(self) -> Game:
        game = self._game
        game.wake()
        for _ in range(self._random.randrange(MOST_STEPS_DISTURBED)):
            if game.rests and not self._at_rest():
                break
            if self._maybe(self._trouble):
                self._disturb()
            self._step()
        game.finish()
        for event in self._late:
            game.send(event)
        return game

    def _make_world(self) -> World:
        pick, maybe = self._pick, self._maybe
        kind, place = pick(SUBJECTS)
        remote = place is not Place.LOCAL
        hunks = pick((0, 1, 2, 3, 6))
        self._culprits = set(self._random.sample(range(hunks), min(hunks, pick((1, 1, 2)))))
        is_causal = kind in (Kind.BRANCH, Kind.PULL) and remote and maybe(0.55)
        world = partial(CausalWorld, **self._causes(kind)) if is_causal else World
        return world(
            kind,
            place,
            self._policy(remote),
            pick(RED if kind not in (Kind.ISSUE, Kind.FLAKE) else (GREEN, script(docs=ci.BUILD))),
            CI(
                lag=remote * pick((0, 0, 20)),
                seconds=remote * pick((0, 30, 30, 70, 150)),
                rerunnable=maybe(0.8),
                hides_waiting_jobs=maybe(0.2),
                tests_merge=kind is Kind.PULL,
                has_fixers=maybe(0.5),
                busy_until=CI.now + remote * pick((0, 0, 0, 0, 150, 1000)),
            ),
            self._think,
            has_model=maybe(0.85),
            known=self._known(),
            hunks=hunks,
            reverted=self._reverted,
            config_error="`attempts` is not a number." if maybe(0.02) else "",
            work_in_progress=kind is Kind.PULL and maybe(0.1),
            unpushable="GitHub refuses it" if remote and maybe(0.03) else "",
            requires_signatures=remote and maybe(0.1),
            can_run=maybe(0.6),
            command_gives=lambda: pick(COMMAND_RESULTS[: None if remote else -2]),
            branch_deployments=pick(((), (), (), ("preview",))),
            undone_by=pick(("", "", "", "d" * 40)),
        )

    def _causes(self, kind: Kind) -> dict[str, object]:
        clash = {causes.CLASH} if kind is Kind.PULL and self._maybe(0.3) else set()
        return {
            "defects": frozenset(self._pick(DEFECTS) | clash),
            "write": self._write,
            "extras": self._pick(causes.EXTRAS),
            "has_gate": self._maybe(0.3),
            "has_second_job": self._maybe(0.3),
            "cancels_first_run": self._maybe(0.15),
            "conflicts_with_base": self._maybe(0.1),
        }

    def _write(self, seen: Defects) -> Patch | None:
        one = frozenset(sorted(seen)[:1])
        right = [Patch(seen), Patch(seen), Patch(one), Patch(one)]
        sloppy = [Patch(seen, frozenset({causes.STYLE})), Patch(one, frozenset({C}))]
        return self._pick([*right, *sloppy, Patch(), Patch(hides=True), None])

    def _policy(self, remote: bool) -> Policy:
        pick, maybe = self._pick, self._maybe
        return Policy(
            mode="comment" if remote and maybe(0.05) else "fix",
            approve_every_patch=remote and maybe(0.05),
            apply_fixers=maybe(0.3),
            model_may_run=maybe(0.3),
            test_updates=pick(("push", "push", "ask")),
            allow_deployments=pick(((), ("preview",))),
            ignore_checks=pick(((), ("docs",))),
            attempts=pick((1, 2, 3, 5)),
            extra_attempts=pick((0, 1, 3)),
            ci_runs=pick((1, 2, 3, 5, 8, 12)),
            tokens=pick((2000, 50_000, 50_000, 50_000)),
            model_calls=pick((0, 2, 20, 20, 20, 20, 20, 20)),
            case_minutes=pick((2, 90, 360, 360)),
            max_files=pick((2, 4)),
            max_lines=pick((50, 100)),
            min_confidence=pick((0, 0.3, 0.3, 0.6)),
            quiet_minutes=pick((0, 1)),
            base_wait_minutes=pick((0, 2)),
            ci_start_minutes=1,
            ci_minutes=3,
            transient_minutes=1,
            idle_days=pick((1, 30)),
            flaky_passes=pick((2, 3)),
        )

    def _known(self) -> dict[str, object]:
        merged = replace(MERGED, merged_at=CI.now - self._pick((3600, 3600, 30 * 86_400)))
        bad = Precedent(Fingerprint("fix 0"), self._pick((Standing.FAILED, Standing.REJECTED)), "")
        touched = self._pick(("src/app.py", "src/far.py"))
        rarely = {
            "flake_rate": (0.1, 0.3),
            "precedents": (0.4, (merged, bad)),
            "recent_merges": (0.06, (RecentMerge(merged, (touched,), self._maybe(0.3)),)),
            "passed_before": (0.05, True),
            "long_red": (0.1, (self._pick(("test", "docs", "docs")),)),
            "changed": (0.5, ("src/app.py",)),
            "red_alone": (0.3, True),
            "ahead": (0.5, (5, 6)),
        }
        return {name: value for name, (often, value) in rarely.items() if self._maybe(often)}

    def _think(self, task: Investigate) -> Idea | None:
        if task.strategy is not Strategy.MODEL and self._maybe(
            0.2 if task.strategy is Strategy.LOG else 0.8
        ):
            return None
        if task.strategy is Strategy.MODEL and self._maybe(0.06):
            return self._pick(ABSTENTIONS)
        name = f"{task.purpose} {self._random.randrange(7)}"
        scripts = UNJUDGED if self._maybe(0.03) else PROBED.get(task.purpose, PATCHED)
        quirks = {"edits": (Edit((self._pick((8, 9)),), ()),), **self._pick(QUIRKS)}
        return Idea(name, self._ideas.setdefault(name, self._pick(scripts)), **quirks)

    def _reverted(self, hunks: tuple[int, ...]) -> Idea:
        checks = GREEN if self._culprits.issubset(hunks) else script(test=BUG)
        if self._maybe(0.1):
            return Idea(f"revert {hunks}", self._pick(PATCHED), **self._pick(QUIRKS))
        return Idea(f"revert {hunks}", checks)

    def _step(self) -> None:
        game = self._game
        if game.unread and self._maybe(0.7):
            game.interpret(self._pick(MEANINGS))
        if not (task := game.take_task()):
            if game.case.phase is not Phase.CLOSED and not game.rests:
                game.sleep()
            return
        self._world.ci.now += 1
        result = self._fault(task) if self._maybe(self._trouble / 2) else game.perform(task)
        if self._maybe(self._trouble / 5):  # It broke after its work was done.
            result = Failed(result.at, task.turn, Fault.OTHER, "It broke.")
        if self._maybe(self._trouble):
            self._disturb()
        if self._maybe(self._trouble):
            self._late.append(result)
            if self._maybe(0.5):
                return  # It is late, or never comes while it matters.
        game.send(result)

    def _fault(self, task: Task) -> Failed:
        faults = [Fault.OTHER]
        if isinstance(task, Investigate):
            faults += [Fault.CROWDED] * 2
            faults += [Fault.MODEL, Fault.BUDGET] * (task.strategy is Strategy.MODEL)
        elif isinstance(task, Rerun):
            faults += [Fault.RERUN_REFUSED] * 3 + [Fault.STALE]
        elif isinstance(task, RunCommand):
            faults += [Fault.COMMAND, Fault.CROWDED]
        elif isinstance(task, Apply):
            faults += [Fault.APPLY_REFUSED]
        elif isinstance(task, Run) and self._game.case.place is not Place.LOCAL:
            faults += [Fault.STALE] * 2 + [Fault.UNPUSHABLE]
        return Failed(self._world.ci.now, task.turn, self._pick(faults), "It broke.")

    def _at_rest(self) -> bool:
        """People mostly answer what they are asked. False if nobody comes back."""
        game = self._game
        if game.case.phase is Phase.CLOSED or self._maybe(0.25):
            return False
        self._world.ci.now += self._pick((5, 7200))
        if game.case.phase is Phase.HELD and self._maybe(0.7):
            game.say(Verb.APPROVE, code=self._pick(("", game.case.last.proposal.code, "0000000")))
        elif game.case.phase is Phase.GREEN and self._maybe(0.55):
            self._pick((self._follow_up, self._follow_up, self._break_again))()
        elif game.case.phase in (Phase.HELD, Phase.ESCALATED) and self._maybe(0.2):
            self._break_again()
        elif game.case.phase is Phase.GREEN and self._maybe(0.5):
            self._world.change_draft(state=DraftState.MERGED)
            game.wake()
        elif game.case.escalation and self._maybe(0.4):
            self._answer(game.case.escalation.guard)
        else:
            self._disturb()
        return True

    def _follow_up(self) -> None:
        game = self._game
        if game.case.apply and game.case.apply.awaits_approval:
            game.say(Verb.APPROVE, code=game.case.last.proposal.code)
        elif game.case.subject.kind is Kind.PULL and self._maybe(0.4):
            game.say(Verb.APPLY)
            game.wake()
        else:
            game.write(self._pick(MEANINGS))

    def _break_again(self) -> None:
        if self._world.place not in (Place.LOCAL, Place.QUEUE):
            self._push(self._pick(RED))
            self._world.ci.now += self._pick((0, 100))
            self._game.wake()

    def _push(self, checks: Script) -> None:
        world = self._world
        if isinstance(world, CausalWorld):
            steady = world.defects - {causes.FLAKE}
            more = [steady | {defect} for defect in (B, C, causes.STYLE, causes.FLAKE)]
            world.defects = self._pick([*more, steady, steady, steady - {A}, frozenset()])
        (world.force_push if self._maybe(0.2) else world.push)(checks)

    def _answer(self, guard: Guard) -> None:
        if guard is Guard.UNVERIFIED and self._world.pushed:
            self._world.ci.start(self._world.pushed[-1].sha, [self._pick(("test", "test", "lint"))])
            self._world.ci.now += 100
            self._game.wake()
        elif guard is Guard.STEERING:
            self._game.say(Verb.APPROVE)
        else:
            self._game.say(Verb.GUIDE, "Look at the rounding.", scope=self._pick(SCOPES))

    def _disturb(self) -> None:
        self._pick((self._reply, self._reply, self._change, self._change, self._repeat))()

    def _reply(self) -> None:
        verb = self._pick(VERBS)
        if verb is Verb.GUIDE and self._maybe(0.5):
            reply = self._game.reply(verb, "Some words.", is_guess=True)
        elif verb is Verb.RUN:
            reply = self._game.reply(verb, "make generate")
        elif verb is Verb.GUIDE:
            reply = self._game.reply(verb, "Look at the rounding.", scope=self._pick(SCOPES))
        else:
            reply = self._game.reply(verb, number=self._pick((1, 1, 4)))
        self._late.append(reply)
        self._game.send(reply)

    def _repeat(self) -> None:
        """An old event comes again, or at last."""
        self._game.send(self._pick(self._late or [event for event, *_ in self._game.log]))

    def _change(self) -> None:
        world, pick = self._world, self._pick
        if world.place in (Place.LOCAL, Place.QUEUE):
            return
        pick(
            (self._change_subject, self._change_draft) if world.draft else (self._change_subject,)
        )()
        if self._maybe(0.8):  # Else the webhook is lost.
            self._game.wake()

    def _change_subject(self) -> None:
        world, pick = self._world, self._pick
        match self._random.randrange(10):
            case 0:
                world.subject_open = False
            case 1:
                world.ci.start(self._game.case.base)
            case 2:
                world.config_error = pick(("", "`attempts` is not a number."))
                world.work_in_progress = False
            case 5:
                world.policy = world.policy.model_copy(update={"mode": pick(("fix", "comment"))})
            case 3 | 4 if world.upstream and not isinstance(world, CausalWorld):
                world.push_upstream(pick((GREEN, GREEN, world.base)))
            case _:
                self._push(pick((GREEN, world.base, world.base, pick(RED), pick(UNJUDGED))))

    def _change_draft(self) -> None:
        world, pick = self._world, self._pick
        match self._random.randrange(9):
            case 0 | 1:
                world.change_draft(state=DraftState.CLOSED)
            case 2:
                world.change_draft(conflicts=True)
            case 3:
                world.write_to_branch(pick(world.pushed).sha)
            case 4:
                world.write_to_branch("f" * 40)
                world.change_draft(state=pick((DraftState.OPEN, DraftState.MERGED)))
            case 5:
                world.write_to_branch("e" * 40)
                world.change_draft(tree=f"tree-{self._game.case.base}")
            case 6:
                world.change_draft(state=DraftState.MERGED)
            case _:
                world.ci.start(world.pushed[-1].sha, [pick(("test", "lint"))])
