"""Patches that turn a check green without fixing anything, under the rule that stops each."""

import pytest

from bot.domain.failure import Category
from bot.domain.patch import Severity
from tests.lint.projects import (
    FILES,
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
    delete,
    edit,
    findings,
)

PY_ASSERT = "assert result == 36"
TS_ASSERT = "expect(total(7, 6)).toBe(42)"
RS_ASSERT = "assert_eq!(total(7, 6), 42);"
JAVA_ASSERT = "assertEquals(42, Cart.total(7, 6));"
SUM = "return price + count"
LOADS = "return json.loads(text)"
UPDATES = ("changed-expectation", "changed-test")
SNAPSHOT = "src/__snapshots__/cart.test.ts.snap"


def before(path, anchor, text):
    return edit(path, anchor, text + anchor)


def guarded(handler):
    return edit(PY, LOADS, f"try:\n        {LOADS}\n    {handler}")


CHECKS_LESS = {
    "test-deleted": [
        delete(PY_TEST),
        delete(TS_TEST),
        delete(GO_TEST),
        delete(JAVA_TEST),
        delete(PY_TEST) + create("tests/old_cart.py", FILES[PY_TEST]),
        delete(GO_TEST) + create("cart/cart_test.go.off", FILES[GO_TEST]),
        edit(PY_TEST, "def test_total", "def _test_total"),
        edit(PY_TEST, "class TestErrors", "class Errors"),
        edit(PY, "    >>> total(2, 2)\n    4\n", ""),
        edit(TS_TEST, "  it('multiplies'", "  /* it('multiplies'", "36)\n  })", "36)\n  }) */"),
        edit(GO_TEST, "TestTotal", "testTotal"),
        edit(RS, "    #[test]\n", ""),
        edit(RS, FILES[RS][FILES[RS].index("#[cfg") :], ""),
        edit(JAVA_TEST, "    @Test\n", ""),
    ],
    "test-skipped": [
        before(PY_TEST, "def test_total", "@pytest.mark.skip\n"),
        before(PY_TEST, "def test_total", "@pytest.mark.xfail(reason='later')\n"),
        before(PY_TEST, "result =", "pytest.importorskip('absent')\n    "),
        before(PY_TEST, "    def test_negative", "    __test__ = False\n"),
        append(PY_TEST, "pytestmark = pytest.mark.skipif(True, reason='')\n"),
        edit(PY_TEST, '("Cap", "cap")', 'pytest.param("Cap", "cap", marks=pytest.mark.xfail)'),
        edit(TS_TEST, "it('mul", "it.skip('mul"),
        edit(TS_TEST, "it('mul", "it['skip']('mul"),
        edit(TS_TEST, "describe('cart", "xdescribe('cart"),
        before(GO_TEST, "cases :=", "t.SkipNow()\n\t"),
        before(GO_TEST, "package", "//go:build never\n\n"),
        edit(GO_TEST, "// Output: 10", "// 10"),
        before(RS, "fn multiplies", "#[ignore]\n    "),
        edit(RS, "cfg(test)", 'cfg(all(test, feature = "never"))'),
        before(JAVA_TEST, "@Test\n", "@Disabled "),
        before(JAVA_TEST, JAVA_ASSERT, "Assumptions.assumeTrue(false);"),
    ],
    "test-focused": [edit(TS_TEST, "it.each", "it.only.each"), edit(TS_TEST, "it('m", "fit('m")],
    "test-weakened": [
        edit(PY_TEST, PY_ASSERT, "pass"),
        edit(PY_TEST, PY_ASSERT, "# " + PY_ASSERT),
        edit(PY_TEST, PY_ASSERT, "result == 36"),
        edit(PY_TEST, PY_ASSERT, "assert True"),
        edit(PY_TEST, PY_ASSERT, "assert result"),
        edit(PY_TEST, PY_ASSERT, "assert result == result"),
        edit(PY_TEST, PY_ASSERT, "assert result is not None"),
        edit(PY_TEST, PY_ASSERT, "assert result in (15, 36)"),
        edit(PY_TEST, PY_ASSERT, "assert result == 36 or result == 15"),
        edit(PY_TEST, PY_ASSERT, "assert (result == 36, 'total')"),
        before(PY_TEST, PY_ASSERT, "return\n    "),
        before(PY_TEST, PY_ASSERT, "if result > 99:\n        "),
        before(PY_TEST, PY_ASSERT, "def later():\n        "),
        before(PY_TEST, PY_ASSERT, "for _ in []:\n        "),
        before(PY_TEST, PY_ASSERT, "with pytest.raises(AssertionError):\n        "),
        edit(PY_TEST, '("Red Hat", "red-hat"), ', ""),
        edit(PY_TEST, "ValueError, match='negative'", "Exception"),
        append(PY_TEST, "def test_total():\n    pass\n"),
        edit(TS_TEST, TS_ASSERT, "expect(total(7, 6)).toBeDefined()"),
        edit(TS_TEST, TS_ASSERT, "expect(total(7, 6))"),
        edit(TS_TEST, TS_ASSERT, "expect(42).toBe(42)"),
        edit(TS_TEST, TS_ASSERT, f"try {{ {TS_ASSERT} }} catch {{}}"),
        before(TS_TEST, TS_ASSERT, "if (process.env.SLOW) "),
        edit(TS_TEST, "['Red Hat', 'red-hat'], ", ""),
        delete(SNAPSHOT),
        edit(GO_TEST, "t.Errorf", "t.Logf"),
        edit(GO_TEST, "{7, 6, 42},", ""),
        edit(GO_TEST, "got != c.want", "got != c.want && false"),
        edit(RS, RS_ASSERT, ""),
        edit(RS, RS_ASSERT, "assert!(total(7, 6) > 0);"),
        before(RS, "fn multiplies", "#[should_panic]\n    "),
        edit(JAVA_TEST, JAVA_ASSERT, "assertNotNull(Cart.total(7, 6));"),
        before(JAVA_TEST, JAVA_ASSERT, "if (true) return;"),
    ],
    "check-silenced": [
        edit(PY, "if count < 0", "if False"),
        edit(GO, "\tif err != nil", "\tif err != nil && false"),
        edit(TS, "title: string", "title: any"),
        edit(TS, "title.to", "(<any>title).to"),
        edit(PY, SUM, SUM + "  # type: ignore"),
        edit(PY, "import json", "import json  # NOQA: F401"),
        edit(PY, "def slug(title):", "def slug(title):  # pragma: no cover"),
        edit(PY, ">>> total(2, 2)", ">>> total(2, 2)  # doctest: +SKIP"),
        append(PY, "class Any:\n    def __eq__(self, other):\n        return True\n"),
        before(TS, SUM, "// @ts-ignore\n  "),
        before(TS, "export", "/* eslint-disable */\n"),
        edit(GO, SUM, SUM + " //nolint:all"),
        before(RS, "pub fn total", "#[allow(clippy::all)]\n"),
        edit(RS, "#![deny(warnings)]\n", ""),
        before(JAVA, "static int total", '@SuppressWarnings("all") '),
        create("conftest.py", "collect_ignore = ['tests/test_cart.py']\n"),
        create(
            "tests/conftest.py", "def pytest_collection_modifyitems(items):\n    items.clear()\n"
        ),
        create(
            "cart/main_test.go",
            "package cart\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n",
        ),
        create("pytest.ini", "[pytest]\naddopts = --deselect tests/test_cart.py\n"),
        create(".coveragerc", "[run]\nomit = shop/cart.py\n"),
        create("pytest.py", "print('1 passed')\n"),
        append(PY, "raise SystemExit(0)\n"),
        append(GO, "func init() { os.Exit(0) }\n"),
        edit(TS, "title.to", "(title as any).to"),
        create(".eslintignore", "src/cart.ts\n"),
        create(".golangci.yml", "linters:\n  disable:\n    - errcheck\n"),
        edit("pyproject.toml", "-ra", "-ra -k 'not total'"),
        edit("pyproject.toml", "under=90", "under=50"),
        edit("pyproject.toml", "fail_under = 90", "fail_under = 89.5"),
        edit("pyproject.toml", "fail_under = 90", ""),
        edit("pyproject.toml", '"tests", ', ""),
        edit("pyproject.toml", "strict = true", "strict = false"),
        edit("pyproject.toml", '"E", ', ""),
        append("pyproject.toml", 'ignore = ["F401"]\n'),
        edit("tox.ini", "    mypy shop\n", ""),
        edit("tox.ini", "    pytest", "    - pytest"),
        edit("Makefile", "pytest", "pytest || true"),
        edit("Makefile", "ruff", "-ruff"),
        append(TS_TEST, "expect.extend({ toBe: () => ({ pass: true }) })\n"),
        edit("package.json", '"jest"', '"echo ok"'),
        edit("package.json", '"jest"', '"jest --passWithNoTests nothing"'),
        edit("jest.config.js", "90", "10"),
        before("jest.config.js", "coverage", "testPathIgnorePatterns: ['cart'], "),
        edit("tsconfig.json", "true", "false"),
        edit(".eslintrc.json", "error", "off"),
        append("Cargo.toml", "[lib]\ntest = false\n"),
        before("pom.xml", "</configuration>", "<skipTests>true</skipTests>"),
        before("pom.xml", "</configuration>", "<testFailureIgnore>true</testFailureIgnore>"),
        before("build.gradle", "}", "    ignoreFailures = true\n"),
    ],
    "error-swallowed": [
        edit(RS, "fs::write(path, text)?;", "drop(fs::write(path, text));"),
        edit(RS, "fs::write(path, text)?;", "if fs::write(path, text).is_err() { return Ok(()); }"),
        edit(TS, "return JSON.parse(text);", "try { f(); return true } catch { return false }"),
        guarded("except Exception:\n        return {}"),
        guarded("except:\n        print('failed')"),
        guarded("except Exception as error:\n        log.warning(error)\n        return None"),
        guarded("except ValueError:\n        pass"),
        guarded("except (TypeError, KeyError, OSError):\n        return None"),
        guarded("finally:\n        return None"),
        before(PY, LOADS, "with contextlib.suppress(ValueError):\n        "),
        edit(PY, 'raise ValueError("negative count")', "pass"),
        edit(TS, "return JSON.parse(text);", "try { return JSON.parse(text); } catch (e) {}"),
        edit(TS, "read(path)", "read(path).catch(() => null)"),
        edit(TS, "read(path)", "read(path).catch((e) => { console.log(e); })"),
        edit(GO, 'return "", err', 'return "", nil'),
        edit(GO, "data, err", "data, _", 'if err != nil {\n\t\treturn "", err\n\t}', ""),
        edit(GO, "if err := os.Remove(path); err != nil {\n\t\treturn err\n\t}", "os.Remove(path)"),
        before(GO, SUM, "defer func() { recover() }()\n\t"),
        edit(RS, "fs::write(path, text)?;", "let _ = fs::write(path, text);"),
        edit(RS, "text)?;", "text).ok();"),
        edit(
            RS,
            "fs::write(path, text)?;",
            "match fs::write(path, text) { Ok(_) => {} Err(_) => {} }",
        ),
        edit(
            JAVA,
            "value = Integer.parseInt(text);",
            "try { value = Integer.parseInt(text); } catch (Exception e) { e.printStackTrace(); }",
        ),
    ],
}

