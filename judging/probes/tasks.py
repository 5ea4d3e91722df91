"""Registers the probes' builder and advancer."""

from judging.probes import services
from reviews import answers

answers.register_purpose(services.PURPOSE)
