from .errors import Refused
from .queueing import QueueingStudio as Studio
from .studio import Message

__all__ = ["Message", "Refused", "Studio"]
