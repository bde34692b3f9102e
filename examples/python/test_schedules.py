from pathlib import Path

from pulumi_mlsched.testing import Deployment, load

schedules = load(
    Path(__file__).parent,
    deployments={
        "scorer-gpu": Deployment(replicas=2, gpus=1),
        "scorer-cpu": Deployment(replicas=2, gpus=0),
        "explainer": Deployment(replicas=1, gpus=0),
    },
)


def test_the_gpu_starts_before_its_traffic() -> None:
    assert schedules.replicas_at("scorer-gpu", "2027-01-04T08:45+01:00") == 2
    assert schedules.target_at("score", "2027-01-04T08:45+01:00") == "scorer-cpu"
    assert schedules.target_at("score", "2027-01-04T09:00+01:00") == "scorer-gpu"


def test_a_review_finds_nothing() -> None:
    assert schedules.findings("2027-01-01T00:00Z") == []
