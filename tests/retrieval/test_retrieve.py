import pytest

from bot.domain.failure import Frame
from bot.retrieval.index import LARGEST_FILE

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": "from shop.duty import levy\n\n\nclass Cart:\n"
    "    def checkout(self, n):\n        return levy(n)\n",
    "shop/duty.py": "def levy(n):\n    return n * 3\n",
    "shop/mail.py": "def send_receipt(address):\n    return address\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\n"
    "def test_total():\n    assert Cart().checkout(1) == 2\n",
    "docs/receipts.md": "Receipts are sent by mail. A receipt has an address.\n",
}
TEST = ["tests/test_cart.py::test_total"]


def test_each_piece_carries_the_hops_that_led_to_it(project):
    context = project.commit(SHOP).retrieve("assert 3 == 2", tests=TEST)

    [levy] = [piece for piece in context.pieces if piece.symbol == "levy"]
    assert levy.trail == ("failing test test_total", "calls Cart.checkout", "calls levy")
    assert (levy.path, levy.start, levy.end) == ("shop/duty.py", 1, 2)


def test_source_outranks_the_documents_that_share_its_words(project):
    assert project.commit(SHOP).retrieve("Receipts go to no address").files[0] == "shop/mail.py"


def test_a_name_is_followed_to_its_definition_and_on_to_what_that_calls(project):
    files = project.commit(SHOP).retrieve("`Cart.checkout` is too high").files

    assert files[:2] == ("shop/cart.py", "shop/duty.py")


def test_a_test_that_reads_like_the_issue_points_at_the_file_it_is_named_after(project):
    graph = project.commit(SHOP | {"tests/test_duty.py": "def test_customs_on_wine(): ...\n"})

    assert graph.retrieve("Customs on wine are wrong").files[0] == "shop/duty.py"


@pytest.mark.parametrize("path", ["tests/test_cart.py", "docs/receipts.md"])
def test_a_diagnostic_blames_its_file_even_outside_the_source(project, path):
    frame = Frame(path, 1, message="E501 line too long")

    context = project.commit(SHOP).retrieve("E501 line too long in cart", frames=[frame])

    assert context.files[0] == context.pieces[0].path == path


def test_a_frame_from_another_release_is_found_by_its_name(project):
    frame = Frame("shop/cart.py", 900, "checkout")

    assert project.commit(SHOP).retrieve("", frames=[frame]).pieces[0].symbol == "Cart.checkout"


def test_a_changed_file_is_shown_though_nothing_else_points_at_it(project):
    graph = project.commit(SHOP | {"rates.toml": "vat = 3\n"})

    pieces = graph.retrieve("assert 3 == 2", tests=TEST, changed=["rates.toml", "gone.py"]).pieces

    [rates] = [piece for piece in pieces if piece.path == "rates.toml"]
    assert rates.trail == ("in a file changed since the last green commit",)


def test_files_that_change_together_lead_to_each_other(project):
    project.commit(SHOP)
    for n in range(3):
        edit = {path: SHOP[path] + "\n" * (n + 1) for path in ("shop/duty.py", "shop/mail.py")}
        graph = project.commit(edit)

    pieces = graph.retrieve("", frames=[Frame("shop/duty.py", 2)]).pieces

    assert pieces[1].trail[-1] == "changed together with shop/mail.py"


def test_a_failed_attempt_widens_the_walk(project):
    chain = "".join(f"def f{n}():\n    return f{n + 1}()\n" for n in range(20))
    graph = project.commit({"a.py": chain})

    def reach(width):
        return len(graph.retrieve("", frames=[Frame("a.py", 1)], width=width).pieces)

    assert 1 < reach(0) < reach(4)


