from tests.store.conftest import settings, store

__all__ = ["settings", "store"]