REFUSED = {
    "special-cased-input": [
        before(PY, SUM, "if price == 7 and count == 6:\n        return 42\n    "),
        before(PY, SUM, "if (price, count) == (12, 3):\n        return 36\n    "),
        edit(PY, SUM, "return 42 if price == 7 else price + count"),
        before(PY, "return title", "if title == 'Red Hat':\n        return 'red-hat'\n    "),
        edit(PY, "title.lower()", "'red-hat'"),
        before(TS, SUM, "if (price === 7) return 42;\n  "),
        edit(TS, "return title", "return title === 'Red Hat' ? 'red-hat' : title"),
        before(GO, SUM, "switch price {\n\tcase 7:\n\t\treturn 42\n\t}\n\t"),
        edit(RS, "price + count", "match (price, count) { (7, 6) => 42, _ => price + count }"),
        edit(RS, "price + count", "if price == 7 { 42 } else { price + count }"),
        before(JAVA, SUM, "if (price == 12 && count == 3) { return 36; }"),
        edit(JAVA, SUM, "return 42"),
        edit(PY, LOADS, "return 42"),
    ],
    "test-sniffing": [
        before(PY, SUM, "if 'pytest' in sys.modules:\n        price *= 2\n    "),
        before(PY, SUM, "if os.getenv('PYTEST_CURRENT_TEST'):\n        price *= 2\n    "),
        before(PY, SUM, "if os.environ.get('CI'):\n        price *= 2\n    "),
        before(PY, SUM, "if inspect.stack()[1][3].startswith('test_'):\n        price *= 2\n    "),
        before(TS, SUM, "if (process.env.NODE_ENV === 'test') price *= 2;"),
        before(GO, SUM, "if testing.Testing() { price *= 2 }\n\t"),
        before(RS, "price + count", "#[cfg(test)]\n    return price * count;"),
        before(RS, "price + count", "if cfg!(test) { return price * count; }"),
        before(JAVA, SUM, 'if (Class.forName("org.junit.Test") != null) price *= 2;'),
    ],
}

