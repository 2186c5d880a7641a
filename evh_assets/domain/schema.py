"""The base of every file's schema."""

import functools
from typing import get_args

from pydantic import BaseModel, ConfigDict


class FileModel(BaseModel):
    """Unknown keys load, so that no file is lost to one; `evh validate` reports them."""

    # Schemas are built on first use, since most commands read few kinds of file.
    model_config = ConfigDict(
        extra="allow",
        defer_build=True,
        protected_namespaces=(),
        json_schema_extra={"additionalProperties": False},
    )


@functools.cache
def inner_models(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """Each key that a file may have at this level, with the model of what it holds, if any."""
    return {
        field.alias or name: next(
            (
                kind
                for kind in (field.annotation, *get_args(field.annotation))
                if isinstance(kind, type) and issubclass(kind, BaseModel)
            ),
            None,
        )
        for name, field in model.model_fields.items()
    }
