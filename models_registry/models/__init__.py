from models_registry.models.calls import (
    Call,
    Driver,
    Job,
    Lane,
    ModelVersion,
    Reminder,
    Spend,
    Throttle,
)
from models_registry.models.registry import Arm, Price, Provider

__all__ = [
    "Arm",
    "Call",
    "Driver",
    "Job",
    "Lane",
    "ModelVersion",
    "Price",
    "Provider",
    "Reminder",
    "Spend",
    "Throttle",
]
