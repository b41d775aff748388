"""The checks of `chronos doctor`."""
