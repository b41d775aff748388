import re

from bot.domain.case import Guard, Outcome, Phase
from tests.scenarios.calculator import (
    DIVIDE,
    FILES,
    another_wrong_guess,
    breaks_division,
    rewrite,
    the_fix,
    wrong_guess,
)
from tests.scenarios.talk import answers_to, green_draft, heard, scan_again
from tests.scenarios.world import status_of, visible
from tests.scripted_model import Gate, abstention, edit, patch, text

ADD = "calculator/add.py"
stuck = abstention(
    "Two causes fit.",
    question="Should a quotient keep its fraction?",
    hypotheses=["The test expects too much.", "It rounds the quotient down."],
)


def test_a_reply_is_heard_wherever_people_write_one(world):
    repo = world.repo()
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    news = visible(pull.bot_comments[-1].body).splitlines()[0]
    ways = {
        "on the pull request": lambda words: pull.comment(f"@{world.github.slug} {words}"),
        "in a quote-reply": lambda words: pull.comment(f"> {news}\r\n\r\n{words}"),
        "on the draft": draft.comment,
        "in a review": lambda words: draft.review(words, state="CHANGES_REQUESTED"),
        "inline": lambda words: draft.comment_inline(DIVIDE, 2, words),
    }
    for number, (place, write) in enumerate(ways.items(), 1):
        world.model.answers(rewrite("a / b", f"a / b + {number} * 0"))
        reply = write(f"Spell it out as I say {place}.")
        assert ("Done in" if place == "inline" else "On it") in heard(world, repo, reply), place
        assert place in world.model.requests[-1].text
        assert place == "in a review" or [r.content for r in reply.reactions] == ["eyes"]

    told = world.model.requests[-1].text
    follow_up = draft.reply_inline(reply, "/chronos help")
    assert "/chronos retry" in heard(world, repo, follow_up)
    thread = [c.user for c in draft.review_comments if c.place.get("in_reply_to_id") == reply.id]
    assert thread == [world.github.bot, "maintainer", world.github.bot]
    world.model.always(abstention("It keeps to that already."))
    heard(world, repo, asked := pull.comment_inline(DIVIDE, 2, "/chronos explain"))
    pull.reply_inline(asked, "Looks fine.", by="reviewer[bot]")
    assert "`tests/`" in heard(world, repo, pull.reply_inline(asked, "Do not touch tests/."))
    assert all(place in told for place in ways)
    assert f"on {DIVIDE}:2-2" in told
    assert "5 * 0" in repo.read(draft.head, DIVIDE)
    assert (repo.drafts, world.case.outcome) == ([draft], Outcome.FIXED)


def test_bots_outsiders_and_people_talking_to_each_other_steer_nothing(world):
    repo, draft = green_draft(world)
    said, pushes = len(repo.bot_comments), len(repo.pushes())
    draft.comment("/chronos stop", by=world.github.bot)
    repo.access["helper[bot]"] = "write"
    chatter = [
        draft.comment("/chronos stop", by="helper[bot]"),
        draft.comment("/chronos stop", by="reader"),
        draft.comment("@author is plain division what we want?"),
        draft.comment("Yes, the old way lost the fraction.", by="author"),
        draft.comment("> Yes, the old way lost the fraction.\n\nThen the docs need a change."),
        draft.comment("You could say `/chronos stop`, or\n\n```\n/chronos stop\n```", by="admin"),
        draft.comment("> /chronos stop\n\nThanks!", by="author"),
    ]
    draft.review("Clean and small.", state="APPROVED")
    world.settle()

    assert not any(comment.reactions for comment in chatter)
    assert (len(repo.bot_comments), len(repo.pushes())) == (said + 1, pushes)
    assert (world.case.phase, world.case.heard) == (Phase.GREEN, ())


