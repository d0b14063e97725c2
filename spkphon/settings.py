"""The base of every group of settings."""

from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", validate_default=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Choices may be typed in any case, and a list of one without its brackets."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if get_origin(kind) is list and not isinstance(value, list):
            value = [] if value is None else [value]
        if get_origin(kind) is Literal and isinstance(value, str):
            return value.casefold().replace("-", "_")
        if get_origin(kind) is list and get_origin(get_args(kind)[0]) is Literal:
            return [str(item).casefold() for item in value]
        return value
