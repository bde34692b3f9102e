"""Runs against the installed wheel, in the release suite."""

import asyncio
import os
import socket
import sys
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pulumi
import pytest
from pulumi.runtime import MockCallArgs, MockResourceArgs, Mocks

import pulumi_mlsched as mlsched
from pulumi_mlsched import _program
from pulumi_mlsched.testing import Deployment, Endpoint, InvalidProgramError, NotCheckedWarning, NotKnownError, load

MONDAY_NOON, SUNDAY_NOON = "2027-01-04T12:00Z", "2027-01-03T12:00Z"
OFFICE = {"name": "day", "days": "mon-fri", "opens_at": "09:00", "closes_at": "17:00"}


@pytest.fixture(autouse=True)
def _no_server_and_no_plugin(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("H2O_CLOUD_ENVIRONMENT", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("H2O_CLOUD_CLIENT_PLATFORM_TOKEN", "token")
        monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "pulumi-home"))
        yield
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "pulumi-home").exists()


def scaling(name: str = "gpu", count: Any = 2, **inputs: Any) -> None:
    windows = [{**OFFICE, "desired_replicas": count}]
    defaults: dict[str, Any] = {"workspace": "fraud", "deployment": "gpu", "windows": windows}
    mlsched.DeploymentSchedule(name, **(defaults | inputs))


def routing(**inputs: Any) -> None:
    windows: Any = [{**OFFICE, "target_deployment": "gpu"}]
    mlsched.EndpointSchedule("scoring", workspace="fraud", endpoint="score", windows=windows, **inputs)


