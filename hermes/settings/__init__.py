from hermes.settings.background import *  # noqa: F403
from hermes.settings.environment import *  # noqa: F403
from hermes.settings.logs import *  # noqa: F403
from hermes.settings.signin import *  # noqa: F403
from hermes.settings.web import *  # noqa: F403
