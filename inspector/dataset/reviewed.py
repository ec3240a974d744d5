"""The names by which `export` marks reviews in its folders, and by which `train` and `learn` read them."""

from inspector.names import plain

DEFECTS, DISMISSED = "defects", "dismissed"  # folders of whole frames
ANNOTATIONS = "annotations.json"
NO_LABEL, FALSE_ALARM, TAKEN_BACK = "defect", "false alarm", "mark taken back"  # categories of the annotations


def is_false_alarm(label: str | None) -> bool:
    return plain(label).replace("_", " ").replace("-", " ") == FALSE_ALARM


def is_defect(label: str | None) -> bool:
    return not is_false_alarm(label) and label != TAKEN_BACK