class Other(pulumi.CustomResource):
    zone: pulumi.Output[str]

    def __init__(self, name: str, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("other:index:Thing", name, {"zone": None}, opts)


class Answers(Mocks):
    def new_resource(self, args: MockResourceArgs) -> tuple[str, dict[str, Any]]:
        return args.name, {**args.inputs, "zone": "Asia/Tokyo"}

    def call(self, args: MockCallArgs) -> Any:
        return {"configuredReplicas": 7}


def test_a_gpu_follows_its_traffic_through_two_years_with_few_calls(monkeypatch: pytest.MonkeyPatch) -> None:
    def program() -> None:
        holiday: Any = [{"name": "holiday", "dates": ["2027-03-26"], "target_deployment": "cpu"}]
        route: Any = {"exceptions": holiday, "timezone": "Europe/Berlin", "default_target": "cpu"}
        routing(**route)
        windows = [{**OFFICE, "target_deployment": "gpu"}]
        gpu = mlsched.scale_with_traffic_output(windows=windows, deployment="gpu", replicas=3, warm_up="1h", **route)
        scaling(windows=gpu.windows, exceptions=gpu.exceptions)

    schedules = load(program)
    calls: list[object] = []
    run = _program.run

    def counted(*arguments: str, given: str) -> str:
        calls.append(arguments)
        return run(*arguments, given=given)

    monkeypatch.setattr(_program, "run", counted)
    for step in range(2 * 365 * 48):
        at = datetime(2027, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=30 * step)
        local = at.astimezone(ZoneInfo("Europe/Berlin"))
        works, hour = local.weekday() < 5 and local.date() != date(2027, 3, 26), local.hour + local.minute / 60
        assert schedules.target_at("score", local) == ("gpu" if works and 9 <= hour < 17 else "cpu")
        assert schedules.replicas_at("gpu", at) == (3 if works and 8 <= hour <= 17 else 0)
    assert len(calls) <= 3


def test_scale_with_traffic_takes_the_date_from_the_test() -> None:
    def program() -> None:
        night = {"name": "night", "days": "sun", "opens_at": "03:00", "closes_at": "06:00", "target_deployment": "gpu"}
        route: Any = {"windows": [night], "timezone": "Europe/Moscow"}
        gpu = mlsched.scale_with_traffic_output(deployment="gpu", replicas=2, warm_up="30m", **route)
        scaling(windows=gpu.windows)

    # Moscow's clocks skipped 02:00 to 03:00 until 2011, so the warm-up had to start before that.
    assert load(program, now="2009-01-01T00:00Z").replicas_at("gpu", "2027-01-03T02:15+03:00") == 2
    assert load(program).replicas_at("gpu", "2027-01-03T02:15+03:00") == 0


def test_what_only_a_server_knows_is_given_and_never_guessed() -> None:
    def program() -> None:
        scaling()
        routing()
        mlsched.OnDemandConfig("sleep", workspace="fraud", deployment="explainer", idle_timeout="15m")

    unknown = load(program)
    assert unknown.replicas_at("gpu", MONDAY_NOON) == 2
    with pytest.raises(NotKnownError, match="configured count"):
        unknown.replicas_at("gpu", SUNDAY_NOON)
    with pytest.raises(NotKnownError, match="default target"):
        unknown.target_at("score", SUNDAY_NOON)
    with pytest.warns(NotCheckedWarning) as caught:
        assert unknown.findings(MONDAY_NOON) == []
    assert len(caught) == 3

    deployments = {"gpu": Deployment(replicas=1, gpus=1), "explainer": Deployment(replicas=4, gpus=0)}
    known = load(program, deployments=deployments, endpoints={"score": Endpoint(default_target=None)})
    assert (known.replicas_at("gpu", SUNDAY_NOON), known.target_at("score", SUNDAY_NOON)) == (1, None)
    assert known.replica_range_at("explainer", SUNDAY_NOON) == (0, 4)
    with pytest.raises(NotKnownError, match="replica_range_at"):
        known.replicas_at("explainer", SUNDAY_NOON)
    assert {each.code for each in known.findings(MONDAY_NOON)} == {"detached-gap", "idle-target"}


def test_findings_have_their_first_time_and_can_be_accepted() -> None:
    def findings(**inputs: Any) -> list[Any]:
        def program() -> None:
            routing(**inputs)
            scaling(count=0, timezone="EST")

        deployments = {"gpu": Deployment(replicas=1, gpus=0), "cpu": Deployment(replicas=1, gpus=0)}
        schedules = load(program, deployments=deployments, endpoints={"score": Endpoint(default_target="cpu")})
        return schedules.findings("2031-01-05T00:00Z")

    outage, warning = findings()
    assert (outage.code, outage.severity, outage.resource) == ("routes-to-zero", "error", "scoring")
    assert outage.first == datetime(2031, 1, 6, 14, tzinfo=timezone.utc)
    assert (warning.code, warning.resource, warning.first) == ("fixed-offset-zone", "gpu", None)
    assert findings(accept_findings=["routes-to-zero"]) == [warning]


def test_one_exception_has_every_error_in_pythons_names_and_no_secret() -> None:
    def program() -> None:
        scaling("a", windows=[{**OFFICE, "desired_replica": 2}])
        scaling("b", deployment="b", default_replicas=-1)
        scaling("c", deployment="c", timezone=pulumi.Output.secret("Hidden/Zone"))
        scaling("d", deployment="d", timezone=Other("other").zone)
        scaling("e", deployment="e")
        scaling("f", deployment="e")

    with pytest.raises(InvalidProgramError) as raised:
        load(program)
    found = {each.resource: each.code for each in raised.value.diagnostics}
    assert found == {"a": "unknown-key", "b": "bad-count", "c": "unknown-zone", "d": "not-known", "f": "shared-parent"}
    assert "Did you mean desired_replicas?" in str(raised.value)
    assert "b: default_replicas = -1" in str(raised.value)
    assert "Hidden" not in str(raised.value)

    with pytest.raises(InvalidProgramError, match="warm_up"):
        load(lambda: mlsched.scale_with_traffic_output(windows=[], deployment="gpu", replicas=1, warm_up="soon"))


def test_an_error_that_depends_on_the_date_comes_with_the_findings() -> None:
    windows = [{"name": "night", "days": "sun", "opens_at": "02:30", "closes_at": "06:00", "desired_replicas": 1}]
    on_kubernetes = {"workspace": None, "namespace": "ml", "replicas": 2}
    schedules = load(lambda: scaling("gpu", 1, windows=windows, timezone="Europe/Berlin", **on_kubernetes))
    with pytest.raises(InvalidProgramError, match="clock-change"):
        schedules.findings("2027-01-01T00:00Z")


def test_names_and_times_are_never_guessed() -> None:
    def program() -> None:
        scaling()
        scaling("other", 5, workspace=None, namespace="ml", replicas=1, kubeconfig=Other("cluster").zone)

    schedules = load(program)
    assert [schedules.replicas_at(name, MONDAY_NOON) for name in ("fraud/gpu", "ml/gpu")] == [2, 5]
    with pytest.raises(LookupError, match="Write 'fraud/gpu' or 'ml/gpu'"):
        schedules.replicas_at("gpu", MONDAY_NOON)
    with pytest.raises(LookupError, match="Did you mean 'gpu'"):
        schedules.replicas_at("gpus", MONDAY_NOON)
    with pytest.raises(InvalidProgramError) as raised:
        load(program, deployments={"gpus": Deployment(replicas=1), "gpu": Deployment(replicas=1)})
    assert [each.code for each in raised.value.diagnostics] == ["unknown-deployment", "ambiguous-name"]
    for time in ("2027-01-04 12:00", "2027-01-04", datetime(2027, 1, 4, 12)):  # noqa: DTZ001
        with pytest.raises(ValueError, match="has no time zone"):
            schedules.replicas_at("fraud/gpu", time)
    with pytest.raises(LookupError, match="declares no mlsched resource"):
        load(lambda: Other("alone"))


def test_mocks_and_presets_answer_for_servers() -> None:
    def program() -> None:
        count = mlsched.get_deployment_schedule_output(workspace="fraud", deployment="old").configured_replicas
        scaling(count=count, timezone=Other("other").zone)

    assert load(program, mocks=Answers()).replicas_at("gpu", "2027-01-04T09:00+09:00") == 7
    with pytest.raises(InvalidProgramError, match="mocks"):
        load(program)

    def from_preset() -> None:
        scaling(windows=mlsched.get_schedule_presets_output().presets[0].windows)

    window = {"name": "day", "start_cron": "0 8 * * 1-5", "end_cron": "0 18 * * 1-5", "desired_replicas": 3}
    assert load(from_preset, presets={"office": [{**window, "timezone": "UTC"}]}).replicas_at("gpu", MONDAY_NOON) == 3
    with pytest.raises(InvalidProgramError, match="presets"):
        load(from_preset)


def test_other_resources_and_an_event_loop_do_not_matter() -> None:
    def program() -> None:
        parent = pulumi.ComponentResource("team:index:Model", "model")
        pulumi.export("zone", Other("other", pulumi.ResourceOptions(parent=parent)).zone)
        pulumi.StackReference("team/base/prod").require_output("name")
        pulumi.runtime.invoke("other:index:getRegion", {})
        scaling(opts=pulumi.ResourceOptions(parent=parent))
        scaling("eu", 4, opts=pulumi.ResourceOptions(provider=mlsched.Provider("eu")))

    async def in_a_loop() -> list[int]:
        schedules = load(program)
        return [schedules.replicas_at(name, MONDAY_NOON) for name in ("default/fraud/gpu", "eu/fraud/gpu")]

    assert asyncio.run(in_a_loop()) == [2, 4]


def test_transforms_give_a_warning() -> None:
    with pytest.warns(NotCheckedWarning, match="transforms"):
        load(lambda: scaling(opts=pulumi.ResourceOptions(transforms=[lambda _: None])))


PROJECT = {
    "Pulumi.yaml": """name: shop
runtime: python
main: src/
config:
  count: { type: integer, default: 1 }
  hours:
    value: { opens: 09:00, closes: 11:00 }
""",
    "Pulumi.prod.yaml": "config:\n  shop:count: 6\n  shop:hours: { closes: 17:00 }\n  shop:key: { secure: abc }\n",
    "src/name.txt": "gpu",
    "src/__main__.py": "import shop_schedules\n",
    "src/shop_schedules.py": """import pathlib, pulumi, pulumi_mlsched
config = pulumi.Config()
hours = config.require_object("hours")
window = {"name": "day", "days": "daily", "opens_at": hours["opens"], "closes_at": hours["closes"]}
pulumi_mlsched.DeploymentSchedule("a", workspace="w", deployment=pathlib.Path("name.txt").read_text(),
    default_replicas=0, windows=[{**window, "desired_replicas": config.require_int("count")}])
""",
}


def test_a_project_runs_anew_with_each_stacks_config(tmp_path: Path) -> None:
    (tmp_path / "src").mkdir()
    for name, text in PROJECT.items():
        (tmp_path / name).write_text(text)
    before = (Path.cwd(), sys.path[:], dict(os.environ))

    loaded = [load(tmp_path), load(tmp_path, stack="prod"), load(tmp_path, stack="prod", config={"count": 9})]
    assert [each.replicas_at("gpu", "2027-01-04T10:00Z") for each in loaded] == [1, 6, 9]
    assert [each.replicas_at("gpu", MONDAY_NOON) for each in loaded] == [0, 6, 9]
    assert (Path.cwd(), sys.path, dict(os.environ)) == before
    with pytest.raises(FileNotFoundError, match=r"Pulumi\.prdo\.yaml"):
        load(tmp_path, stack="prdo")
    (tmp_path / "src/__main__.py").write_text("1 / 0")
    with pytest.raises(ZeroDivisionError):
        load(tmp_path)
