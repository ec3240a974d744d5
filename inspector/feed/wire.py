"""Messages to bytes and back."""

from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from inspector.feed.messages import (
    Alarm,
    CameraEvent,
    Defect,
    Event,
    FrameMessage,
    Gap,
    Item,
    Message,
    Review,
    RollEvent,
    SettingsEvent,
    Status,
)

KnownMessage = FrameMessage | Defect | Gap | Item | CameraEvent | RollEvent | SettingsEvent | Review | Alarm | Status
KNOWN: TypeAdapter[Message] = TypeAdapter(Annotated[KnownMessage, Field(discriminator="type")])


def topic(message: Message) -> bytes:
    """`TYPE/CAMERA/`. The last slash keeps a subscription to `cam1` from matching `cam10`."""
    return f"{message.type}/{message.camera or ''}/".encode()


def encode(message: Message) -> bytes:
    return message.model_dump_json().encode()


def decode(body: bytes) -> Message:
    """The typed message. One of an unknown kind comes back as a bare `Event`, so that its `seq` still counts."""
    try:
        return KNOWN.validate_json(body)
    except ValidationError:
        return Event.model_validate_json(body)


def is_known(message: Message) -> bool:
    return type(message) is not Event
