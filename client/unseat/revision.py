"""The commit and the branch that a check is about."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

# Those of GitHub Actions, GitLab, Buildkite, CircleCI, Bitbucket, Azure Pipelines and Jenkins. A
# pull request's own come first, because CI often checks out a merge of it, with no branch.
COMMIT_VARIABLES = (
    "GITHUB_SHA", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA", "BUILDKITE_COMMIT",
    "CIRCLE_SHA1", "BITBUCKET_COMMIT", "SYSTEM_PULLREQUEST_SOURCECOMMITID", "BUILD_SOURCEVERSION",
    "GIT_COMMIT",
)  # fmt: skip
BRANCH_VARIABLES = (
    "GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH", "CIRCLE_BRANCH", "BITBUCKET_BRANCH",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH", "BUILD_SOURCEBRANCH", "CHANGE_BRANCH", "BRANCH_NAME",
)  # fmt: skip


def commit() -> str:
    return _pull_request_head() or _first_set(COMMIT_VARIABLES) or _git("rev-parse", "HEAD")


def branch() -> str:
    name = _first_set(BRANCH_VARIABLES) or _git("branch", "--show-current")
    return name.removeprefix("refs/heads/")


def _pull_request_head() -> str:
    """On GitHub, `GITHUB_SHA` is that of a trial merge, which the pull request does not show."""
    with suppress(KeyError, OSError, TypeError, ValueError):
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return event["pull_request"]["head"]["sha"]
    return ""


def _first_set(variables: tuple[str, ...]) -> str:
    return next(filter(None, map(os.environ.get, variables)), "")


def _git(*arguments: str) -> str:
    """Blank outside a repository, or without git."""
    with suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
        return done.stdout.decode(errors="replace").strip()
    return ""
