from tests.support.servers import new_tab

__all__ = ["new_tab"]
