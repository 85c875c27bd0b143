"""Everything that an operator can set. Each field is also an `ORDSEL_*` variable."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ordsel.tables import TableLimits

MIB = 1 << 20
GIB = 1 << 30

Priority = Literal["idle", "low", "normal"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ORDSEL_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = ""
    data_dir: Path = Path("ordsel-data")
    workers: PositiveInt = 1
    demo: bool = False
    api_key: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_seconds: PositiveInt = 30

    database_url: SecretStr | None = None
    storage_url: str | None = None
    dask_scheduler: str | None = None

    max_upload_bytes: PositiveInt = 2 * GIB
    max_predict_bytes: PositiveInt = 512 * MIB
    max_request_bytes: PositiveInt = 4 * MIB
    max_predict_rows: PositiveInt = 100_000
    max_reply_values: PositiveInt = 24_000_000
    max_reason_rows: PositiveInt = 1000
    max_reason_seconds: PositiveFloat = 120
    max_columns: PositiveInt = 10_000
    max_json_depth: PositiveInt = 32
    idle_seconds: PositiveFloat = 30
    keep_alive_seconds: PositiveFloat = 75
    min_bytes_per_second: PositiveInt = 1024

    rate_limit: PositiveFloat = 100_000
    max_requests: PositiveInt = 2048
    max_uploads: PositiveInt = 32
    max_queued_tasks: PositiveInt = 256
    max_buffered_bytes: PositiveInt = 2 * GIB
    cache_bytes: PositiveInt = 2 * GIB
    helpers: PositiveInt = 2

    job_workers: PositiveInt = 2
    max_queued_jobs: PositiveInt = 256
    job_seconds: PositiveFloat = 6 * 3600
    job_memory_bytes: PositiveInt | None = None
    total_job_memory_bytes: PositiveInt | None = None
    job_attempts: PositiveInt = 3
    job_history_days: PositiveFloat = 30
    lease_seconds: PositiveFloat = 30
    worker_priority: Priority = "low"
    warm_workers: bool = True

    @field_validator("root_path")
    @classmethod
    def _is_prefix(cls, path: str) -> str:
        # Otherwise a path could not tell whether the proxy has removed the prefix.
        own = r"/(v1|v2|docs|metrics|healthz|readyz|openapi\.json)(/|$)"
        if not re.fullmatch(rf"(?!{own})(/\w[\w.~-]*)*/?", path, re.ASCII):
            form = "Write it as /ordsel, and do not start it with one of the service's own paths"
            raise PydanticCustomError("prefix", form)
        return path.rstrip("/")

    @field_validator("database_url")
    @classmethod
    def _is_postgres(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            # After a second @, part of the password would be taken for the host, and be shown.
            pattern = r"postgres(ql)?(\+psycopg)?://[^@]*@?[^@]*"
            form = "postgresql://user:password@host:5432/database, with %40 for an @ in a part"
            _require(url.get_secret_value(), pattern, form, "psycopg", "postgres")
        return url

    @field_validator("storage_url")
    @classmethod
    def _is_bucket(cls, url: str | None) -> str | None:
        if url:
            form = "s3://bucket/prefix, with its address and keys in the AWS_* variables"
            _require(url, r"s3://[\w.-]+(/[\w.=-]+)*/?", form, "s3fs", "s3")
        return url and url.rstrip("/")

    @field_validator("dask_scheduler")
    @classmethod
    def _is_scheduler(cls, address: str | None) -> str | None:
        if address:
            pattern, form = r"(\w+://)?[^@/]+:\d+", "tcp://host:8786"
            _require(address, pattern, form, "distributed", "dask")
        return address

    @property
    def places(self) -> str:
        """Where the catalogue and the files are, in words that hold no password."""
        catalogue = "the database" if self.database_url else self.data_dir
        return " and ".join(map(str, dict.fromkeys((catalogue, self.storage_url or self.data_dir))))

    @property
    def table_limits(self) -> TableLimits:
        return TableLimits(
            max_bytes=self.max_upload_bytes,
            max_columns=self.max_columns,
            max_depth=self.max_json_depth,
            max_rows=self.max_predict_rows,
            max_reply_values=self.max_reply_values,
            max_reason_rows=self.max_reason_rows,
            max_reason_seconds=self.max_reason_seconds,
        )


def _require(value: str, pattern: str, form: str, module: str, extra: str) -> None:
    if not re.fullmatch(pattern, value):
        raise PydanticCustomError("address", "Write it as {form}", {"form": form})
    if find_spec(module) is None:
        remedy = 'It needs an extra. In a clone of Ordsel, run: pip install ".[{extra}]"'
        raise PydanticCustomError("extra", remedy, {"extra": extra})
