"""Gives a command an option for each of extraction's settings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_type_hints

import typer

from pipeline.batch.settings import ExtractionSettings

Command = Callable[..., None]


def with_settings(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """The command's first parameter takes the settings, and the rest are its own options."""
    names = [name for name in ExtractionSettings.model_fields if name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**options: Any) -> None:
            command(ExtractionSettings(**{name: options.pop(name) for name in options.keys() & names}), **options)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*map(_parameter, names), *own)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def option(name: str) -> Any:
    """How the command line takes a setting."""
    field = ExtractionSettings.model_fields[name]
    shown: dict[str, Any] = {"metavar": field.title, "help": field.description, "case_sensitive": False}
    return typer.Argument(**shown) if name == "source" else typer.Option(f"--{name.replace('_', '-')}", **shown)


def _parameter(name: str) -> inspect.Parameter:
    field = ExtractionSettings.model_fields[name]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else field.default,
        annotation=Annotated[get_type_hints(ExtractionSettings)[name], option(name)],
    )
