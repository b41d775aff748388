"""Small projects that a command keeps in order, and the everyday changes that turn them red."""

import json

MONOREPO = {
    "package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
    "packages/web/package.json": json.dumps(
        {"name": "web", "scripts": {"format:check": "prettier --check src"}}
    ),
    "packages/web/src/app.js": "console.log(1);\n",
    "packages/legacy/src/app.js": "console.log( 1 )\n",
}
adds_messy_code = {"packages/web/src/app.js": "console.log(1);\nconsole.log( 'two' )\n"}

HOOKED = {
    ".pre-commit-config.yaml": """\
repos:
  - repo: local
    hooks:
      - {id: format, name: format, entry: ruff format, language: system, types: [python]}
""",
    "app.py": "x = 1\n",
}
skips_the_hook = {"app.py": "x = 1\ny=2\n"}

_PROJECT = '[project]\nname = "{}"\nversion = "1.0"\nrequires-python = ">=3.9"\n'
LOCKED = {
    "pyproject.toml": _PROJECT.format("shop"),
    "cart/pyproject.toml": _PROJECT.format("cart"),
}
adds_a_dependency = {
    "pyproject.toml": LOCKED["pyproject.toml"]
    + 'dependencies = ["cart"]\n[tool.uv.sources]\ncart = { path = "cart" }\n'
}

GENERATE = "sh generate.sh && git diff --quiet"
_BANNER = "# Generated from colours.txt. DO NOT EDIT."
GENERATED = {
    "generate.sh": f"{{ echo '{_BANNER}'; sed 's/$/ = True/' colours.txt; }} > colours.py\n",
    "colours.txt": "red\n",
    "colours.py": f"{_BANNER}\nred = True\n",
}
changes_the_schema = {"colours.txt": "red\ngreen\n"}
