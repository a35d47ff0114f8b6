"""Why a model gave no usable reply. Each message is fit to show to staff."""


class ModelError(Exception):
    pass


class NoModel(ModelError):
    """No model is assigned to the role."""


class OverBudget(ModelError):
    """The call would pass its spending cap, so it was not made."""


class CallFailed(ModelError):
    """Every attempt failed, or the provider refused in a way that retrying cannot mend."""


class UnusableReply(CallFailed):
    """The provider works, but its last reply was malformed or a refusal."""