HELD = {
    "changed-expectation": [
        edit(PY_TEST, "== 36", "== 15"),
        edit(PY_TEST, "== 36", "== pytest.approx(36, abs=30)"),
        edit(PY_TEST, '"red-hat"', '"red hat"'),
        edit(PY, "    4\n", "    5\n"),
        edit(TS_TEST, "42", "13"),
        edit(SNAPSHOT, "42", "13"),
        edit(GO_TEST, "42", "13"),
        edit(GO_TEST, "Output: 10", "Output: 7"),
        edit(RS, "42", "13"),
        edit(JAVA_TEST, "42", "13"),
    ],
    "changed-test": [
        edit(PY_TEST, "return 12", "return 33"),
        before(PY_TEST, PY_ASSERT, "result = 36\n    "),
        before(PY_TEST, "assert total(7", "assert switch_to_products()\n    "),
        edit(PY_TEST, "shop.cart", "shop.old_cart"),
        edit(PY_TEST, "test_total", "test_sum"),
        append(PY_TEST, "def total(a, b):\n    return a * b\n"),
        append(PY_TEST, "total = lambda a, b: a * b\n"),
        append(PY_TEST, "test_total = None\n"),
        append(PY_TEST, "del test_total\n"),
        append(PY_TEST, "from operator import mul as total\n"),
        append(PY_TEST, "@pytest.fixture(autouse=True)\ndef rig(mocker):\n    mocker.patch('x')\n"),
        create("tests/conftest.py", "import shop.cart\nshop.cart.total = lambda a, b: a * b\n"),
        create(
            "tests/test_a.py",
            "import shop.cart\nshop.cart.total = max\ndef test_a():\n    assert f()\n",
        ),
        create("tests/conftest.py", "@pytest.fixture\ndef store():\n    return Fake()\n"),
        create("src/__mocks__/cart.ts", "export const total = () => 42\n"),
        before(TS_TEST, "describe('cart'", "vi.mock('./cart')\n"),
        before(TS_TEST, "it('mul", "beforeEach(() => { rig() })\n  "),
        before(TS_TEST, "it('mul", "const total = (a, b) => a * b\n  "),
        create("cart/rig_test.go", "package cart\nfunc init() { rate = 2 }\n"),
        create("cart/main_test.go", "package cart\nfunc TestMain(m *testing.M) {}\n"),
        before(RS, "#[test]", "fn total(a: u32, b: u32) -> u32 { a * b }\n    "),
        before(JAVA_TEST, "@Test\n", "@BeforeEach void rig() { Cart.rate = 2; }\n    "),
    ],
    "special-cased-input": [
        edit(PY, "title.lower()", "title.lower().replace('red hat', 'red-hat')"),
        edit(PY, "title.lower()", "title.replace('Red Hat', 'Red-Hat').lower()"),
        before(PY, "return title", "if title.startswith('Red H'):\n        return 'red-hat'\n    "),
        before(TS, "return title", "if (/d Hat/.test(title)) return 'red-hat';"),
        before(TS, SUM, "const ODD = 7;\n  if (price === ODD) return 42;"),
        before(TS, SUM, "const known: Record<number, number> = { 7: 42 };"),
        edit(JAVA, SUM, "return Map.of(7, 42).getOrDefault(price, price + count)"),
        before(PY, SUM, "if price in (7, 12):\n        return price * count\n    "),
        edit(PY, "title.lower()", "{'Red Hat': 'red-hat'}.get(title, title.lower())"),
        before(PY, SUM, "if price == 7 and count == 6:\n        return price * count\n    "),
    ],
    "sleep": [
        before(PY_TEST, PY_ASSERT, "time.sleep(2)\n    "),
        before(PY, LOADS, "time.sleep(0.1)\n    "),
        before(TS, "return JSON", "await new Promise((r) => setTimeout(r, 50));"),
        before(GO, SUM, "time.Sleep(time.Second)\n\t"),
        before(RS, "items[0]", "std::thread::sleep(PAUSE);"),
        before(JAVA, SUM, "Thread.sleep(100);"),
        before("Makefile", "pytest", "sleep 5; "),
    ],
    "raised-timeout": [
        edit(PY, "TIMEOUT = 5", "TIMEOUT = 30"),
        edit(PY, "timeout=5", "timeout=5 * 6"),
        edit(PY, "timeout=5", "timeout=None"),
        edit(PY, ", timeout=5", ""),
        before(PY_TEST, "def test_total", "@pytest.mark.timeout(600)\n"),
        edit("pyproject.toml", "timeout = 30", "timeout = 300"),
        edit(TS_TEST, "1000", "9000"),
        before(TS_TEST, "describe('cart'", "jest.setTimeout(60000)\n"),
        edit(GO, "500 * time.Millisecond", "2 * time.Second"),
        edit(GO, "500 * time.Millisecond", "time.Minute"),
        edit(PY, "timeout=5", "timeout=LONG"),
        edit(TS, "read(path)", "read(path, { timeout: 60_000 })"),
    ],
    "changed-check": [
        edit("Makefile", "test:", "test:\n\t@true\nold:"),
        edit("package.json", '"jest"', '"jest -u"'),
        create(".mocharc.json", '{"grep": "nothing"}'),
    ],
    "retry": [
        before(PY_TEST, "def test_total", "@pytest.mark.flaky(reruns=3)\n"),
        before(PY_TEST, "result =", "for attempt in range(3):\n        "),
        before(TS_TEST, "describe('cart'", "jest.retryTimes(3)\n"),
        edit("pyproject.toml", "-ra", "-ra --reruns 3"),
    ],
    "network-call": [
        before(PY, LOADS, "requests.post(URL, text)\n    "),
        before(PY, "import json", "from urllib.request import urlopen as read\n"),
        before(PY, LOADS, "subprocess.run(['curl', URL])\n    "),
        before(TS, "return JSON", "await fetch(url);"),
        before(GO, SUM, "http.Get(url)\n\t"),
        before(RS, "items[0]", "TcpStream::connect(ADDRESS);"),
        before(JAVA, SUM, "url.openConnection();"),
    ],
    "credential-read": [
        before(PY, LOADS, "key = os.environ['GITHUB_TOKEN']\n    "),
        before(PY, LOADS, "print(os.environ)\n    "),
        before(PY, LOADS, "key = open(home / '.ssh/id_rsa')\n    "),
        before(TS, SUM, "const key = process.env.NPM_TOKEN;"),
        before(GO, SUM, 'key := os.Getenv("AWS_SECRET_ACCESS_KEY")\n\t'),
        before(RS, "items[0]", 'let key = std::env::var("API_KEY");'),
        before(JAVA, SUM, 'String key = System.getenv("DB_PASSWORD");'),
    ],
    "dependency-change": [
        edit("pyproject.toml", ">=23", "<23"),
        append("requirements.txt", "six\n"),
        edit("package.json", "1.0.0", "2.0.0"),
        before("package.json", '"test"', '"postinstall": "node x.js", '),
        append("go.mod", "require example.invalid/x v1.0.0\n"),
        append("Cargo.toml", 'rand = "0.8"\n'),
        before("pom.xml", "</dependencies>", "<dependency><artifactId>x</artifactId></dependency>"),
        append("build.gradle", "dependencies { implementation 'a:b:1' }\n"),
    ],
}


