"""What a test asks of a program's schedules."""

import bisect
import contextlib
import difflib
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pulumi.runtime import Mocks

from ._evaluate import Finding, ask, finding_of
from ._monitor import Monitor, Presets
from ._project import Project

# One answer has the timelines of 400 days, so that many questions take one call.
_MINUTES_PER_CALL = 365 * 24 * 60


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """What only the server knows of a deployment. None means that it is not known."""

    replicas: int | None = None
    """The configured count."""
    gpus: int | None = None
    """The GPUs of one replica."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is not None and (type(value) is not int or value < 0):
                raise ValueError(f"{name}={value!r} is not a count. Write a whole number, such as 2.")


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """What only the server knows of an endpoint."""

    default_target: str | None
    """None means that it has no default target."""

    def __post_init__(self) -> None:
        target: object = self.default_target
        if target is not None and not (isinstance(target, str) and target.strip()):
            raise ValueError(f"default_target={target!r} is not a name. Write a deployment's name, or None.")


class NotKnownError(Exception):
    """The answer depends on the load, or on something that only the server knows."""


class NotCheckedWarning(UserWarning):
    """The findings may be incomplete."""


def _minute(at: datetime | str) -> int:
    __tracebackhide__ = True
    example = 'Write it like "2027-01-04T09:00+01:00", or give a datetime with a tzinfo.'
    time: object = at
    if isinstance(at, str):
        with contextlib.suppress(ValueError):
            time = datetime.fromisoformat(at.strip().upper().replace("Z", "+00:00"))
    if not isinstance(time, datetime) or not 1971 <= time.year < 3000:
        raise ValueError(f"{at!r} is not a date and a time from 1971 to 2999. {example}")
    if time.utcoffset() is None:
        raise ValueError(f"{at!r} has no time zone. {example}")
    return int(time.timestamp() // 60)


class Schedules:
    """The schedules of one program. `load` makes it.

    Name a deployment or an endpoint as the program does. If two have one name, write "workspace/name".
    """

    def __init__(self, program: Mapping[str, object]) -> None:
        __tracebackhide__ = True
        self._program = program
        self._subjects: list[dict[str, Any]] = ask("subjects", program)["subjects"]
        self._positions: dict[tuple[str, str], list[int]] = {}
        for position, subject in enumerate(self._subjects):
            for name in subject["names"]:
                self._positions.setdefault((subject["type"], name), []).append(position)
        self._timelines: dict[int, list[list[list[Any]]]] = {}

    def replicas_at(self, deployment: str, at: datetime | str) -> int:
        """The count that the schedules ask for."""
        __tracebackhide__ = True
        least, most = self.replica_range_at(deployment, at)
        if least != most:
            raise NotKnownError(
                f"At {at}, the load gives {deployment!r} {least} to {most} replicas. Use replica_range_at."
            )
        return least

    def replica_range_at(self, deployment: str, at: datetime | str) -> tuple[int, int]:
        """The lowest and the highest count. They differ on demand, and with autoscaling."""
        __tracebackhide__ = True
        least, most = self._value_at("deployment", deployment, at)
        if least is None or most is None:
            raise NotKnownError(
                f"At {at}, the count of {deployment!r} depends on its configured count, which only the server knows. "
                f"Give it to load: deployments={{{deployment!r}: Deployment(replicas=...)}}."
            )
        return least, most

    def target_at(self, endpoint: str, at: datetime | str) -> str | None:
        """The deployment that gets the traffic if it is healthy. None when the endpoint has no target."""
        __tracebackhide__ = True
        state, target = self._value_at("endpoint", endpoint, at)
        if state == "unknown":
            raise NotKnownError(
                f"At {at}, {endpoint!r} routes to its default target, which only the server knows. "
                f"Give it to load: endpoints={{{endpoint!r}: Endpoint(default_target=...)}}."
            )
        return None if state == "detached" else str(target)

    def findings(self, at: datetime | str) -> list[Finding]:
        """The findings and warnings of a review made at that time, errors first. Accepted findings are left out."""
        __tracebackhide__ = True
        answer = ask("findings", {**self._program, "from": _minute(at)})
        for reason in answer["notChecked"]:
            warnings.warn(reason, NotCheckedWarning, stacklevel=2)
        return [finding_of(each) for each in answer["findings"]]

    def _position(self, kind: str, name: str) -> int:
        __tracebackhide__ = True
        positions = self._positions.get((kind, name), [])
        if len(positions) == 1:
            return positions[0]
        if positions:
            names = (self._subjects[each]["names"] for each in positions)
            unique = (next(one for one in each if len(self._positions[kind, one]) == 1) for each in names)
            raise LookupError(f"Several {kind}s are called {name!r}. Write {' or '.join(map(repr, unique))}.")
        known = sorted({each["names"][0] for each in self._subjects if each["type"] == kind})
        similar = difflib.get_close_matches(name, known, 1)
        hint = (
            f"Did you mean {similar[0]!r}?" if similar else f"They name {', '.join(map(repr, known[:10])) or 'none'}."
        )
        raise LookupError(f"No schedule of the program names the {kind} {name!r}. {hint}")

    def _value_at(self, kind: str, name: str, at: datetime | str) -> list[Any]:
        __tracebackhide__ = True
        position, minute = self._position(kind, name), _minute(at)
        start = minute - minute % _MINUTES_PER_CALL
        if start not in self._timelines:
            self._timelines[start] = ask("timelines", {**self._program, "from": start})["timelines"]
        timeline = self._timelines[start][position]
        return timeline[bisect.bisect_right(timeline, minute, key=lambda segment: segment[0]) - 1][1:]


def load(
    program: str | os.PathLike[str] | Callable[[], object],
    *,
    stack: str | None = None,
    config: Mapping[str, object] | None = None,
    deployments: Mapping[str, Deployment] | None = None,
    endpoints: Mapping[str, Endpoint] | None = None,
    presets: Presets | None = None,
    mocks: Mocks | None = None,
    now: datetime | str = "2027-01-01T00:00Z",
) -> Schedules:
    """Runs a Pulumi program as the preview of a new stack would, and returns its schedules.

    :param program: The folder of Pulumi.yaml, the program's file, or a function that declares resources.
    :param stack: The stack whose config file is read. Its secrets are left out.
    :param config: More config values. A key with no colon is the project's.
    :param deployments: What the server would say of each deployment, by its name.
    :param endpoints: The same for each endpoint.
    :param presets: The cron windows of each preset, for `get_schedule_presets`.
    :param mocks: Gives the outputs of resources, and the results of lookups and of other providers' functions.
    :param now: When the program runs, for `scale_with_traffic`. It looks at the clock changes of the next 400 days.
    :raises InvalidProgramError: With every error of every resource.
    """
    __tracebackhide__ = True
    project = Project("project", Path.cwd(), program) if callable(program) else Project.at(program)
    monitor = Monitor(mocks, presets, _minute(now))
    values = project.config(stack, config or {})
    with project.prepared() as declare:
        monitor.run(declare, project.name, str(project.root), stack or "test", values)
    if not monitor.declared:
        raise LookupError("The program declares no mlsched resource. Check the path and the config.")
    if monitor.has_transforms:
        message = "Pulumi's mocks do not run transforms, so the schedules are checked without them."
        warnings.warn(message, NotCheckedWarning, stacklevel=2)
    return Schedules(
        {
            # The resources arrive in no fixed order.
            "resources": sorted(monitor.declared, key=lambda each: (each["name"], each["type"])),
            "deployments": {
                name: {key: value for key, value in asdict(each).items() if value is not None}
                for name, each in (deployments or {}).items()
            },
            "endpoints": {name: {"defaultTarget": each.default_target} for name, each in (endpoints or {}).items()},
        }
    )
