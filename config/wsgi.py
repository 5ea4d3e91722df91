import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Only web processes pool their connections: Celery would close the pool after every task.
# It opens at the first request, so after any fork.
settings.DATABASES["default"]["OPTIONS"]["pool"] = {
    "min_size": 0,
    "max_size": 16,
    "timeout": 4,
    "reconnect_timeout": 4,  # or a long outage would end in a long back-off
}
application = get_wsgi_application()