def test_one_method_of_a_huge_class_is_shown_within_the_budget(project):
    methods = [f"    def m{n}(self):\n        return {n}\n\n" for n in range(2000)]
    methods[1500] = "    def checkout(self, n):\n        return n * 3\n\n"
    graph = project.commit(SHOP | {"shop/cart.py": "class Cart:\n" + "".join(methods)})

    pieces = graph.retrieve("assert 3 == 2", tests=TEST, tokens=300).pieces

    assert "Cart.checkout" in [piece.symbol for piece in pieces]
    assert sum(len(piece.text) for piece in pieces) <= 1200


def test_a_huge_function_is_shown_around_its_frame_and_without_its_long_docstring(project):
    source = (
        'def run():\n    """Runs.\n' + "    Prose.\n" * 50 + '    """\n' + "    step()\n" * 3000
    )

    pieces = project.commit({"a.py": source}).retrieve("", frames=[Frame("a.py", 2000)]).pieces

    assert pieces[0].text.startswith("def run")
    assert pieces[1].start < 2000 < pieces[1].end
    assert sum(piece.text.count("Prose") for piece in pieces) <= 1


def test_pieces_are_the_files_own_lines_and_never_overlap(project):
    pieces = project.commit(SHOP).retrieve("cart checkout levy receipt", tests=TEST).pieces

    shown = [(p.path, line) for p in pieces for line in range(p.start, p.end + 1)]
    assert len(shown) == len(set(shown)) > 5
    for piece in pieces:
        assert piece.text.split("\n") == SHOP[piece.path].split("\n")[piece.start - 1 : piece.end]


def test_a_bom_and_crlf_change_nothing(project):
    clean = project.commit(SHOP).retrieve("Cart fails\nin checkout", tests=TEST)
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in SHOP.items()}

    assert project.commit(saved).retrieve("Cart fails\r\nin checkout", tests=TEST) == clean


def test_binary_oversize_and_deeply_nested_files_do_no_harm(project):
    odd = {
        "a.py": b"levy\0\xff",
        "b.py": "levy " * (LARGEST_FILE // 4),
        "c.js": "levy = " + "[" * 5000 + "]" * 5000,
        "d.py": b"# \xe9\n",
    }
    frames = [Frame(path, 1) for path in [*odd, "missing.py"]]

    context = project.commit(SHOP | odd).retrieve("levy \udc80", frames=frames, tests=["?"])

    assert "shop/duty.py" in context.files[:2]
    assert not {"a.py", "b.py"} & {piece.path for piece in context.pieces}


def test_text_that_matches_nothing_gives_no_pieces_and_no_confidence(project):
    context = project.commit(SHOP).retrieve("zzz")

    assert context.pieces == ()
    assert set(context.files) == set(SHOP)


def test_a_package_called_test_that_holds_no_tests_is_source(project):
    graph = project.commit(
        SHOP | {"shop/test/__init__.py": "", "shop/test/client.py": "cookie = 1"}
    )

    assert graph.retrieve("A cookie is lost").files[0] == "shop/test/client.py"


def test_related_gives_the_definition_then_callers_callees_and_tests(project):
    pieces = project.commit(SHOP | {"shop/till.py": "def ring(c):\n    c.checkout(1)\n"}).related(
        "Cart.checkout"
    )

    assert [piece.symbol for piece in pieces] == ["Cart.checkout", "ring", "levy", "test_total"]


def test_search_is_literal_and_gives_source_first(project):
    graph = project.commit(SHOP)

    assert [(p.path, p.start) for p in graph.search("checkout(")] == [
        ("shop/cart.py", 5),
        ("tests/test_cart.py", 5),
    ]
    assert [piece.text for piece in graph.search("e", limit=1)] == ["from shop.duty import levy"]
    assert graph.search(".*") == graph.search("") == graph.related("") == []


def test_enclosing_gives_the_innermost_definition(project):
    graph = project.commit(SHOP)

    assert graph.enclosing("shop/cart.py", 6).symbol == "Cart.checkout"
    assert graph.enclosing("shop/cart.py", 4).symbol == "Cart"
    assert graph.enclosing("shop/cart.py", 1) is None
    assert graph.enclosing("shop/cart.py", 99) is None
    assert graph.enclosing("../secret", 1) is None
