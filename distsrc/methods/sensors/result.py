"""What the sensor methods return."""

from dataclasses import dataclass
from typing import Any

from distsrc.methods.confidence import within_margin
from distsrc.methods.job import Job
from distsrc.native.arrays import Floats, Ints
from distsrc.observations.arrivals import Evidence
from distsrc.result import Record, Result, Standings


@dataclass(kw_only=True)
class SensorResult(Result):
    """An estimate from arrival times. The highest score wins.

    Attributes
    ----------
    sensors, unreached
        How many reports were used, and how many were left out for having no time.
    cascades
        How many cascades reached a sensor.
    scored, exhaustive
        How many nodes were scored, and whether those were all that can be the source.
    time_unit
        If the times were dates, the unit of `mean` and `std`, such as `"days"`.
    fit
        The `mean`, `std` and `noise` at the winner, given or fitted, and the `start` time that
        follows from them: one for each cascade's name, if there are several.
    confidence_model
        The simulated spread on which `candidates` was calibrated.
    """

    sensors: int
    unreached: int
    cascades: int
    scored: int
    exhaustive: bool = True
    time_unit: str | None = None
    fit: Record | None = None
    confidence_model: str | None = None


def report(job: Job, evidence: Evidence, standings: Standings, **fields: Any) -> SensorResult:
    return job.result(
        SensorResult,
        standings,
        sensors=len(evidence.nodes),
        unreached=evidence.unreached,
        cascades=len(evidence.names),
        time_unit=evidence.arrivals.unit,
        **fields,
    )


def confidence_fields(
    job: Job, nodes: Ints, scores: Floats, margin: float, model: str
) -> dict[str, Any]:
    chosen = job.graph.labels.take(within_margin(nodes, scores, margin))
    return {"candidates": chosen, "confidence_model": model}
