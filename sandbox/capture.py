"""The shell lines that record what a command changes, in the sandbox and in GitHub Actions.

They run at the root of a checkout, and write in the folder `$out`.
"""

LARGEST_DIFF = 4 << 20

# What is untracked already, such as installed packages, and what any run leaves, is no change.
BEFORE = """\
git ls-files --others --exclude-standard --directory --no-empty-directory |
  sed 's|^|/|' > "$out/ignored"
printf '%s\\n' __pycache__ node_modules .venv .tox .nox '*.egg-info' '.*cache' >> "$out/ignored"
git add --update
start=$(git write-tree)
"""
AFTER = """\
git -c core.excludesFile="$out/ignored" add --all
git diff-index --cached --patch --binary --ignore-submodules "$start" > "$out/diff"
"""
