"""`rename` and `label`, which jobs, datasets and models each have."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from voxtune.cli import options
from voxtune.errors import InvalidInput

NameFilter = Annotated[str, typer.Option("--name", metavar="TEXT", help="Only those with this in their name.")]


def commands(noun: str) -> dict[str, Callable[..., None]]:
    def change(resource_id: str, as_json: bool, **changes: Any) -> None:
        with options.session(as_json) as session:
            changed = getattr(session.client, f"update_{noun}")(resource_id, **changes)
            labels = ", ".join(f"{key}={value}" for key, value in sorted(changed.labels.items()))
            session.result(changed, [f"{changed.id}: {changed.name or 'no name'}; {labels or 'no labels'}"])

    def rename(
        resource_id: options.Id, name: Annotated[str, typer.Argument(metavar="NAME")], as_json: options.Json = False
    ) -> None:
        """Change the name."""
        change(resource_id, as_json, name=name)

    def label(
        resource_id: options.Id,
        labels: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
        remove: Annotated[list[str] | None, typer.Option(metavar="KEY", help="May be repeated.")] = None,
        as_json: options.Json = False,
    ) -> None:
        """Set or remove labels. The others stay."""
        from voxtune.fields import pairs

        if not (labels or remove):
            raise InvalidInput("Give a label to set, as KEY=VALUE, or one to --remove.")
        change(resource_id, as_json, labels=pairs(labels or []), remove_labels=remove or [])

    return {"rename": rename, "label": label}
