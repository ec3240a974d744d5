from dataclasses import replace

from inspector.service.worker.controls import ControlSetter
from inspector_drivers.simulator import Simulator


def test_a_saved_value_that_the_source_refuses_is_an_alarm_and_the_others_are_set():
    reports = []
    ControlSetter(Simulator(), {"exposure": 1e9, "gain": 3}, reports.append)
    alarm, state = reports
    assert "saved exposure cannot be set" in alarm.text
    assert {name: control.value for name, control in state.controls.items()} == {"exposure": 1000, "gain": 3}


def test_only_an_automatic_exposure_is_read_again():
    reports, source = [], Simulator()
    ControlSetter(source, {}, reports.append).report_automatic()
    assert len(reports) == 1

    controls = {"exposure": replace(source.controls()["exposure"], automatic=True)}
    source.controls = lambda: dict(controls)
    setter = ControlSetter(source, {}, reports.append)
    controls["exposure"] = replace(controls["exposure"], value=40)
    setter.report_automatic()
    assert reports[-1].controls["exposure"].value == 40
