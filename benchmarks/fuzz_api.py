"""Run schemathesis against the demo's API in each role: no server error, and no hang.

    .venv/bin/python -m benchmarks.fuzz_api [ROLE ...]

Writes that would have Unseat contact an address of the fuzzer's making are left out, as are those
that would lock the fuzzer out. It also runs in a network namespace that reaches nothing.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.isolation import isolate
from tests.support.installation import Installation

CONTACTING = "providers/|arms/resolve/|webhooks/|benchmarks/$|benchmark-settings/|.*/acceptance/"
LOCKING_OUT = "users/.|tokens/."
LEFT_OUT = f"^(POST|PUT|PATCH|DELETE) /api/v1/({CONTACTING}|{LOCKING_OUT})"


def main() -> None:
    isolate()
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
        installation.up("--demo")
        failed = False
        for role in sys.argv[1:] or ["reader", "reviewer", "admin"]:
            token = installation.add_user(f"fuzzer-{role}", role)["token"]
            command = [
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{installation.url}/api/v1/schema/",
                f"--header=Authorization: Bearer {token}",
                f"--exclude-name-regex={LEFT_OUT}",
                "--max-examples=10",
                "--checks=not_a_server_error",
                "--phases=coverage,fuzzing",
                "--request-timeout=20",
                "--warnings=off",
                "--seed=1",
            ]
            print(f"As {role}:", flush=True)
            failed |= bool(subprocess.run(command, cwd=folder).returncode)
        if failed:
            log = installation.log.read_text().splitlines()
            print(*(line for line in log if '"level": "error"' in line), sep="\n")
    sys.exit(failed)


if __name__ == "__main__":
    main()
