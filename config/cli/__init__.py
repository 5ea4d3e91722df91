"""The commands that the server adds to `unseat`. They import what is slow inside themselves."""

from config.cli import analyze, server, users

COMMANDS = [
    server.up,
    server.demo,
    server.down,
    server.worker,
    server.doctor,
    server.backup,
    server.restore,
    analyze.analyze,
    users.user,
]