def test_each_command_does_what_its_answer_says_and_a_question_pushes_nothing(world):
    repo, draft = green_draft(world)
    pushes = len(repo.pushes())

    def say(words):
        return heard(world, repo, draft.comment(words))

    assert "/chronos approve CODE" in say("/Chronos HELP")
    assert "does not know that command" in say("/chronos rebase")
    assert "It rounds the quotient down." in say("/chronos explain")
    assert "No patch is waiting" in say("/chronos approve")
    assert "There is no hypothesis 7" in say("/chronos try 7")
    world.model.answers(text("Floor division drops the half."))
    assert "Floor division drops the half." in say("Why did it fail?")
    assert (len(repo.pushes()), world.case.guidance) == (pushes, ())

    assert "Stopped" in say("/chronos stop")
    assert (draft.state, list(repo.branches)) == ("closed", ["main"])
    assert "stays stopped" in say("I would rather mend this by hand.")
    assert len(repo.drafts) == 1

    world.model.answers(the_fix)
    assert "new allowance of 5 attempts" in say("/chronos retry")
    assert (repo.drafts[-1].state, world.case.outcome) == ("open", Outcome.FIXED)


def test_try_2_on_the_commit_resumes_an_escalation_within_a_new_bound(world):
    repo = world.repo(attempts=1, ci_runs=2)
    world.model.answers(stuck)
    red = repo.push("main", breaks_division)
    world.settle()
    (handover,) = repo.issues
    assert "2. It rounds the quotient down." in handover.body

    world.model.answers(wrong_guess, another_wrong_guess, the_fix)
    answer = heard(world, repo, repo.comment_on(red, "try 2"))
    assert "hypothesis 2 next" in answer
    assert "new allowance of 1 attempt." in answer
    assert "Follow this hypothesis: It rounds the quotient down." in world.model.requests[1].text
    assert world.model.unused == 2

    assert "Steered by" in status_of(repo, red)


