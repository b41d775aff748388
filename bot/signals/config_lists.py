"""The items that someone meant by a line of a list in `.github/chronos.yml`.

YAML reads `a/, b/` and `-a/` as one odd name that matches nothing, which would switch a guard off
in silence. Each function here gives the items of one line, or raises ValueError with the cure.
A line is exact if it was quoted as one item of a real list.
"""

import re

_BULLET = re.compile(r"^(?:[-\u2010-\u2015\u2022]\s*|[*+]\s+|\d+[.)]\s+)")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e"
_SEPARATOR = re.compile(r"[,;\uff0c]")
_BRACKETED = re.compile(r"\([^()]*\)|\{[^{}]*\}|\[[^][]*\]")
_REGEX = re.compile(r"^\^|\$$|\||\.[*+]\\\.")
_EVENT = re.compile(r" \((push|pull_request|pull_request_target|merge_group)\)$")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_LIST_AS_TEXT = re.compile(r"^\[([^][]*[,/\"'][^][]*)\]$")
MOST_CHOICES = 100


def without_bullet(line: str) -> str:
    return _BULLET.sub("", line)


def logins(line: str, _is_exact: bool) -> list[str]:
    return _separate(line)


def paths(line: str, is_exact: bool) -> list[str]:
    found = []
    line = _LIST_AS_TEXT.sub(r"\1", line)
    if "/#" in line:
        raise ValueError("a comment needs a space before `#`")
    is_one = is_exact and not re.search(r"[,;]\s|/[,;]", line)
    for part in [line] if is_one else _separate(line):
        if _REGEX.search(part):
            raise ValueError("only globs, such as `*.sql`, match paths. Put commas between them")
        for word in _words(part.replace("\\ ", " ").replace("\\", "/"), is_exact):
            if word.startswith("!"):
                raise ValueError("`!` makes no exception here. List only what is protected")
            if re.search(r"//|^~/|^\w:/|^\$(\{|[A-Z_]+/)|(^|/)\.\.(/|$)", word):
                raise ValueError("write the path from the top of the repository")
            found += [reading for glob in _expand(word) for reading in _readings(glob)]
    return found


def _readings(glob: str) -> list[str]:
    """The glob, and what it would mean to a workflow, a regular expression, a shell or Go."""
    in_a_workflow = re.sub(r"(?<=/)\*\*(?=[^/*])", "**/*", glob)
    return [glob, in_a_workflow, re.sub(r"(?<=\w/)\.(?:[*+]|\.\.)?$", "", glob)]


def job_names(line: str, is_exact: bool) -> list[str]:
    names = [line] if is_exact else _separate(line)
    if any(re.search(r"^\^|\$$|^/.+/$", name) for name in names):
        raise ValueError("a regular expression matches no name. Only `*` is special")
    # A pull request's page shows the event after the name.
    return names + [_EVENT.sub("", name) for name in names]


def ignored_checks(line: str, is_exact: bool) -> list[str]:
    """`Build, test` can be one check or two, and `a|b.*` a pattern. Every reading is left alone."""
    names = job_names(line, is_exact) + job_names(line, True)
    choices = (part for name in names for part in re.split(r"(?<=\w)\|(?=\w)", name))
    return names + [re.sub(r"(?<!\d)\.\*", "*", each) for part in choices for each in _expand(part)]


def _separate(line: str) -> list[str]:
    """Splits at commas and semicolons, but not within brackets, as in `test (3.12, linux)`."""
    masked = line
    for _ in range(3):  # brackets within brackets
        masked = _BRACKETED.sub(lambda found: "x" * len(found[0]), masked)
    if re.search(r"[(){}]", masked):
        raise ValueError("a bracket is not matched. Put quotes around a name that holds a comma")
    cuts = [found.start() for found in _SEPARATOR.finditer(masked)]
    spans = zip([-1, *cuts], [*cuts, len(line)], strict=True)
    return [text for start, end in spans if (text := _unquoted(line[start + 1 : end]))]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text.strip(_QUOTES).strip() if text[:1] in _QUOTES else text


def _words(part: str, is_exact: bool) -> list[str]:
    """`a/ b/` is two paths. Unquoted, `My Docs/` can be one or two: both readings are protected."""
    words = [
        _unquoted(without_bullet(word) if position else word)
        for position, word in enumerate(re.split(r"\s+(?![^{]*\})", part))
    ]
    words = list(filter(None, words))
    if all(word.endswith(("/", "*")) for word in words[:-1]):
        return words
    return [part] if is_exact else [part, *words]


def _expand(glob: str) -> list[str]:
    """`*.{yml,yaml}`, as a shell would."""
    done, ahead = [], [glob]
    while ahead:
        if found := _CHOICES.search(glob := ahead.pop(0)):
            before, after = glob[: found.start()], glob[found.end() :]
            ahead += [before + choice.strip() + after for choice in found[1].split(",")]
        else:
            done.append(glob)
        if len(done) + len(ahead) > MOST_CHOICES:
            raise ValueError(f"its braces stand for over {MOST_CHOICES} paths")
    return done
