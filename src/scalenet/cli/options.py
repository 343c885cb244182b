"""Groups of options as flags."""

from typing import Annotated, Any

from cyclopts import Group, Parameter

from scalenet.settings.base import Options

Data = Annotated[str, Parameter(help="A dataset's name, an edge table, a graph file, or a folder.")]


def flags(title: str, place: int, about: str = "", *, defaults: bool | None = None) -> Parameter:
    return Parameter(name="*", group=Group(title, about, sort_key=place), show_default=defaults)


def given(*groups: Options | None) -> dict[str, Any]:
    return {name: value for group in groups if group for name, value in group.given().items()}
