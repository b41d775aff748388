"""Git objects, patches and isolated runs. Knows paths, SHAs and diffs, not cases."""
