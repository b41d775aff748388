"""A case in each state, built from whatever words a test wants in every outside string."""

from collections.abc import Callable
from dataclasses import replace

from bot.domain.attempt import (
    Attempt,
    Confidence,
    Hypothesis,
    Link,
    Proposal,
    Purpose,
    Regression,
    Strategy,
    Verdict,
)
from bot.domain.case import ApplyRequest, Case, Escalation, Excuse, Guard, Outcome, Phase, Spend
from bot.domain.command import Asker, CommandResult, CommandRun, Fixer
from bot.domain.diagnosis import Diagnosis, Suspect
from bot.domain.facts import Check, Draft, Facts, State, Status
from bot.domain.failure import Category, Failure, Frame
from bot.domain.patch import Finding, Severity
from bot.domain.policy import Policy
from bot.domain.steering import Instruction, Reply, Scope, Verb
from bot.domain.subject import Kind, Place, Repo, Subject

HOME = "https://github.test/acme/shop"
BASE, LAST_GREEN, WRONG, RIGHT, TEST = (digit * 40 for digit in "abcde")
RED_RUN, GREEN_RUN, TEST_RUN = (f"{HOME}/actions/runs/{n}/job/{n}" for n in (1, 2, 3))
UPSTREAM = f"{HOME}/commit/{BASE}#commitcomment-5"
PATCH = """\
diff --git a/shop/prices.py b/shop/prices.py
--- a/shop/prices.py
+++ b/shop/prices.py
@@ -11,3 +11,3 @@
 def discounted(price, percent):
-    return price - price * percent // 100
+    return price - price * percent / 100
 # end
"""


