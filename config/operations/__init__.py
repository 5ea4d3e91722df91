"""Running an installation: backups, migrations, health, logs and metrics."""
