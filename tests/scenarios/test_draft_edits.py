"""What people write in a draft's title and text stays."""

from tests.scenarios.calculator import breaks_division, the_fix, wrong_guess
from tests.scenarios.talk import green_draft, scan_again
from tests.scenarios.world import visible
from tests.scripted_model import Gate

TITLE = "fix(calc): keep fractions [SHOP-12]"


def edited_between_attempts(world, edit):
    repo = world.repo()
    world.model.answers(wrong_guess, second := Gate(the_fix))
    repo.push("main", breaks_division)
    assert second.reached.wait(60)
    (draft,) = repo.drafts
    edit(draft)
    second.release()
    world.settle()
    return draft


def test_a_title_and_notes_stay_while_the_rest_is_kept_up_to_date_until_after_the_merge(world):
    def edit(draft):
        draft.edit(TITLE, f"Blocks the release.\n{draft.body}\n- [ ] QA".replace("\n", "\r\n"))

    draft = edited_between_attempts(world, edit)
    assert "It rounds the quotient down." in draft.body
    green = draft.body
    draft.merge()
    world.settle()

    text = visible(draft.body)
    assert draft.title == TITLE and draft.body != green
    assert text.startswith("Blocks the release.\n") and text.endswith("\n- [ ] QA")
    assert draft.body.count("<!-- chronos:") == 1


def test_a_text_that_a_person_rewrote_is_theirs_and_the_title_still_follows_the_patch(world):
    draft = edited_between_attempts(world, lambda draft: draft.edit(body="In my own words."))

    assert (draft.title, visible(draft.body)) == ("Keep the fraction", "In my own words.")


def test_edits_outlive_a_lost_redis(world):
    repo, draft = green_draft(world)
    draft.edit(TITLE, f"{draft.body}\nReviewed with Bob.")
    world.settle()
    green = visible(draft.body)
    world.redis.flushall()
    scan_again(world, repo)
    draft.comment("/chronos stop")
    world.settle()

    assert (draft.title, draft.state) == (TITLE, "closed")
    assert draft.body.endswith("\nReviewed with Bob.") and visible(draft.body) != green
