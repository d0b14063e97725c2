"""The base of every group of settings."""

from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator
from pydantic.fields import FieldInfo


class Located(str):
    """A key or a value as it was typed, with its 'file:line' and the folder that its relative paths start from."""

    where: str
    folder: Path

    @staticmethod
    def at(text: str, where: str, folder: Path) -> Located:
        located = Located(text)
        located.where, located.folder = where, folder
        return located

    def as_path(self) -> Path:
        return (self.folder / Path(self).expanduser()).resolve()


class Settings(BaseModel):
    """A field is a setting, and the string below it is its description."""

    model_config = ConfigDict(
        extra="forbid", validate_default=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Choices may be typed in any case, a list of one without its brackets, and a path from its own file."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if get_origin(kind) is list:
            items = value if isinstance(value, list) else [] if value is None else [value]
            return [_typed(item, get_args(kind)[0]) for item in items]
        return _typed(value, kind)

    def files(self) -> list[Path]:
        """The files that these settings name. Their content decides, with the settings, whether an output is fresh."""
        values = [item for value in vars(self).values() for item in (value if isinstance(value, list) else [value])]
        return [value for value in values if isinstance(value, Path)]


def section_of(field: FieldInfo) -> type[Settings] | None:
    """The group of settings that a field holds, alone or in a mapping, if it holds one."""
    types = field.annotation, *get_args(field.annotation)
    return next((own for own in types if isinstance(own, type) and issubclass(own, Settings)), None)


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, str):
        return value
    if get_origin(kind) is Literal:
        return value.casefold().replace("-", "_")
    if isinstance(value, Located) and Path in (kind, *get_args(kind)):
        return value.as_path()
    return str(value)
