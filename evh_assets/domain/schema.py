"""The base of every file's schema."""

from pydantic import BaseModel, ConfigDict


class FileModel(BaseModel):
    """Unknown keys load, so that no file is lost to one; `evh validate` reports them."""

    # Schemas are built on first use, since most commands read few kinds of file.
    model_config = ConfigDict(extra="allow", defer_build=True, protected_namespaces=())
