from dataclasses import replace
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.paths import matches
from bot.domain.steering import ANYWHERE, Instruction, Scope, Verb
from bot.signals.replies import MAX_TEXT, asks_to_keep, is_assent, parse_reply, quoted_lines


def parse(body, implicit=False):
    return parse_reply(body, mention="acme-chronos", implicit=implicit)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/chronos retry", Instruction(Verb.RETRY)),
        ("\ufeff\r\n  /Chronos   RETRY please.\r\n", Instruction(Verb.RETRY)),
        ("/chronos retry: it's the cache", Instruction(Verb.RETRY, "it's the cache")),
        ("/chronos retry .env is stale", Instruction(Verb.RETRY, ".env is stale")),
        ("Thanks!\n/chronos retry", Instruction(Verb.RETRY)),
        ("/chronos fix\nLook at the cache.", Instruction(Verb.FIX, "Look at the cache.")),
        ("@Acme-Chronos[bot] fix", Instruction(Verb.FIX)),
        ("/chronos try 2", Instruction(Verb.TRY, number=2)),
        ("/chronos try #3, but gently", Instruction(Verb.TRY, "but gently", number=3)),
        ("/chronos try 2 with a lock", Instruction(Verb.TRY, "with a lock", number=2)),
        ("@acme-chronos let's go with the second one", Instruction(Verb.TRY, number=2)),
        ("@acme-chronos can you fix this?", Instruction(Verb.FIX)),
        ("/chronos\xa0stop", Instruction(Verb.STOP)),
        ("/chronos stop I'll take this over", Instruction(Verb.STOP)),
        ("/chronos stop spamming", Instruction(Verb.STOP)),
        ("/chronos stop trying to fix this", Instruction(Verb.STOP)),
        ("/chronos stop commenting on my PR", Instruction(Verb.STOP)),
        ("@acme-chronos stop working on this", Instruction(Verb.STOP)),
        ("@acme-chronos stop I have it", Instruction(Verb.STOP)),
        ("@acme-chronos please stop, I'll fix it myself", Instruction(Verb.STOP)),
        ("/chronos `stop`", Instruction(Verb.STOP)),
        ("/chronos approve ab12cd3 \U0001f44d", Instruction(Verb.APPROVE, code="ab12cd3")),
        ("/chronos approve ab12cd3, I read it", Instruction(Verb.APPROVE, code="ab12cd3")),
        ("/chronos apply the patch, thank you :+1:", Instruction(Verb.APPLY)),
        ("/chronos run `make fmt` please", Instruction(Verb.RUN, "make fmt")),
        ("/chronos run make \\\n  fmt\nThanks", Instruction(Verb.RUN, "make \\\n  fmt")),
        ("/chronos run ```sh\nmake fmt\n```", Instruction(Verb.RUN, "make fmt")),
        ("/chronos run `a` and `b`", Instruction(Verb.UNKNOWN, "run")),
        ("Chronos, stop!", Instruction(Verb.STOP)),
        ("/chronos approve", Instruction(Verb.APPROVE)),
        ("Read it.\n\n/chronos approve `AB12CD3`", Instruction(Verb.APPROVE, code="ab12cd3")),
        ("@acme-chronos explain", Instruction(Verb.EXPLAIN)),
        ("/Chronos apply please", Instruction(Verb.APPLY)),
        ("/chronos run make generate", Instruction(Verb.RUN, "make generate")),
        ("/chronos run `npm run fmt -- .`.\r\nThanks", Instruction(Verb.RUN, "npm run fmt -- .")),
        ("/chronos run\n```sh\nuv lock\nuv sync\n```", Instruction(Verb.RUN, "uv lock\nuv sync")),
        ("@chronos could you commit it to this PR?", Instruction(Verb.UNKNOWN, "apply")),
        ("/chronos forget", Instruction(Verb.FORGET)),
        ("/chronos", Instruction(Verb.HELP)),
        ("/chronos aprove", Instruction(Verb.UNKNOWN, "aprove")),
        ("> /chronos stop\n\n/chronos help", Instruction(Verb.HELP)),
        ("/chronos retry\n\nOn 3 May 2026, Bot <\nb@x.test> wrote:\nold", Instruction(Verb.RETRY)),
    ],
)
def test_a_command_is_read_however_it_is_typed(body, expected):
    assert parse(body) == expected


HIDING_PLACES = [
    "> {}",
    "> Reply with\n{}",
    "- a\n  > {}",
    "`{}`",
    "``a\n{}\n``",
    "```\n{}\n```",
    "````md\n```\n{}\n```\n````",
    "~~~\n{}",
    "Like so:\n\n    {}",
    "\t{}",
    "<!--\n{}\n-->",
    "a <!-- b\n\n{}",
    "<pre>\n{}\n</pre>",
    "<blockquote>\n\n{}\n</blockquote>",
    "Fine.\n\nOn Mon, 3 May 2026 at 10:00, Ann wrote:\n\n{}",
    "Fine.\n-----Original Message-----\n{}",
    "Fine.\n-- \n{}",
]


