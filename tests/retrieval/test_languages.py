"""In each language, a failing test calls `checkout`, which calls the guilty `levy` elsewhere.

`levy` shares no word with the failure, so only the graph can lead to it.
"""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.languages import language_of
from bot.retrieval.outline import outline

PROJECTS = {
    "tests/test_cart.py::TestCart::test_total[3-4]": {
        "shop/__init__.py": "from shop.cart import checkout\n",
        "shop/cart.py": "from .duty import levy as due\n\ndef checkout(n):\n    return due(n)\n",
        "shop/duty.py": "def levy(n):\n    return n * 3\n",
        "other/duty.py": "def levy(n):\n    return 0\n",
        "tests/test_cart.py": "import shop\n\nclass TestCart:\n"
        "    def test_total(self):\n        assert shop.checkout(1) == 2\n",
    },
    "cart > adds the total": {
        "src/cart.js": "const { levy } = require('./duty');\n"
        "module.exports = {\n  checkout: function (n) {\n    return levy(n);\n  },\n};\n",
        "src/duty.js": "function levy(n) {\n  return n * 3;\n}\nmodule.exports = { levy };\n",
        "old/duty.js": "function levy(n) { return 0; }\n",
        "test/cart.test.js": "const cart = require('../src/cart');\ndescribe('cart', () => {\n"
        "  it('adds the total', () => {\n    expect(cart.checkout(1)).toBe(2);\n  });\n});\n",
    },
    "src/cart.spec.ts > totals": {
        "src/cart.ts": "import { levy } from './duty.js';\nexport class Cart {\n"
        "  public checkout(n: number): number {\n    return levy(n);\n  }\n}\n",
        "src/duty.ts": "export const levy = (n: number): number => n * 3;\n",
        "src/cart.spec.ts": "import { Cart } from './cart';\n"
        "test('totals', () => {\n  expect(new Cart().checkout(1)).toBe(2);\n});\n",
    },
    "TestTotal/one_item": {
        "cart/cart.go": 'package cart\nimport "example.invalid/shop/duty"\n'
        "func (c *Cart) Checkout(n int) int {\n\treturn duty.Levy(n)\n}\n",
        "duty/duty.go": "package duty\nfunc Levy(n int) int {\n\treturn n * 3\n}\n",
        "old/old.go": "package old\nfunc Levy(n int) int { return 0 }\n",
        "cart/cart_test.go": "package cart\nfunc TestTotal(t *testing.T) {\n\tc.Checkout(1)\n}\n",
    },
    "cart::tests::total": {
        "src/cart.rs": "use crate::duty::levy;\nimpl<T> Cart<T> {\n"
        "    pub fn checkout(n: u8) -> u8 {\n        levy(n)\n    }\n}\n"
        "#[cfg(test)]\nmod tests {\n    #[test]\n"
        "    fn total() {\n        assert_eq!(Cart::checkout(1), 2);\n    }\n}\n",
        "src/duty.rs": "pub fn levy(n: u8) -> u8 {\n    n * 3\n}\n",
        "src/old.rs": "pub fn levy(n: u8) -> u8 { 0 }\n",
    },
    "shop.CartTest.total": {
        "src/main/java/shop/Cart.java": "package shop;\nimport tax.Duty;\npublic class Cart {\n"
        "  public static List<Integer> checkout(int n) {\n    return Duty.levy(n);\n  }\n}\n",
        "src/main/java/tax/Duty.java": "package tax;\npublic class Duty {\n"
        "  static int levy(int n) {\n    return n * 3;\n  }\n}\n",
        "src/test/java/shop/CartTest.java": "package shop;\nclass CartTest {\n  @Test\n"
        "  void total() {\n    assertEquals(2, Cart.checkout(1));\n  }\n}\n",
    },
    "test_total": {
        "cart.c": '#include "duty.h"\nint checkout(int n) {\n  return *levy(n);\n}\n',
        "duty.h": "int *levy(int n);\n",
        "duty.c": "int *\nlevy(int n)\n{\n  return n * 3;\n}\n",
        "tests/test_cart.c": "static void test_total(void) {\n  assert(checkout(1) == 2);\n}\n",
    },
    "CartTest.Total": {
        "cart.cc": "namespace shop {\nint Cart::checkout(int n) const {\n  return levy(n);\n}\n}\n",
        "duty.hpp": "template <class T>\nT& levy(T n) {\n  return n * 3;\n}\n",
        "cart_test.cc": "TEST(CartTest, Total) {\n  EXPECT_EQ(cart->checkout(1), 2);\n}\n",
    },
    "Cart adds the total": {
        "lib/cart.rb": "require_relative 'duty'\nclass Cart\n"
        "  def checkout(n)\n    Duty.levy n\n  end\nend\n",
        "lib/duty.rb": "module Duty\n  def self.levy(n)\n    n * 3\n  end\nend\n",
        "spec/cart_spec.rb": "RSpec.describe Cart do\n  it 'adds the total' do\n"
        "    expect(subject.checkout(1)).to eq 2\n  end\nend\n",
    },
}


