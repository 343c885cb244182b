"""What every group of options shares."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from scalenet.errors import InputError, check_options


class Options(BaseModel):
    """An immutable group of options. The string under a field is its help text."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, **given: Any) -> Self:
        """Check options that a user gave, and name the first mistake in plain words."""
        check_options(given, cls.model_fields)
        try:
            return cls(**given)
        except ValidationError as error:
            where, value, reason = first_mistake(error)
            raise InputError(f"{where}={value!r}: {reason}" if where else reason) from None

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that are options of this group."""
        return {name: value for name, value in values.items() if name in cls.model_fields}

    def given(self) -> dict[str, Any]:
        """The options that were set, rather than left at their defaults."""
        return self.model_dump(exclude_unset=True)


def first_mistake(error: ValidationError) -> tuple[str, Any, str]:
    """The option, its value and what is wrong with it."""
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ")
    where = "".join(map(str, first["loc"][:1]))
    return where, first["input"], reason + "." * (reason[-1] not in ".?")
