"""One [[exports]] entry."""

from pydantic import Field, field_serializer, field_validator

from schemas.settings.secrets import masked
from schemas.settings.section import Section


class Export(Section):
    """Tables that are copied somewhere else after each run."""

    to: str = Field(min_length=1, repr=False)
    """A .xlsx, .csv or .parquet file, `postgresql://...`, `sqlite:///FILE` or `s3://BUCKET/PREFIX`."""
    tables: tuple[str, ...] = Field(default=("latest",), min_length=1)
    """The tables to copy."""

    @field_serializer("to", when_used="json")
    def _masked_address(self, address: str) -> str:
        return masked(address)

    @field_validator("tables")
    @classmethod
    def _each_once(cls, tables: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(tables))
