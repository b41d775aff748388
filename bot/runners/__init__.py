"""How effects run: as the App, or locally. Both share one investigation."""
