"""Which dependencies and tools changed version between a green log and a red one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_MOST_NAMED = 8
_VERSION = r"v?(\d++\.\d[\w.+-]*+)"
_ONE = re.compile(
    "|".join(
        (
            rf" ?\+ (@?[\w./-]++)(?:==|@| ){_VERSION}",  # uv, npm, pnpm
            rf"\s*+(?:Compiling|Checking|Downloaded|go: downloading) (\S++) {_VERSION}",
            rf"\s*+(?:[-•] )?(?:Installing|Using|Fetching) ([\w./-]++) \(?{_VERSION}",
            rf"Setting up ([\w.+-]++)(?::\w++)? \((?:\d:)?{_VERSION}",  # apt
            rf"(?:Successfully set up |platform \w++ -- )C?(Python|PyPy) \(?{_VERSION}",
            rf"\s*+(node|npm|yarn|rustc|cargo|ruby|Python|Apache Maven|Gradle):? {_VERSION}",
            rf"(go) version go{_VERSION}|(\w++) version \"?{_VERSION}",
            rf"Image: (\w++)-{_VERSION}",
        )
    )
)
_MAVEN = re.compile(r"/([\w.-]++)/(\d[\w.-]*+)/\1-\2\.jar")


def moved_versions(green: Iterable[str], red: Iterable[str], excerpt: str) -> tuple[str, ...]:
    """One note, or none. What the failure mentions comes first."""
    before, after = _versions(green), _versions(red)
    moved = [name for name in after if name in before and before[name] != after[name]]
    moved.sort(key=lambda name: name.replace("-", "_") not in excerpt.lower().replace("-", "_"))
    changes = [
        f"{name} from {'/'.join(sorted(before[name]))} to {'/'.join(sorted(after[name]))}"
        for name in moved[:_MOST_NAMED]
    ]
    if len(moved) > _MOST_NAMED:
        changes.append(f"and {len(moved) - _MOST_NAMED} more")
    return (f"Versions moved since the last green run: {', '.join(changes)}.",) if moved else ()


def _versions(lines: Iterable[str]) -> dict[str, set[str]]:
    versions = defaultdict(set)
    for line in lines:
        for name, version in _named_in(line):
            versions[name.lower()].add(version)
    return versions


def _named_in(line: str) -> Iterator[tuple[str, str]]:
    if line.startswith("Successfully installed "):
        for package in line.split()[2:]:
            name, _, version = package.rpartition("-")
            yield name, version
    elif match := _ONE.match(line[:300]) or (".jar" in line and _MAVEN.search(line[:400])):
        name, version = filter(None, match.groups())
        yield name, version
