"""Carries out the effects that the controller asks for, on GitHub or locally."""
