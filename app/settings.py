"""Everything that an operator can set. Each field is also an `ORDSEL_*` variable."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.tables import TableLimits

MIB = 1 << 20
GIB = 1 << 30

Priority = Literal["idle", "low", "normal"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ORDSEL_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("ordsel-data")
    workers: PositiveInt = 1
    demo: bool = False
    api_key: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_seconds: PositiveInt = 30

    max_upload_bytes: PositiveInt = 2 * GIB
    max_predict_bytes: PositiveInt = 512 * MIB
    max_request_bytes: PositiveInt = 4 * MIB
    max_predict_rows: PositiveInt = 100_000
    max_columns: PositiveInt = 10_000
    max_json_depth: PositiveInt = 32
    idle_seconds: PositiveFloat = 30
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
    job_attempts: PositiveInt = 3
    job_history_days: PositiveFloat = 30
    lease_seconds: PositiveFloat = 30
    worker_priority: Priority = "low"
    warm_workers: bool = True

    @property
    def table_limits(self) -> TableLimits:
        return TableLimits(
            max_bytes=self.max_upload_bytes,
            max_columns=self.max_columns,
            max_depth=self.max_json_depth,
            max_rows=self.max_predict_rows,
        )
