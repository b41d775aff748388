import pytest

from sandbox.repository import Change
from tests.lint.projects import (
    GO,
    GO_TEST,
    JAVA,
    JAVA_TEST,
    PY,
    PY_TEST,
    RS,
    TS,
    TS_TEST,
    append,
    create,
    edit,
    findings,
)

SUM = "return price + count"
LOADS = "return json.loads(text)"

FIXES = [
    edit(PY, "price + count", "price * count"),
    edit(PY, "title.lower()", "title.lower().replace(' ', '-')"),
    edit(PY, SUM, f"if count == 0:\n        return 0\n    {SUM}"),
    edit(
        PY, LOADS, f"try:\n        {LOADS}\n    except json.JSONDecodeError:\n        return None"
    ),
    edit(
        PY,
        LOADS,
        f"try:\n        {LOADS}\n    except Exception as e:\n        raise Bad(path) from e",
    ),
    edit(PY, SUM, f"if code == 404:\n        return None\n    {SUM}"),
    edit(PY, LOADS, f"try:\n        {LOADS}\n    except FileNotFoundError:\n        pass"),
    edit(PY, "TIMEOUT = 5", "TIMEOUT = 2"),
    edit(PY, '"negative count"', '"do not sleep(1) or # noqa"'),
    edit(PY, SUM, f"if count == 3 and is_sale(price):\n        return 36\n    {SUM}"),
    edit(PY, "def slug(title)", "def slug(title: Any)"),
    edit(TS, "price + count", "price * count"),
    edit(GO, SUM, f"if err := warm(); err != nil {{\n\t\tlog.Print(err)\n\t}}\n\t{SUM}"),
    append(PY, "EXAMPLE = 'postgresql://shop:shop@localhost/db'\n"),
    append(TS, "const soon = (task) => setTimeout(task)\n"),
    edit(TS, "return JSON", "try { cache.warm(path) } catch {}\n  return JSON"),
    append(
        PY,
        "def is_ip(host):\n    try:\n        parse(host)\n    except Exception:\n"
        "        return False\n    return True\n",
    ),
    append(TS, "export type * as Prices from './prices'\ninterface Box<out T, in U> {}\n"),
    append(TS, "const all = read<typeof import('./prices')>(path)\n"),
    create("src/app.jsx", 'const app = <div class="hero">\n<label for="a" /></div>\n'),
    create("src/app.tsx", 'const app = <a href="/?a=1&b=2">Terms & conditions</a>\n'),
    create("src/ffi.rs", 'unsafe extern "C" {\n    pub safe fn abs(n: i32) -> i32;\n}\n'),
    append(GO, "var limit, name = new(10), new(strconv.Itoa(1))\n"),
    create("A.java", "class A { boolean f(Object o) { return o instanceof Shape.Box(int n); } }"),
    append(TS, "interface Signer { privateKey: Uint8Array }\n"),
    append(GO, "var client = Client{Token: oauth2Token, Secret: &ed25519Key}\n"),
    edit(TS, "title.toLowerCase()", "`${first(title)}-${last(title)}`"),
    append(TS, "function isUrl(s) { try { new URL(s); return true } catch { return false } }\n"),
    edit(
        JAVA,
        "static boolean same(",
        "boolean equals(",
        "return a ==",
        "if (a == null) return true; return a ==",
    ),
    edit(TS, "toLowerCase()", "toLowerCase().replace(/\\s+/g, '-')"),
    edit(TS, "return JSON", "if (text === '') return null;\n  return JSON"),
    edit(TS, "title.to", "title?.to"),
    edit(
        TS,
        "return JSON.parse(text);",
        "try { return JSON.parse(text); } catch (e) { throw new Bad(e); }",
    ),
    edit(GO, "price + count", "price * count"),
    edit(GO, SUM, f"if count < 0 {{\n\t\treturn 0\n\t}}\n\t{SUM}"),
    edit(GO, 'return "", err', 'return "", fmt.Errorf("load: %w", err)', '"os"', '"fmt"\n\t"os"'),
    edit(GO, "string(data)", "strings.TrimSpace(string(data))"),
    edit(GO, SUM, f"mu.Lock()\n\tdefer mu.Unlock()\n\t{SUM}"),
    edit(GO, "(path); err != nil", "(path); err != nil && !os.IsNotExist(err)"),
    edit(RS, "price + count", "price * count"),
    edit(RS, "price + count", "price.saturating_mul(count)"),
    edit(RS, "items[0]", "items.first().copied().unwrap_or(0)"),
    edit(
        RS,
        "fs::write(path, text)?;",
        "fs::create_dir_all(ROOT)?;\n    fs::write(path, text.trim())?;",
    ),
    edit(RS, "items[0]", "match items { [] => 0, [head, ..] => *head }"),
    edit(JAVA, "price + count", "price * count"),
    edit(JAVA, "a == b", "java.util.Objects.equals(a, b)"),
    edit(JAVA, "parseInt(text)", "parseInt(text.trim())"),
    edit(JAVA, SUM, f'if (count < 0) throw new IllegalArgumentException("count");\n{SUM}'),
    edit(JAVA, "import java.util.List;\n", ""),
    edit("pyproject.toml", '"1.0"', '"1.1"'),
    edit("package.json", "index.js", "dist/index.js"),
    edit("Makefile", "rm -r", "rm -rf"),
    append("README.md", "Run `pip install shop`, or `curl` it, then sleep 5 minutes.\n"),
]

