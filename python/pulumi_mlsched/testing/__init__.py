"""Unit tests for schedules, with no engine and no server.

schedules = load(".", deployments={"scorer-cpu": Deployment(replicas=2, gpus=0)})
assert schedules.replicas_at("scorer-gpu", "2027-01-04T08:45+01:00") == 2
assert schedules.findings("2027-01-01T00:00Z") == []
"""

from ._evaluate import Finding, InvalidProgramError
from ._schedules import Deployment, Endpoint, NotCheckedWarning, NotKnownError, Schedules, load

__all__ = [
    "Deployment",
    "Endpoint",
    "Finding",
    "InvalidProgramError",
    "NotCheckedWarning",
    "NotKnownError",
    "Schedules",
    "load",
]
