"""The `control` and `health` commands."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from inspector.cli import options
from inspector.cli.calibrate import Output, SquareMm, show_calibration
from inspector.cli.outputs import check_output
from inspector.errors import InspectorError

if TYPE_CHECKING:
    from inspector.feed.client import FeedClient
    from inspector.feed.commands import LineState

ANSWER_SECONDS = 3.0  # a running service answers well within this
COMMAND_SECONDS = 130.0  # a change of article may open the cameras again, and again to undo it

app = typer.Typer()
control = typer.Typer(no_args_is_help=True)
app.add_typer(control, name="control")

Feed = Annotated[str | None, typer.Option("--feed", metavar="ENDPOINT", help="By default, that of the state folder.")]
State = Annotated[Path | None, typer.Option("--state", help="The service's state folder, which holds the key.")]
Config = Annotated[Path | None, typer.Option("--config", help="The service's line.toml, in place of --state.")]
Force = Annotated[bool, typer.Option("--force", help="Even if the model cannot inspect the material on the line.")]


@dataclass(frozen=True)
class Target:
    """Which service is meant. The options may stand before the action or after it."""

    feed: str | None = None
    state: Path | None = None
    config: Path | None = None
    as_json: bool = False

    def client(self) -> "FeedClient":
        from inspector.feed.client import FeedClient
        from inspector.feed.location import default_feed
        from inspector.settings.loading import state_folder

        state = self.state or state_folder(self.config)
        feed = self.feed or (None if self.state or self.config else default_feed(state))
        return FeedClient(feed, state=state, timeout=ANSWER_SECONDS)

    def send(self, **payload: Any) -> "LineState":
        from inspector.feed.commands import LineState

        command, client = _checked(payload), self.client()
        client.status()
        return LineState.model_validate(client.command(command, COMMAND_SECONDS))

    def show(self, line: "LineState", *, models: bool = False) -> None:
        from inspector.feed.commands import replaced_notice

        if self.as_json:
            print(line.model_dump_json())
            return
        roll, article = line.roll or "none", line.article or "none"
        doing = f"teaching {line.teaching}" if line.teaching else "paused" if line.paused else "running"
        doing = f"calibrating {line.calibrating.camera}" if line.calibrating else doing
        each = ", ".join(f"{camera} {value:g}" for camera, value in line.sensitivities.items())
        sensitivity = each if len(set(line.sensitivities.values())) > 1 else f"{line.sensitivity:g}"
        print(f"{doing}; roll: {roll}; article: {article}; sensitivity: {sensitivity}")
        for camera, model in line.models.items() if models else ():
            print(f"{camera}: {model.name} ({model.hash})")
        for camera, keys in ((name, each.changed) for name, each in line.setup.items() if each.changed):
            typer.echo(f"{camera} inspects nothing: the article was taught with another {', '.join(keys)}", err=True)
        for path in line.replaced_files:
            typer.echo(replaced_notice(path), err=True)


def _checked(payload: dict[str, Any]) -> Any:
    from pydantic import ValidationError

    from inspector.feed.commands import COMMAND

    try:
        return COMMAND.validate_python({name: value for name, value in payload.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        cause = "should be one line of text" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise InspectorError(f"{first['loc'][-1]}: {cause.removeprefix('Value error, ')}") from None


def _target(
    context: typer.Context, feed: Feed = None, state: State = None, config: Config = None, as_json: options.Json = False
) -> Target:
    """Each option may stand before the action or after it. The context carries those from before."""
    outer = context.obj or Target()
    target = Target(feed or outer.feed, state or outer.state, config or outer.config, as_json or outer.as_json)
    context.obj = target
    return target


@control.callback()
@options.groups(target=_target)
def _choose_service(target: Target) -> None:
    """Tell a running service to start a roll, change the article or its model, pause, calibrate or teach."""


def _action(name: str) -> Callable[[options.Command], options.Command]:
    """Register a function as an action of `control`. The options of `control` take the place of its `target`."""
    return lambda function: control.command(name)(options.groups(target=_target)(function))


@_action("start-roll")
def start_roll(
    target: Target,
    roll: Annotated[str | None, typer.Argument(help="Its id; by default roll-1, roll-2...")] = None,
    article: Annotated[str | None, typer.Option(help="Change to this article first.")] = None,
) -> None:
    """End the open roll, and start the next."""
    target.show(target.send(action="start-roll", roll=roll, article=article))


@_action("end-roll")
def end_roll(
    target: Target, roll: Annotated[str | None, typer.Argument(help="Refuse if the open roll is another.")] = None
) -> None:
    """End the open roll, and grade it."""
    target.show(target.send(action="end-roll", expect=None if roll is None else {"roll": roll}))


@_action("article")
def change_article(target: Target, name: str) -> None:
    """Change to another article."""
    target.show(target.send(action="article", article=name))


@_action("sensitivity")
def set_sensitivity(target: Target, value: float) -> None:
    """Set every camera's sensitivity, until the article changes."""
    target.show(target.send(action="sensitivity", sensitivity=value))


