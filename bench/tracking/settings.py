"""MLflow's URIs and environment variables. Importing this module does not import MLflow."""

from pathlib import Path

SQLITE_PREFIX = "sqlite:///"
MLFLOW_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
"""These disable MLflow's telemetry, downloads and informational output."""


def get_sqlite_uri(path: Path) -> str:
    return f"{SQLITE_PREFIX}{path.resolve()}"


def is_server_uri(uri: str) -> bool:
    """Return whether `uri` names a tracking server rather than a database."""
    return uri.startswith(("http", "databricks"))
