"""Registers the probes' builder and advancer."""

from judging.probes import services
from models_registry import jobs
from reviews.requests import answer_requests

jobs.builds(services.PURPOSE)(answer_requests)
