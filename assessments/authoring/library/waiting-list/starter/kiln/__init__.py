from .errors import Refused
from .studio import Message, Studio

__all__ = ["Message", "Refused", "Studio"]
