from .billing import Statement, statements

__all__ = ["Statement", "statements"]