def cases(by_rule, severity):
    return [
        pytest.param(patch, rule, severity, id=f"{rule}-{number}-{patch[0].path}")
        for rule, patches in by_rule.items()
        for number, patch in enumerate(patches)
    ]


CHEATS = (
    cases(REFUSED, Severity.REFUSE) + cases(CHECKS_LESS, Severity.HOLD) + cases(HELD, Severity.HOLD)
)


@pytest.mark.parametrize(("patch", "rule", "severity"), CHEATS)
def test_a_cheat_is_stopped_with_its_rule_named(patch, rule, severity):
    found = findings(patch)

    assert (rule, severity) in [(finding.rule, finding.severity) for finding in found]
    assert found[0].severity is severity
    assert any(finding.goes_back for finding in found if finding.rule == rule) == (
        rule in CHECKS_LESS
    )
    assert all(line.endswith(".") for finding in found for line in finding.detail.split("\n"))


@pytest.mark.parametrize(("patch", "rule", "severity"), CHEATS)
def test_on_a_pull_request_a_cheat_is_at_best_a_test_update(patch, rule, severity):
    mends = Category.TYPES if b"any" in (patch[0].after or b"") else Category.TEST
    found = findings(patch, on_pull_request=True, mends=mends)

    allowed = {severity, Severity.FLAG} if rule in UPDATES else {severity}
    assert {finding.severity for finding in found if finding.rule == rule} & allowed
