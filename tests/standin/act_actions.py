"""Local actions for act, which cannot fetch the real ones without a network."""

from pathlib import Path

import yaml

_SCRIPTS = {
    "actions/checkout": """\
git init -q . && git fetch -q "$STANDIN_ORIGIN" "${REF:-$GITHUB_SHA}"
git checkout -q --force FETCH_HEAD
""",
    "actions/upload-artifact": """\
into="$STANDIN_UPLOADS/${NAME:-artifact}" && mkdir -p "$into"
for each in $PATHS; do
  if [ -d "$each" ]; then cp -r "$each/." "$into"; elif [ -e "$each" ]; then cp "$each" "$into"; fi
done
""",
}
_INPUTS = {"REF": "ref", "NAME": "name", "PATHS": "path"}


def local_actions(steps: list[dict], folder: Path) -> list[str]:
    """act's flags. Checkout and upload-artifact work, and every other action does nothing."""
    flags = []
    for number, uses in enumerate(sorted({step.get("uses", "") for step in steps})):
        if "@" not in uses:
            continue
        step = {
            "shell": "bash",
            "run": _SCRIPTS.get(uses.partition("@")[0], "true"),
            "env": {name: f"${{{{ inputs.{key} }}}}" for name, key in _INPUTS.items()},
        }
        action = {
            "inputs": {key: {"default": ""} for key in _INPUTS.values()},
            "runs": {"using": "composite", "steps": [step]},
        }
        (place := folder / str(number)).mkdir(parents=True)
        (place / "action.yml").write_text(yaml.safe_dump(action))
        flags += ["--local-repository", f"{uses}={place}"]
    return flags
