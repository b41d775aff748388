import re


def faults(output):
    """Each fault's part, words and cure in what `doctor` printed, on one line."""
    return [
        " ".join(found.split()) for found in re.findall(r"^FAULT(.*(?:\n +->.*)?)", output, re.M)
    ]