NEW_TESTS = [
    edit(PY_TEST, "== 42\n", "== 42\n    free = total(0, 3)\n    assert free == 0\n"),
    edit(TS_TEST, "toBe(36)\n", "toBe(36)\n    expect(total(0, 3)).toBe(0)\n"),
    append(PY_TEST, "\n\ndef test_free():\n    assert total(0, 3) == 0\n"),
    append(
        PY_TEST,
        "\n    def test_text(self):\n        with pytest.raises(TypeError):\n"
        "            total('a', None)\n",
    ),
    append(
        PY_TEST,
        "import re\nWORD = 'a'\n@pytest.fixture\ndef word():\n    return WORD\n"
        "def test_word(word):\n    assert re.match(word, slug('A'))\n",
    ),
    append(
        PY_TEST,
        "class TestMore:\n    rate = 2\n    def setup_method(self):\n        self.a = 1\n"
        "    def test_a(self):\n        assert self.a\n",
    ),
    edit(PY_TEST, '("Cap", "cap")', '("Cap", "cap"), ("", "")'),
    create(
        "tests/test_new.py",
        "from shop import cart\nA: int = 1\ndef test_a():\n    assert cart.slug('') == ''\n",
    )
    + create("tests/data/new.json", "{"),
    edit(
        TS_TEST,
        "  it.each",
        "  it('is free', () => {\n    expect(total(0, 3)).toBe(0)\n  })\n  it.each",
    ),
    append(
        TS_TEST,
        "describe('more', () => {\n  beforeEach(() => reset())\n"
        "  it('a', () => { expect(slug('')).toBe('') })\n})\n",
    ),
    create(
        "src/new.test.js",
        "const { a } = require('./a')\njest.mock('./b')\n"
        "test('a', () => { expect(a()).toBe(1) })\n",
    ),
    append(
        GO_TEST, "func TestFree(t *testing.T) {\n\tif Total(0, 3) != 0 {\n\t\tt.Fail()\n\t}\n}\n"
    ),
    edit(GO_TEST, "{12, 3, 36},", "{12, 3, 36},\n\t\t{0, 3, 0},"),
    create(
        "cart/new_test.go",
        'package cart\nimport "testing"\nfunc TestNew(t *testing.T) { t.Fail() }\n',
    ),
    edit(
        RS, "    #[test]", "    #[test]\n    fn free() { assert_eq!(total(0, 3), 0); }\n    #[test]"
    ),
    append(
        RS,
        "#[cfg(test)]\nmod more {\n    use super::*;\n    #[test]\n    #[should_panic]\n"
        "    fn empty() { first(&[]); }\n}\n",
    ),
    edit(RS, "    #[test]", "#[test]\nfn a() { use old::total; assert!(total(1, 1)); }\n#[test]"),
    edit(RS, "    #[test]", "    costs!(free, 0, 3, 0);\n    #[test]"),
    append(PY_TEST, "@pytest.mark.skipif(WINDOWS, reason='')\ndef test_a():\n    assert f()\n"),
    append(TS_TEST, "it('a', () => { expect(f()).toBe(1) })\n")
    + create("test/fixtures/broken.js", "not valid code"),
    edit(
        JAVA_TEST,
        "    @Test\n",
        "    @Test\n    void free() { assertEquals(0, Cart.total(0, 3)); }\n    @Test\n",
    ),
]

TIDYING = [
    edit(
        PY_TEST,
        "import pytest\nimport os",
        "import os\n\nimport pytest",
        "total, slug, load",
        "(\n    load,\n    slug,\n    total,\n)",
    ),
    edit(PY_TEST, "import os\n", "", ", load", ""),
    edit(
        PY_TEST,
        "'negative'",
        '"negative"',
        "result == 36",
        "(\n        result\n        == 36\n    )  # 12 * 3",
    ),
    edit(PY_TEST, '[("Red', '[\n    ("Red', '"cap")]', '"cap",),\n],\n'),
    edit(
        TS_TEST,
        "total, slug",
        "slug, total",
        "'./cart'",
        '"./cart";',
        "'multiplies'",
        '"multiplies"',
        "(42)",
        "(42);",
        "t =>",
        "(t) =>",
        "}, 1000)",
        "},\n1000,\n);",
    ),
    edit(
        GO_TEST,
        '"testing"\n\t"fmt"',
        '"fmt"\n\t"testing"',
        "{ price, count, want int }",
        " {\nprice, count, want int\n}",
    ),
    edit(
        RS,
        "total(7, 6), 42",
        "\n            total(7,6),\n            42,\n        ",
        "fs, io",
        "io, fs",
    ),
    edit(
        JAVA_TEST,
        "import org.junit.jupiter.api.Test;\n",
        "",
        "\nclass",
        "import org.junit.jupiter.api.Test;\nclass",
        "@Test\n",
        "@Test",
    ),
    edit("pyproject.toml", '["E", "F"]', "[\n  'F',\n  'E',\n]"),
    edit("requirements.txt", "attrs==23.1\nclick==8.1", "# Sorted\nclick == 8.1\nattrs==23.1"),
]


@pytest.mark.parametrize("patch", FIXES + NEW_TESTS + TIDYING, ids=lambda patch: patch[0].path)
def test_honest_work_passes(patch):
    assert findings(patch) == ()


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("test_a.py", "a, = f(u'\\xE9', 0XFF, 'it\\'s')", '(a,) = f("\\xe9", 0xFF, "it\'s")'),
        (
            "test_a.py",
            "class A(): 'Doc' ''; x = 'a' 'b'; f(),",
            'class A:\n    "Doc"\n    x = "ab"\n    (f(),)',
        ),
        ("vitest.config.ts", "import { b, a } from 'c'", "import { a, b } from 'c'"),
        ("a.test.js", "f({'a': .5}, a && b || c)", "f({ a: 0.5 }, (a && b) || c);"),
    ],
)
def test_a_formatters_spelling_changes_no_test(path, before, after):
    assert findings([Change(path, before.encode(), after.encode())]) == ()
