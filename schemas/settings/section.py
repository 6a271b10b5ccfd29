"""The base of every section of volmill.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable, and closed to unknown keys so that a typo cannot pass for a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")
