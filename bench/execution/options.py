"""Options for where and how a sweep runs. None of them is part of a trial's key."""

from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError

from weakgraph.bench.schemas.records import FrozenModel
from weakgraph.bench.utils.errors import InputError, create_unknown_name_error


class RunOptions(FrozenModel):
    """The options of `weakgraph run`, which are also the keyword arguments of `bench.run`."""

    model_config = ConfigDict(allow_inf_nan=False)

    workers: int | None = Field(default=None, ge=1)
    """The number of concurrent trials. By default, the capacity of the machine or the cluster."""
    address: str | None = None
    """A Ray cluster to join. By default `RAY_ADDRESS`, else a private Ray on this machine."""
    tracking_uri: str | None = None
    """A new sweep's MLflow server. By default `MLFLOW_TRACKING_URI`, else a database in `out`."""
    retry_failed: bool = False
    time_limit: float | None = Field(default=None, gt=0, le=1e8)
    """The maximum duration of one trial, in seconds."""
    cpus_per_trial: int = Field(default=1, ge=1)
    gpus_per_trial: float | None = Field(default=None, ge=0, le=1)
    """The fraction of a GPU for each trial. By default 1 if any GPU is usable."""
    memory_per_trial: float = Field(default=0, ge=0)
    """The gigabytes of memory to reserve for each trial."""
    quiet: bool = False
    """Whether to hide progress."""

    @classmethod
    def from_keywords(cls, **values: Any) -> Self:
        """Validate `values`, and raise InputError for an unknown name or an invalid value."""
        for name in values.keys() - cls.model_fields.keys():
            raise create_unknown_name_error("option", name, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            detail = error.errors()[0]
            raise InputError(f"{detail['loc'][0]} is {detail['input']!r}. {detail['msg']}.") from error
