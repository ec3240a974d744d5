"""From verdicts to events: places on the roll, one id a defect, gaps and alarms."""