@pytest.mark.parametrize("place", HIDING_PLACES)
@pytest.mark.parametrize("command", ["/chronos approve", "@acme-chronos stop"])
def test_a_command_in_a_quote_in_code_or_in_a_mail_tail_is_none(place, command):
    assert parse(place.format(command)) is None
    heard = parse(place.format(command), implicit=True)
    assert heard is None or heard.verb is Verb.GUIDE


@pytest.mark.parametrize(
    "body",
    [
        "/chronos approve if the tests pass",
        "/chronos approve ab12",
        "/chronos approve ab12cd3, but don't touch api/",
        "/chronos approve ab12cd3 - once the release is out",
        "@acme-chronos stop the server before the test",
        "@acme-chronos stop trying to parse the header",
        "Chronos, approve",
        "@acme-chronos I do not approve",
        "@acme-chronos stop editing the tests",
        "/chronos stop editing the tests",
        "/chronos stop commenting out tests",
        "/chronos stop using `eval`",
        "/chronos forget the parser",
        "You could type /chronos approve",
        "approved",
    ],
)
def test_nothing_but_the_exact_command_approves_stops_or_forgets(body):
    heard = parse(body, implicit=True)
    assert heard is None or heard.verb in (Verb.GUIDE, Verb.UNKNOWN)


@pytest.mark.parametrize(
    "opening",
    [
        "@acme-chronos ",
        "@acme-chronos[bot], ",
        "@Chronos: ",
        "Chronos, ",
        "Hey Chronos ",
        "/chronos ",
    ],
)
def test_plain_words_to_chronos_are_guidance(opening):
    words = "it's the cache, not the parser"
    guess = Instruction(Verb.GUIDE, words, is_guess=True)
    assert parse(opening + words) == replace(guess, names_chronos=True)
    assert parse(f"> the parser\n\n{words}", implicit=True) == guess


@pytest.mark.parametrize(
    "body",
    [
        "It's the cache.",
        "Chronos is wrong here",
        "@chronos-fan hi there",
        "/chronos/x.py is it",
        "me@chronos.dev",
    ],
)
def test_words_that_are_not_addressed_to_chronos_steer_nothing(body):
    assert parse(body) is None


@pytest.mark.parametrize(
    "body",
    [
        *("@bob can you look?", "Hey @bob, is @acme-chronos right?", "cc @acme/core", "/rebase"),
        "You could reply `/chronos approve` once you have read it.",
        *("Thanks!", "LGTM 👍", "🎉", ":+1:", "+1", "Looks good to me, merging.", "", "> quoted"),
        *("Thanks, will merge after the release", "Closing, fixed in #12", "Sorry for the noise"),
        *("hmm, interesting", "I'll take a look tomorrow", "I am out of the office until May."),
        *("@acme-chronos thank you", "Thanks @acme-chronos, nice catch", "/chronos thanks"),
    ],
)
def test_courtesy_and_talk_between_people_steer_nothing_even_on_the_draft(body):
    assert parse(body, implicit=True) is None


@pytest.mark.parametrize(
    ("body", "verb"),
    [
        ("try 2", Verb.TRY),
        ("Can you try hypothesis 2?", Verb.TRY),
        ("try 2 workers instead of 4", Verb.GUIDE),
        ("try 2.5 seconds", Verb.GUIDE),
        ("try first, then ask", Verb.GUIDE),
        ("I'll look at the parser, you look at the cache", Verb.GUIDE),
        ("how sure are you", Verb.ASK),
        ("try again", Verb.RETRY),
        ("stop", Verb.STOP),
        ("please stop working on this", Verb.STOP),
        ("@acme-chronos explain: why did you change x?", Verb.ASK),
        ("@acme-chronos fix is wrong, isn't it?", Verb.ASK),
        ("/chronos apply?", Verb.ASK),
        ("Why did you change the parser?", Verb.ASK),
        ("why this file", Verb.ASK),
        ("Is this safe on Windows? I'm not sure.", Verb.ASK),
        ("Could you explain the second step?", Verb.ASK),
        ("/chronos explain why it failed", Verb.ASK),
        ("Why didn't you keep `retries = 3`?", Verb.ASK),
        ("Why do we keep `retries = 3`?", Verb.ASK),
        ("can you try a lock?", Verb.GUIDE),
        ("What about using a lock?", Verb.GUIDE),
        ("Why the parser? Don't touch `api/`.", Verb.GUIDE),
        ("When the cache is cold it returns None", Verb.GUIDE),
        ("The pattern should be `a?`", Verb.GUIDE),
        ("Thanks, but it's the cache", Verb.GUIDE),
        ("缓存有问题", Verb.GUIDE),
    ],
)
def test_plain_words_are_told_apart(body, verb):
    assert parse(body, implicit=True).verb is verb