def test_a_reply_to_an_escalation_buys_one_allowance_and_no_more(world):
    repo = world.repo(attempts=1)
    world.model.answers(wrong_guess, another_wrong_guess, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    assert "chronos:needs-human" in pull.labels

    heard(world, repo, pull.comment("It's the operator, not the operands."))
    assert (world.case.escalation.guard, world.model.unused) == (Guard.RETRY_BOUND, 1)

    heard(world, repo, pull.comment("/chronos retry"))
    assert "It's the operator, not the operands." in world.model.requests[-1].text
    assert (world.case.outcome, pull.labels) == (Outcome.FIXED, [])


def test_two_hints_during_an_attempt_are_used_in_order_and_a_limit_holds_until_lifted(world):
    repo = world.repo()
    strays = patch(
        edit(DIVIDE, "return a // b", "return a / b"), edit(ADD, "return a + b", "return b + a")
    )
    world.model.answers(thinking := Gate(wrong_guess), strays, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    assert thinking.reached.wait(60)
    hints = [
        pull.comment("/chronos it's the rounding, not the order"),
        pull.comment(f"Chronos, don't touch `{ADD}`", by="admin"),
    ]
    world.github.wait_for(lambda: all(hint.reactions for hint in hints))
    thinking.release()
    world.settle()

    (first,), (second,) = (answers_to(repo, hint) for hint in hints)
    assert "finishes first" in first
    assert f"No patch will touch `{ADD}`." in second
    told = world.model.requests[1].text
    assert told.index("it's the rounding") < told.index("don't touch")
    (draft,) = repo.drafts
    assert [run.conclusion for run in draft.runs] == ["failure", "success"]
    assert all(repo.read(run.head_sha, ADD) == FILES[ADD] for run in draft.runs)
    assert f"a maintainer ruled out changes to `{ADD}`" in visible(draft.body)

    world.model.answers(patch(edit(ADD, "return a + b", "return b + a")))
    lifting = draft.comment("OK, you can touch add.py now.")
    assert f"A patch may now touch `{ADD}`." in heard(world, repo, lifting)
    assert draft.changed_files == [ADD, DIVIDE]


def test_a_hint_that_a_green_attempt_overtook_is_not_lost(world):
    repo = world.repo()
    world.model.answers(thinking := Gate(the_fix), rewrite("a / b", "float(a) / b"))
    pull = repo.open_pull("rounding", breaks_division)
    assert thinking.reached.wait(60)
    hint = pull.comment("/chronos convert to float first")
    world.github.wait_for(lambda: hint.reactions)
    thinking.release()
    world.settle()

    assert "float(a)" in repo.read(repo.drafts[0].head, DIVIDE)
    assert sum("A fix passes CI" in comment.body for comment in pull.bot_comments) == 2


def test_a_patch_that_removes_a_guard_which_must_stay_is_asked_about_and_not_pushed(world):
    guard = "    if b == 0:\n        return None\n"
    repo = world.repo()
    drops_it = edit(DIVIDE, f"{guard}    return a // b", "    return a / b")
    again = edit(DIVIDE, f"{guard}    return a // b", "    return float(a) / b")
    world.model.answers(patch(drops_it), patch(again), patch(again))
    repo.push("main", {DIVIDE: f"def divide(a, b):\n{guard}    return a // b\n"})
    world.settle()
    (draft,) = repo.drafts
    tip = draft.head_sha

    keep = draft.comment_inline(DIVIDE, 3, "Keep this guard.", start_line=2, side="LEFT")
    assert "No patch will remove `if b == 0: return None`." in heard(world, repo, keep)
    assert "Must that code stay?" in draft.bot_comments[-1].body
    assert draft.head_sha == tip

    assert "may now remove" in heard(world, repo, draft.comment("/chronos approve"))
    assert "float(a)" in repo.read(draft.head, DIVIDE)


def test_an_approval_holds_for_one_exact_patch_and_a_plain_yes_is_shown_how(world):
    repo = world.repo(approve_every_patch=True)
    world.model.answers(wrong_guess, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    def say(words, by="maintainer"):
        return heard(world, repo, pull.comment(words, by))

    def command_in(body):
        return re.search("/chronos approve [0-9a-f]+", visible(body) or body)[0]

    first = command_in(pull.bot_comments[-1].body)
    pull.comment(first, by="reader")
    world.settle()
    assert command_in(say("@chronos yes, go ahead")) == first
    assert command_in(say("LGTM")) == first
    assert (repo.drafts, world.case.phase) == ([], Phase.HELD)

    assert "Approved" in say(first)
    (draft,) = repo.drafts
    second = command_in(pull.bot_comments[-1].body)
    assert command_in(say(first)) == command_in(say("/chronos approve")) == second != first
    assert len(draft.runs) == 1

    say(second, by="admin")
    assert second.endswith(draft.head_sha[:7])
    assert "Approved by `admin`" in visible(draft.body)
    assert world.case.outcome is Outcome.FIXED


def test_a_reply_that_arrives_by_webhook_and_by_scan_is_obeyed_once(world):
    repo, draft = green_draft(world)
    world.model.answers(rewrite("a / b", "float(a) / b"))
    world.github.webhooks.disturb(double=1)
    reply = draft.comment("Convert to float first.")
    scan_again(world, repo)
    assert len(answers_to(repo, reply)) == len(world.case.guidance) == 1

    question = draft.comment("/chronos help")  # Its id is in no marker, as nothing changes.
    heard(world, repo, question)
    world.stop()
    world.redis.flushall()
    world.start()
    scan_again(world, repo)
    assert [len(answers_to(repo, each)) for each in (reply, question)] == [1, 1]
    assert (len(world.case.guidance), len(world.model.requests)) == (1, 2)


def test_a_reply_to_a_closed_case_whose_record_is_gone_is_answered_once(world):
    repo, draft = green_draft(world)
    draft.merge("squash")
    world.settle()
    world.with_store(lambda store: store.expire_cases(0))
    assert not world.cases

    late = draft.comment("/chronos use Decimal instead")
    assert "This case is closed" in heard(world, repo, late)
    afterword = draft.comment("This went out in the last release.")

    world.model.answers(stuck)
    repo.push("main", {ADD: "def add(a, b):\n    return a - b\n"})
    world.settle()
    world.with_store(lambda store: store.expire_cases(0))
    stop = draft.comment("/chronos stop")
    assert "This case is closed" in heard(world, repo, stop)
    assert "It rounds the quotient down." in heard(world, repo, draft.comment("/chronos explain"))
    scan_again(world, repo)

    assert [len(answers_to(repo, each)) for each in (late, afterword, stop)] == [1, 0, 1]
    assert world.case.phase is Phase.ESCALATED
