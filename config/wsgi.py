import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from config.operations import pool
from config.request_limits import joining_chunks

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Only web processes pool their connections: Celery would close the pool after every task.
# It opens at the first request, so after any fork.
settings.DATABASES["default"]["OPTIONS"]["pool"] = pool.OPTIONS
application = joining_chunks(get_wsgi_application())
