"""From a notice to the case that it concerns."""
