"""Messages as one line each, for people."""

from inspector.feed.messages import (
    Alarm,
    Box,
    CameraEvent,
    Defect,
    FrameMessage,
    Gap,
    Item,
    Message,
    Part,
    Reading,
    Review,
    RollEvent,
    SettingsEvent,
    Status,
)
from inspector.feed.sequencer import Expired, NewJournal

PASSED_WORDS = {"ignore": "ignored", "log": "logged only"}


def describe(message: Message) -> str:
    """The local time, the camera, the type and what matters most. Control characters in users' text are escaped."""
    line = f"{message.time.astimezone():%H:%M:%S}  {message.camera or 'line':5} {message.type:8} {details(message)}"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line.rstrip())


def details(message: Message) -> str:
    return ", ".join(str(part) for part in _parts(message) if part)


def _parts(message: Message) -> list[object]:
    match message:
        case Defect(position=position) as defect:
            return [
                f"{defect.id} in frame {defect.frame} of {defect.source}",
                defect.label,
                PASSED_WORDS.get(defect.action),
                _box(defect.box),
                position and f"{position.along_mm / 1000:.3f} m along, {position.across_mm:.0f} mm across",
                f"score {defect.score:.2f}",
                f"merged into {defect.merged_into}" if defect.merged_into else not defect.final and "growing",
            ]
        case Gap(count=count) as gap:
            frames = "frames" if count is None else f"{count} frame{'s' * (count != 1)}"
            return [f"{frames} from {gap.first_frame} not inspected: {gap.reason}", gap.source]
        case Item() as item:
            return [f"{item.label} ({item.confidence:.0%}) in frame {item.frame} of {item.source}", _box(item.box)]
        case Part() as part:
            more = f" and {part.count - 1} more" * (part.count > 1)
            return [f"frame {part.frame}{more} of {part.source}: {part.verdict}", part.reason, *part.defects]
        case Reading(along_mm=along) as reading:
            thirds = (reading.left, reading.middle, reading.right)
            return [
                f"from frame {reading.frame}" if along is None else f"from {along / 1000:.1f} m",
                reading.width_mm and f"width {reading.width_mm:.1f} mm",
                "lightness " + " ".join(f"{third.dl:+z.1f}" if third else "unknown" for third in thirds),
                *(f"{name.replace('_', ' ')} out of tolerance" for name in reading.outside),
            ]
        case FrameMessage() as frame:
            return [f"{frame.frame} {frame.verdict}", frame.reason]
        case CameraEvent() as camera:
            return [camera.state, camera.reason]
        case RollEvent(summary={"grade": {"result": result}}) as roll:
            return [f"{roll.roll} {roll.state}: {result}", roll.article]
        case RollEvent(length_mm=length) as roll:
            return [f"{roll.roll} {roll.state}", roll.article, length and f"{length / 1000:.2f} m"]
        case SettingsEvent() as settings:
            return [f"{name} = {value}" for name, value in settings.changes.items()]
        case Review() as review:
            return [f"{review.id} {'marked as missed' if review.marked else review.decision}", review.label]
        case Alarm() as alarm:
            return [f"{alarm.kind}: {alarm.text}"]
        case Status() as status:
            return ["ended" if status.ended else "healthy" if status.healthy else "not healthy", *status.faults]
        case Expired() as expired:
            return [f"events {expired.first_seq} to {expired.last_seq} have expired from the journal"]
        case NewJournal() as notice:
            return [f"the service has a new journal, {notice.journal}; following that one"]
    return []


def _box(box: Box) -> str:
    return f"{box.width}x{box.height} px at ({box.x}, {box.y})"
