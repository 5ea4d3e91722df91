#!/usr/bin/env python
import os
import sys

from django.core.management import execute_from_command_line

from config.launcher import local

NEED_NO_SERVERS = {"check", "diffsettings", "help", "--help", "spectacular", "version", "--version"}

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if sys.argv[1:] and sys.argv[1] not in NEED_NO_SERVERS:
        local.use_servers()
    execute_from_command_line(sys.argv)
