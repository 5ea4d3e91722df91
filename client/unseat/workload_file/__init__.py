"""`unseat.yaml`: reading it, and making an installation match it."""

from pathlib import Path

USUAL_NAME = "unseat.yaml"
SCHEMA = Path(__file__).with_name("schema.json")  # `python -m config.workload_schema` writes it
TEMPLATE = Path(__file__).with_name("template.yaml")
