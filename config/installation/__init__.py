"""The data folder, and the PostgreSQL and Redis servers that run from it."""