@pytest.mark.parametrize(
    ("words", "scope"),
    [
        ("don't touch `api/`", Scope(avoid=("api/",))),
        ("Don\u2019t touch api/.", Scope(avoid=("api/",))),
        ("**don't touch `api/`**", Scope(avoid=("api/",))),
        ("leave x.py alone", Scope(avoid=("x.py",))),
        ("do not edit a.py, b/c.go or `*.lock`", Scope(avoid=("a.py", "b/c.go", "*.lock"))),
        ("do it without changing the vendor folder", Scope(avoid=("vendor/",))),
        ("stay out of src\\gen", Scope(avoid=("src/gen",))),
        ("`db/schema.sql` is off limits", Scope(avoid=("db/schema.sql",))),
        ("don't touch api/, src/x.py is the culprit", Scope(avoid=("api/",))),
        ("don't touch api/ and look at src/x.py", Scope(avoid=("api/",))),
        ("only change src/parser", Scope(only=("src/parser",))),
        ("Don't touch anything outside `lib/`", Scope(only=("lib/",))),
        ("limit your changes to a.py and b.py", Scope(only=("a.py", "b.py"))),
        ("keep the `if x is None` guard", Scope(keep=("if x is None",))),
        ("do not remove `lock.acquire()`", Scope(keep=("lock.acquire()",))),
        ("don't change `timeout = 5`", Scope(keep=("timeout = 5",))),
        ("don't touch `self.cache`", Scope(avoid=("self.cache",), keep=("self.cache",))),
        ("keep `a / b`, only edit m.py", Scope(only=("m.py",), keep=("a / b",))),
        ("only change `parse_date`", Scope()),
        ("don't only change a.py", Scope()),
        ("only change the necessary files", Scope()),
        ("only change Python files", Scope()),
        ("only update the lock file", Scope()),
        ("keep it in one file", Scope()),
        ("keep the fix in the same package", Scope()),
        ("don't touch other files", Scope()),
        ("only touch the parser module", Scope(only=("parser", "parser.*"))),
        ("don't touch a/ and don't touch b/", Scope(avoid=("a/", "b/"))),
        ("do not edit a/, and never edit b/", Scope(avoid=("a/", "b/"))),
        ("keep `x = 1` and keep `y = 2`", Scope(keep=("x = 1", "y = 2"))),
        ("avoid `eval`", Scope()),
        ("avoid `os.path`, and avoid api/", Scope(avoid=("api/",))),
        ("this can't be fixed without changing a.py", Scope()),
        ("it fails without changing a.py", Scope()),
        ("that's not it, do it without changing a.py", Scope(avoid=("a.py",))),
        ("Close. You only change a.py but b.py needs it too", Scope()),
        ("can you only change a.py", Scope(only=("a.py",))),
        ("no need to keep `x = 1`", Scope()),
        ("keep looking at `parse`", Scope()),
        ("don't change the behaviour", Scope()),
        ("`gen/**` must not be edited", Scope(avoid=("gen/**",))),
        ("I'd rather you didn't change db.py.", Scope(avoid=("db.py",))),
        ("I didn't change db.py", Scope()),
        ("do not touch:\r\n- `api/`\r\n- x.py\r\n", Scope(avoid=("api/", "x.py"))),
        ("the fix should be limited to x.ts", Scope(only=("x.ts",))),
        ("you can touch api/ now", Scope(lifted=("api/",))),
        ("Fine, feel free to edit a.py or b.py if needed.", Scope(lifted=("a.py", "b.py"))),
        ("**touching `api/` is fine now**", Scope(lifted=("api/",))),
        ("forget what I said about api/", Scope(lifted=("api/",))),
        ("we can not change [a/b.py](https://x.test/a/b.py)", Scope(avoid=("a/b.py",))),
        ("don't touch **/gen/** or x.py", Scope(avoid=("**/gen/**", "x.py"))),
        ("just change x.js, nothing else", Scope(only=("x.js",))),
        ("api/ is no longer off limits", Scope(lifted=("api/",))),
        ("you may change any file", Scope(lifted=(ANYWHERE,))),
        ("you can only change api/", Scope(only=("api/",))),
        ("you can't touch api/", Scope(avoid=("api/",))),
        ("I don't think you can touch api/", Scope()),
        ("you can touch api/ once the release is out", Scope()),
        ("if Ann agrees, you can touch api/", Scope()),
        ("you can touch api/, but not yet", Scope()),
        ("you can change anything except api/", Scope(avoid=("api/",))),
    ],
)
def test_a_stated_limit_becomes_a_scope(words, scope):
    assert parse(f"@acme-chronos {words}").scope == scope
    assert parse(f"/chronos retry {words}").scope == scope