@pytest.mark.parametrize("test", PROJECTS)
def test_the_walk_leads_from_a_failing_test_to_code_two_calls_away(project, test):
    pieces = project.commit(PROJECTS[test]).retrieve("expected 2", tests=[test]).pieces

    assert pieces[0].trail[0].startswith("failing test")
    reached = [piece.text for piece in pieces if piece.trail[-1].startswith(("calls", "uses"))]
    assert any("n * 3" in text for text in reached)
    assert not any(re.search(r"\b0\b", text) for text in reached), "a namesake was taken for it"


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "class Base:\n    def pay(self): ...\nclass Card(Base): ...\n"),
        ("a.ts", "class Base {\n  pay() {\n  }\n}\nclass Card extends Base {}\n"),
        ("A.java", "class Base {\n  void pay() {}\n}\nclass Card extends Base {}\n"),
        ("a.cpp", "class Base {\n  void pay() {}\n};\nclass Card : public Base {};\n"),
        ("a.rb", "class Base\n  def pay; end\nend\nclass Card < Base\nend\n"),
        ("a.rs", "trait Base {\n    fn pay() {}\n}\nimpl Base for Card {}\nstruct Card;\n"),
    ],
)
def test_a_method_is_found_in_the_class_that_it_is_inherited_from(project, path, source):
    decoy = source.replace("Base", "Other").replace("Card", "Cash")
    graph = project.commit({path: source, f"z/{path}": decoy})

    assert [piece.symbol for piece in graph.related("Card.pay")] == ["Base.pay"]


def test_a_definition_includes_its_decorators_and_comment():
    source = "x = 1\n\n# Why.\n@cache\n@other(\n    1)\ndef f():\n    pass\n"

    spans = {s.name: (s.start, s.end) for s in outline(source, language_of("a.py")).symbols}

    assert spans == {"x": (1, 1), "f": (3, 8)}


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    file=st.sampled_from([file for files in PROJECTS.values() for file in files.items()]),
    cut=st.tuples(st.integers(0, 150), st.integers(0, 20)),
    junk=st.text("(){}\"'\n\r\x0c é.#", max_size=5),
)
def test_every_line_of_broken_source_still_belongs_to_a_symbol(file, cut, junk):
    path, source = file
    source = source[: cut[0]] + junk + source[sum(cut) :]
    lines = source.encode().split(b"\n")

    symbols = outline(source, language_of(path)).symbols

    assert all(1 <= symbol.start <= symbol.end <= len(lines) for symbol in symbols)
    for number, line in enumerate(lines, start=1):
        assert not line.strip() or any(s.start <= number <= s.end for s in symbols)


@pytest.mark.parametrize(
    "source",
    ["function a(){}" * 1000, "x = [\n" + "1,1,1,\n" * 40_000 + "]"],
    ids=["minified", "table"],
)
def test_machine_made_code_is_text_and_is_not_parsed(source):
    assert {symbol.kind for symbol in outline(source, language_of("a.js")).symbols} == {"text"}


def test_a_call_into_another_go_module_is_not_taken_for_a_namesake_here(project):
    files = {
        "app/cart/cart.go": 'package cart\n\nimport (\n\t"errors"\n\t"x.test/shop/duty"\n)\n\n'
        'func Total() error {\n\tduty.Levy()\n\treturn errors.New("no")\n}\n',
        "app/duty/duty.go": "package duty\n\nfunc Levy() {}\n",
        "app/mail/mail.go": "package mail\n\nfunc New() {}\n",
    }

    assert [piece.symbol for piece in project.commit(files).related("Total")] == ["Total", "Levy"]
