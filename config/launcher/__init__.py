"""Runs an installation: its data folder, embedded servers, web server and workers."""
