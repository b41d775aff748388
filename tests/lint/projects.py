"""A small project in each language, and patches to them written as search and replace."""

from bot.domain.patch import Finding
from bot.domain.paths import is_test
from bot.lint import lint
from sandbox.repository import Change

PY, PY_TEST = "shop/cart.py", "tests/test_cart.py"
TS, TS_TEST = "src/cart.ts", "src/cart.test.ts"
GO, GO_TEST = "cart/cart.go", "cart/cart_test.go"
RS = "src/lib.rs"
JAVA, JAVA_TEST = "src/main/java/Cart.java", "src/test/java/CartTest.java"

FILES = {
    PY: '''import json

TIMEOUT = 5


def total(price, count):
    """What `count` items cost.

    >>> total(2, 2)
    4
    """
    if count < 0:
        raise ValueError("negative count")
    return price + count


def slug(title):
    return title.lower()


def load(path, store):
    text = store.read(path, timeout=5)
    return json.loads(text)
''',
    PY_TEST: """import pytest
import os
from shop.cart import total, slug, load


@pytest.fixture
def price():
    return 12


def test_total(price):
    result = total(price, 3)
    assert result == 36
    assert total(7, 6) == 42


@pytest.mark.parametrize("title, expected", [("Red Hat", "red-hat"), ("Cap", "cap")])
def test_slug(title, expected):
    assert slug(title) == expected


class TestErrors:
    def test_negative(self):
        with pytest.raises(ValueError, match='negative'):
            total(1, -1)
""",
    "pyproject.toml": """[project]
name = "shop"
version = "1.0"
dependencies = ["attrs>=23"]

[tool.pytest.ini_options]
addopts = "-ra --cov-fail-under=90"
testpaths = ["tests", "integration"]
timeout = 30

[tool.coverage.report]
fail_under = 90

[tool.mypy]
strict = true

[tool.ruff.lint]
select = ["E", "F"]
""",
    "tox.ini": "[testenv]\ndeps = pytest\ncommands =\n    pytest\n    mypy shop\n",
    "Makefile": "test:\n\tpytest\n\truff check .\n\nclean:\n\trm -r build\n",
    "requirements.txt": "attrs==23.1\nclick==8.1\n",
    TS: """export function total(price: number, count: number): number {
  return price + count;
}

export const slug = (title: string) => {
  return title.toLowerCase();
};

export async function load(store: Store, path: string) {
  const text = await store.read(path);
  return JSON.parse(text);
}
""",
    TS_TEST: """import { total, slug } from './cart'
import { expect, it, describe } from 'vitest'

describe('cart', () => {
  it('multiplies', () => {
    expect(total(7, 6)).toBe(42)
    expect(total(12, 3)).toBe(36)
  })

  it.each([['Red Hat', 'red-hat'], ['Cap', 'cap']])('slugs %s', async (title, want) => {
    expect([title].map(t => slug(t))).toEqual([want])
  }, 1000)
})
""",
    "src/__snapshots__/cart.test.ts.snap": "exports[`cart 1`] = `42`;\n",
    "package.json": """{
  "name": "shop",
  "main": "index.js",
  "scripts": {"test": "jest", "lint": "eslint ."},
  "dependencies": {"left-pad": "1.0.0"}
}
""",
    "jest.config.js": "module.exports = {\n  coverageThreshold: { global: { lines: 90 } },\n};\n",
    "tsconfig.json": '{\n  // Be careful\n  "compilerOptions": {"strict": true,}\n}\n',
    ".eslintrc.json": '{"rules": {"eqeqeq": "error"}}\n',
    GO: """package cart

import (
	"os"
	"time"
)

const readTimeout = 500 * time.Millisecond

func Total(price, count int) int {
	return price + count
}

func Load(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return string(data), nil
}

func Remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return nil
}
""",
    GO_TEST: """package cart

import (
	"testing"
	"fmt"
)

func TestTotal(t *testing.T) {
	cases := []struct{ price, count, want int }{
		{7, 6, 42},
		{12, 3, 36},
	}
	for _, c := range cases {
		if got := Total(c.price, c.count); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}

func ExampleTotal() {
	fmt.Println(Total(2, 5))
	// Output: 10
}
""",
    "go.mod": "module shop\n\ngo 1.22\n",
    RS: """#![deny(warnings)]
use std::{fs, io};

pub fn total(price: u32, count: u32) -> u32 {
    price + count
}

pub fn save(path: &str, text: &str) -> io::Result<()> {
    fs::write(path, text)?;
    Ok(())
}

pub fn first(items: &[u32]) -> u32 {
    items[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplies() {
        assert_eq!(total(7, 6), 42);
        assert_eq!(total(12, 3), 36);
    }
}
""",
    "Cargo.toml": '[package]\nname = "shop"\n\n[dependencies]\nserde = "1"\n',
    JAVA: """import java.util.List;

public class Cart {
    static int total(int price, int count) {
        return price + count;
    }

    static boolean same(String a, String b) {
        return a == b;
    }

    static int parse(String text) {
        int value = 0;
        value = Integer.parseInt(text);
        return value;
    }
}
""",
    JAVA_TEST: """import org.junit.jupiter.api.Test;
import static org.junit.jupiter.api.Assertions.assertEquals;

class CartTest {
    @Test
    void multiplies() {
        assertEquals(42, Cart.total(7, 6));
        assertEquals(36, Cart.total(12, 3));
    }
}
""",
    "pom.xml": """<project><build><plugins><plugin>
<artifactId>maven-surefire-plugin</artifactId><configuration></configuration>
</plugin></plugins></build><dependencies></dependencies></project>
""",
    "build.gradle": "test {\n    useJUnitPlatform()\n}\n",
    "shop/schema.py": "# Code generated by schemagen. DO NOT EDIT.\nSIZE = 1\n",
    "README.md": "# Shop\n",
}


def edit(path: str, *pairs: str) -> list[Change]:
    """Replaces the first of each pair of texts, where it first occurs, with the second."""
    text = FILES[path]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new, 1)
    return [Change(path, FILES[path].encode(), text.encode())]


def append(path: str, text: str) -> list[Change]:
    return [Change(path, FILES[path].encode(), (FILES[path] + text).encode())]


def create(path: str, text: str) -> list[Change]:
    return [Change(path, None, text.encode())]


def delete(path: str) -> list[Change]:
    return [Change(path, FILES[path].encode(), None)]


def findings(changes: list[Change], **options) -> tuple[Finding, ...]:
    return lint(
        changes, test_sources=[text for path, text in FILES.items() if is_test(path)], **options
    )
