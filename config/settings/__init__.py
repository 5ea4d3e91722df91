from config.settings.base import *  # noqa: F403
from config.settings.security import *  # noqa: F403
from config.settings.servers import *  # noqa: F403
