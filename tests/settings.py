"""The real settings, on a data folder and Redis keys of this test process's own."""

import atexit
import os
import shutil
import tempfile

for _name in ("UNSEAT_URL", "UNSEAT_TOKEN", "UNSEAT_PUBLIC_URL"):
    os.environ.pop(_name, None)
os.environ["UNSEAT_DATA_DIR"] = _data_dir = tempfile.mkdtemp(prefix="unseat-tests-")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)

from config.settings import *  # noqa: E402, F403
from config.settings import CACHES  # noqa: E402

CACHES["default"]["KEY_PREFIX"] = _data_dir.rpartition("/")[2]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