@pytest.mark.parametrize(
    ("replies", "allowed"),
    [
        (["don't touch src/api/", "you can touch api/ now"], "a b c d"),
        (["don't touch src/api/", "you can edit src/api/a.py"], "a c d"),
        (["don't touch src/api/", "you can edit src/api/a.py", "leave src/api/ alone"], "c d"),
        (["don't touch src/api/", "you can touch api/ now, but don't touch b.py"], "a c d"),
        (["don't touch src/api/", "you can change src/"], "c d"),
        (["don't touch src/api/", "you can change a.py"], "c d"),
        (["don't touch src/api/", "only change src/"], "c"),
        (["don't touch src/", "you can change src/api/", "don't touch b.py"], "a d"),
        (["only change src/api/", "you can also change d.py"], "a b d"),
        (["only change src/, and leave c.py alone", "you can touch anything"], "a b c d"),
    ],
)
def test_a_later_reply_lifts_only_the_limit_that_it_names(replies, allowed):
    scope = reduce(Scope.then, (parse(f"/chronos {words}").scope for words in replies), Scope())
    paths = {"a": "src/api/a.py", "b": "src/api/b.py", "c": "src/c.py", "d": "d.py"}
    assert [name for name, path in paths.items() if scope.allows(path)] == allowed.split()


def test_limits_in_words_match_the_paths_that_people_mean():
    avoid = parse("/chronos don't touch the tests or the `billing` module").scope.avoid
    assert all(matches(p, avoid) for p in ("tests/a.py", "x/a_test.go", "shop/billing.py"))
    assert not matches("shop/cart.py", avoid)


@pytest.mark.parametrize(
    ("text", "keeps"),
    [
        ("keep this guard clause", True),
        ("Please don\u2019t remove this.", True),
        ("This has to stay", True),
        ("this check is intentional", True),
        ("leave this alone", True),
        ("no need to keep this", False),
        ("don't keep this", False),
        ("keep in mind that x is None", False),
        ("why do we keep this?", False),
        ("remove this", False),
    ],
)
def test_an_inline_comment_can_ask_to_keep_its_lines(text, keeps):
    assert asks_to_keep(text) is keeps


def test_quoted_lines_are_given_without_their_marks():
    body = "> **Cause:** x\r\n>\r\n> > older\r\nmine\r\n```\r\n> code\r\n```"
    assert quoted_lines(body) == ["**Cause:** x", "older"]


def test_words_typed_right_under_a_quote_are_the_writers_own():
    assert parse("> the parser\nno, the cache", implicit=True).text == "no, the cache"


def test_a_reply_by_mail_still_shows_what_it_quotes():
    assert quoted_lines("Yes.\n\nOn 3 May 2026, Bot wrote:\n> Which is right?") == [
        "Which is right?"
    ]


def test_code_in_guidance_is_kept_and_secrets_are_not():
    heard = parse("@acme-chronos use this\n```\nx = 'ghp_" + "a1" * 18 + "'\n```")
    assert heard.text == "use this\n```\nx = '[redacted]'\n```"


@pytest.mark.parametrize(
    "filler",
    ["word ", "`", "` ", "> ", "<!--", "a/", "keep the ", "ok ", "@chronos\n", ", you can edit a/"],
)
def test_a_huge_reply_is_bounded(filler):
    assert len(parse("/chronos look at " + filler * 70_000).text) <= MAX_TEXT


PIECES = ["/chronos", "@chronos", " ", "\n", "\r", "`", "```", "> ", "<!--", "-->", "try", "1", "?"]
PIECES += ["stop", "approve", "don't touch ", "keep ", "a/", "*", "[", "thanks", "\x00", "\u2028"]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_comment_is_read_alike_with_crlf_and_is_silent_once_quoted(body):
    body = body.replace("\r", "\n")
    assert parse(body, implicit=True) == parse(body.replace("\n", "\r\n"), implicit=True)
    assert parse("\n".join(f"> {line}" for line in body.split("\n")), implicit=True) is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("yes, go ahead", True),
        ("@chronos LGTM!", True),
        ("> Read the patch\n\nLooks good to me, push it. Thanks", True),
        ("\U0001f44d", True),
        ("thanks", False),
        ("ok?", False),
        ("no, don't push it", False),
        ("yes, but use a lock", False),
        ("@ann go ahead", False),
    ],
)
def test_assent_says_yes_and_nothing_more(body, expected):
    assert is_assent(body) is expected
