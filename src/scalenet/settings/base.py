"""What every group of options shares."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from scalenet.errors import InputError, unknown_name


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
        for name in given:
            if name not in cls.model_fields:
                raise unknown_name("option", name, cls.model_fields)
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            where = f"{first['loc'][0]}={first['input']!r}: " if first["loc"] else ""
            raise InputError(f"{where}{reason}.") from None

    def given(self) -> dict[str, Any]:
        """The options that were set, rather than left at their defaults."""
        return self.model_dump(exclude_unset=True)