def cases(say: Callable[[str], str] = str) -> dict[str, Case]:
    """`say` is given each string that comes from a log, a model, a person or a repository."""
    red = Check(say("tests (3.12)"), State.FAILED, url=RED_RUN)
    green = replace(red, state=State.PASSED, url=GREEN_RUN)
    failure = Failure(
        "signature",
        Category.TEST,
        say("AssertionError: assert 18.99 == 17.99"),
        say("tests/test_cart.py:8: in test_total\nE   AssertionError: assert 18.99 == 17.99"),
        failing_tests=(say("tests/test_cart.py::test_total"),),
        frames=(
            Frame(say("shop/cart.py"), 30, say("total")),
            Frame("/usr/lib/python3/decimal.py", 4),
            Frame(say("tests/test_cart.py"), 8, say("test_total"), say("AssertionError")),
        ),
        step=say("Run tests"),
        command=say("pytest -q"),
        notes=(say("Fails only on 3.12."),),
    )
    suspect = Suspect(say("shop/prices.py"), 12, say("discounted"), (say("called by total"),))
    diagnosis = Diagnosis(failure, (suspect,), LAST_GREEN, ("shop/prices.py",))
    chain = (
        Link(say("The total is a whole unit too high"), say("assert 18.99 == 17.99")),
        Link(say("It sums discounted prices"), say("sum(discounted(p))"), say("shop/cart.py"), 30),
        Link(say("The discount is floored"), say("percent // 100"), say("shop/prices.py"), 12),
    )
    cause = Hypothesis(say("`discounted` floors the discount, so cents are lost"), chain, 1)
    guess = Hypothesis(say("The cart counts an item twice"))
    other = Hypothesis(say("Tax is added before the discount"))
    proposal = Proposal(
        Strategy.MODEL,
        Purpose.FIX,
        BASE,
        (cause, other),
        say(PATCH),
        say("Keep the cents of a discount\n\nFloor division dropped them."),
        RIGHT,
        paths=(say("shop/prices.py"),),
    )
    confidence = Confidence(0.64, (say("It changes code that the failure leads to."),))
    fix = Attempt(proposal, Verdict.GREEN, 3, confidence, "CI passed.", (green,), passes=1)
    miss = replace(proposal, hypotheses=(guess, cause), sha=WRONG, patch="")
    wrong = Attempt(miss, Verdict.RED, 2, lesson=say("The total did not change."), checks=(red,))
    steer = Instruction(Verb.GUIDE, say("don't touch api/"), scope=Scope(avoid=(say("api/"),)))
    repo = Repo(1, 2, "acme/shop", HOME, "main")
    start = Case(
        "c1",
        Subject(repo, Kind.BRANCH, say("main")),
        BASE,
        BASE,
        1,
        facts=Facts(Place.DEFAULT_BRANCH, Status(BASE, (red,)), has_model=True),
        policy=Policy(notify=("ann", "@acme/oncall")),
        targets=(red,),
        diagnosis=diagnosis,
    )
    working = replace(
        start,
        attempts=(wrong,),
        hypotheses=(guess, cause, other),
        draft=Draft(12, f"{HOME}/pull/12", say("main"), WRONG),
        branch_tip=WRONG,
        excused=(Excuse(say("sign-off"), Outcome.UNPATCHABLE, say("A sign-off is missing.")),),
        guidance=(Reply("c:1", say("maria"), 2, steer, url=f"{HOME}/pull/12#issuecomment-1"),),
        ci_runs=3,
        spend=Spend(18_400, 4),
    )

    def at(phase, outcome=None, *attempts, case=working, **changes):
        attempts = (*case.attempts, *attempts)
        return replace(case, phase=phase, outcome=outcome, attempts=attempts, **changes)

    def unrun(verdict, **changes):
        return Attempt(replace(proposal, **changes), verdict, 3, confidence)

    def revert(hunks, verdict):
        taken = Proposal(Strategy.REVERT, Purpose.FIX, BASE, sha=RIGHT, hunks=hunks)
        return Attempt(taken, verdict, 3, checks=(green if verdict is Verdict.GREEN else red,))

    def parked(outcome, reason, **changes):
        return at(Phase.TRIAGE, outcome, case=start, reason=say(reason), **changes)

    sleep = Finding("sleep", Severity.HOLD, say("shop/prices.py"), say("It adds a sleep."))
    new_test = replace(proposal, purpose=Purpose.REPRODUCTION, sha=TEST, test=say("test_cents"))
    proof = Attempt(new_test, Verdict.RED, 2, checks=(replace(red, url=TEST_RUN),), confirmed=True)
    issue = replace(working, subject=Subject(repo, Kind.ISSUE, "7"), attempts=(proof,))
    demands = (say("`test_total` needs exact cents"), say("`test_receipt` needs whole units"))
    detail, question = say("Mending one brings back the other."), say("Which is right?")
    search = [revert((0,), Verdict.RED), revert((0, 1), Verdict.GREEN), revert((1,), Verdict.GREEN)]
    hunks = ((say("shop/cart.py"), 30), (say("shop/prices.py"), 12), (say("README.md"), 1))
    rerun = replace(start.facts, base=Status(BASE, (green,)))
    expects = say("It changes what `test_total` expects. Before: `== 17.99`. After: `== 18`.")
    flag = Finding("changed-expectation", Severity.FLAG, say("tests/test_cart.py"), expects)
    update = replace(proposal, findings=(flag,), reason=say("The description says so."))
    update = replace(update, paths=(flag.path,))
    pull = replace(working, subject=Subject(repo, Kind.PULL, "7"), place=Place.PULL)
    gap = say("that it passes on a push, since `Run tests` reads `github.ref`.")
    wide = replace(proposal, deleted=(say("shop/cart.py: tax"),), notes=(say("It had no tools."),))
    deploys = Finding("deploys", Severity.HOLD, "", say("A push would start `Docs / preview`."))
    missing = CommandResult("c1-2", problem=say("`prettier` is not installed in the workflow."))
    command = CommandRun("c1-2", Fixer(say("npm run format")), Asker.CHECK, BASE, 2, None, missing)
    return {
        "test update": at(Phase.GREEN, Outcome.FIXED, replace(fix, proposal=update), case=pull),
        "gap": at(Phase.GREEN, Outcome.FIXED, replace(fix, proposal=wide, unproved=(gap,))),
        "kept": at(
            Phase.GREEN,
            Outcome.FIXED,
            fix,
            setback=Escalation(Guard.HESITATION, say("No changelog was found."), question),
        ),
        "not applied": at(
            Phase.GREEN,
            Outcome.FIXED,
            fix,
            case=pull,
            apply=ApplyRequest("maria", say("`feature` is a protected branch.")),
        ),
        "deploys": at(
            Phase.HELD,
            None,
            unrun(Verdict.HELD, findings=(deploys,), deployments=(say("Docs / preview"),)),
        ),
        "no fixer ran": parked(
            Outcome.DIAGNOSED,
            "No model is set.",
            commands=(command,),
            diagnosis=replace(diagnosis, workflow_offer=say("name: Chronos run\n")),
        ),
        "new": Case("c1", start.subject, BASE, BASE, 1),
        "triage": parked(None, "Re-running the failed checks once, to rule out a flake."),
        "investigating": at(Phase.INVESTIGATING, reason=say("Looking for a fix.")),
        "testing": at(Phase.TESTING, None, unrun(Verdict.PENDING), reason="Waiting for CI."),
        "probing": at(Phase.TESTING, None, unrun(Verdict.PENDING, purpose=Purpose.LOGGING)),
        "reproduced": at(Phase.INVESTIGATING, case=issue, branch_tip=TEST),
        "held": at(Phase.HELD, None, unrun(Verdict.HELD, findings=(sleep,))),
        "fixed": at(Phase.GREEN, Outcome.FIXED, replace(fix, approver=say("omar"))),
        "issue fixed": at(Phase.GREEN, Outcome.FIXED, fix, case=issue),
        "mitigated": at(
            Phase.GREEN,
            Outcome.MITIGATED,
            *search,
            regression=Regression(BASE, LAST_GREEN, hunks, note=say("Tests were left out.")),
        ),
        "escalated": at(
            Phase.ESCALATED,
            Outcome.ESCALATED,
            escalation=Escalation(Guard.CONTRADICTION, detail, question, demands),
        ),
        "suggested": at(
            Phase.TRIAGE, Outcome.SUGGESTED, unrun(Verdict.UNVERIFIED), case=start, place=Place.FORK
        ),
        "flaky": at(Phase.CLOSED, Outcome.FLAKY, case=start, facts=rerun),
        "diagnosed": parked(Outcome.DIAGNOSED, "This is work in progress."),
        "remedy": parked(
            Outcome.DIAGNOSED,
            "Only a command can mend this.",
            diagnosis=Diagnosis(replace(failure, remedy=say("uv lock"))),
        ),
        "inherited": parked(
            Outcome.INHERITED,
            "`tests` failed. The base branch fails in the same way.",
            facts=replace(start.facts, upstream_url=UPSTREAM),
            targets=(),
            diagnosis=None,
        ),
        "misconfigured": parked(Outcome.MISCONFIGURED, "Line 2: `atempts` is not a setting."),
        "stopped": at(Phase.STOPPED, Outcome.STOPPED, reason=say("`maria` stopped the case.")),
    }


CASES = cases()
