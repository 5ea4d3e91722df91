"""Run by the client, to learn where this machine's installation is. It prints one JSON object."""

import json

from config.installation.errors import Problem
from config.launcher import local

if __name__ == "__main__":
    try:
        url, token = local.connect()
    except Problem as problem:
        print(json.dumps({"problem": problem.message}))
    else:
        print(json.dumps({"url": url, "token": token}))