@_action("deploy")
def deploy(
    target: Target,
    model: Path,
    camera: Annotated[str | None, typer.Option(help="Where the cameras have different models.")] = None,
    force: Force = False,
) -> None:
    """Give the article another model, and keep the one before."""
    target.show(target.send(action="deploy", model=str(model.absolute()), camera=camera, force=force), models=True)


@_action("rollback")
def rollback(target: Target) -> None:
    """Go back to the article's model before the last change."""
    target.show(target.send(action="rollback"), models=True)


@_action("reload")
def reload(target: Target, force: Force = False) -> None:
    """Read the articles of line.toml, and their files, again."""
    target.show(target.send(action="reload", force=force), models=True)


@_action("pause")
def pause(target: Target) -> None:
    """Stop inspecting. A camera's frames become gaps, and a file waits."""
    target.show(target.send(action="pause"))


@_action("resume")
def resume(target: Target) -> None:
    """End a pause, or give up teaching or calibrating."""
    target.show(target.send(action="resume"))


@_action("teach")
def teach(
    target: Target,
    name: str,
    frames: Annotated[int | None, typer.Option(help="Of good material, from each camera.  [default: 30]")] = None,
    wait: Annotated[bool, typer.Option(help="Return only once the article is learnt.")] = True,
) -> None:
    """Learn a new article from the next stretch of material, and change to it."""
    line = target.send(action="teach", article=name, frames=frames)
    while wait and line.teaching:
        time.sleep(0.2)
        line = target.send(action="describe")
    if wait and line.teaching_failed:
        raise InspectorError(f"{name} was not taught: {line.teaching_failed}")
    target.show(line)


@_action("calibrate")
def calibrate(
    target: Target,
    camera: Annotated[str | None, typer.Argument(help="Needed where there are several.")] = None,
    square_mm: SquareMm = None,
    output: Output = None,
    wait: Annotated[bool, typer.Option(help="Return only once the camera is calibrated.")] = True,
    forget: Annotated[bool, typer.Option("--forget", help="Drop the camera's calibration instead.")] = False,
) -> None:
    """Have a camera watch for the printed target, and use the calibration from then on."""
    from inspector.calibration.mapping import Calibration

    if output and (forget or not wait):
        raise InspectorError("-o has no effect with --forget or --no-wait")
    if output:
        check_output(output)
    line, advice = target.send(action="calibrate", camera=camera, square_mm=square_mm, forget=forget), None
    if not (wait and line.calibrating):
        target.show(line)
        return
    name = line.calibrating.camera
    while line.calibrating:
        if line.calibrating.advice != advice:
            typer.echo(advice := line.calibrating.advice, err=True)
        time.sleep(0.2)
        line = target.send(action="describe")
    if line.calibration_failed:
        raise InspectorError(f"{name} was not calibrated: {line.calibration_failed}")
    show_calibration(Calibration.model_validate(line.setup[name].geometry["calibration"]), output, target.as_json)


@_action("review")
def review(
    target: Target,
    id: Annotated[str, typer.Argument(help="The defect's id.")],
    decision: Literal["confirmed", "dismissed", "relabelled"],
    label: Annotated[str | None, typer.Option(help="The new label.")] = None,
) -> None:
    """Confirm, dismiss or relabel a defect. It also works while the service is stopped."""
    from inspector.feed.client import NoAnswerError
    from inspector.settings.loading import state_folder

    payload = {"action": "review", "id": id, "decision": decision, "label": label}
    try:
        target.show(target.send(**payload))
    except NoAnswerError:
        from inspector.reviews.deciding import review_without_service

        done = review_without_service(target.state or state_folder(target.config), _checked(payload))
        print(done.model_dump_json() if target.as_json else f"{done.id} is {done.decision}; the service is stopped")


@_action("status")
def status(target: Target) -> None:
    """Show the roll, the article and the articles that there are."""
    target.show(line := target.send(action="describe"), models=True)
    if not target.as_json:
        print(f"articles: {', '.join(line.articles) or 'none'}")


@app.command()
def health(feed: Feed = None, state: State = None, config: Config = None, as_json: options.Json = False) -> None:
    """Exit with 0 if the service answers and is healthy, and else with 1."""
    from inspector.feed.client import NoAnswerError

    try:
        now = Target(feed, state, config, as_json).client().status()
    except NoAnswerError as error:
        typer.echo(f"unhealthy: {error}", err=True)
        raise typer.Exit(1) from None
    verdict = "healthy" if now.healthy else f"unhealthy: {'; '.join(now.faults)}"
    print(now.model_dump_json() if as_json else verdict)
    raise typer.Exit(0 if now.healthy else 1)
