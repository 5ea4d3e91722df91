"""Telling other systems: signed webhooks, and the current default for gateways."""
