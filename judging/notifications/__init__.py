"""Telling people and programs what happened: notices and webhooks."""
