class Refused(Exception):
    """The request is not allowed. The website shows the message to the customer."""
