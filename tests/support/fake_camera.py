"""A camera that plays a script of raw buffers, for what viky cannot do. Its features are a real GenApi node map."""

from collections import deque
from types import SimpleNamespace

import numpy as np
from genicam import genapi, gentl
from harvesters.core import ImageAcquirer
from harvesters.util.pfnc import dict_by_names

INCOMPLETE = "incomplete"


def _enumeration(name, entries, value="<Value>0</Value>"):
    listed = "".join(f'<EnumEntry Name="{entry}"><Value>{n}</Value></EnumEntry>' for n, entry in enumerate(entries))
    return f'<Enumeration Name="{name}">{listed}{value}</Enumeration>'


_FEATURES = f"""<?xml version="1.0" encoding="utf-8"?>
<RegisterDescription ModelName="Fake" VendorName="Test" StandardNameSpace="None" SchemaMajorVersion="1"
  SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" ToolTip=""
  ProductGuid="00000000-0000-0000-0000-000000000001" VersionGuid="00000000-0000-0000-0000-000000000002"
  xmlns="http://www.genicam.org/GenApi/Version_1_1">
<Category Name="Root"/>
<Port Name="Device"/>
<IntReg Name="Width"><Address>0</Address><Length>4</Length><AccessMode>RO</AccessMode><pPort>Device</pPort>
  <Sign>Unsigned</Sign><Endianess>LittleEndian</Endianess></IntReg>
<Integer Name="PayloadSize"><Value>1000</Value></Integer>
<Integer Name="Height"><Value>64</Value><Min>8</Min><Max>64</Max><Inc>4</Inc></Integer>
<Integer Name="OffsetY"><Value>0</Value><Min>0</Min><pMax>RowsLeft</pMax></Integer>
<IntSwissKnife Name="RowsLeft"><pVariable Name="H">Height</pVariable><Formula>64 - H</Formula></IntSwissKnife>
<Float Name="AcquisitionFrameRate"><Value>1000</Value></Float>
<Boolean Name="ReverseX"><Value>0</Value></Boolean>
<Integer Name="ChunkEncoderValue"><Value>0</Value></Integer>
{_enumeration("AcquisitionMode", ["SingleFrame", "Continuous"])}
{_enumeration("DeviceScanType", ["Areascan", "Linescan"])}
{_enumeration("TriggerSelector", ["AcquisitionStart", "FrameStart"], "<pValue>Selected</pValue>")}
{_enumeration("TriggerMode", ["Off", "On"], "<pValue>Modes</pValue>")}
<Integer Name="Selected"><Value>0</Value></Integer>
<Integer Name="Modes"><pIndex>Selected</pIndex><ValueIndexed Index="0">0</ValueIndexed><ValueDefault>0</ValueDefault>
</Integer>
</RegisterDescription>"""


class Buffer(SimpleNamespace):
    def __getattr__(self, name):
        raise gentl.NotAvailableException(name)


def buffer(frame_id=1, data=bytes(range(8)), width=4, height=2, pixel_format="Mono8", **more):
    code = dict_by_names.get(pixel_format, pixel_format)
    return Buffer(frame_id=frame_id, raw_buffer=bytearray(data), width=width, height=height, pixel_format=code, **more)


class _Port(genapi.AbstractPort):
    plugged = True
    reads = 0

    def is_open(self):
        return True

    def get_access_mode(self):
        return genapi.EAccessMode.RW

    def read(self, address, size):
        if not self.plugged:
            raise gentl.TimeoutException("no answer")
        self.reads += 1
        return bytes(size)


class _Stream:
    node_map = None
    num_underrun = 0

    def __init__(self, script):
        self.script = script
        self.requeued = 0
        self.counts_waiting = True

    @property
    def num_awaiting_delivery(self):
        if not self.counts_waiting:
            raise gentl.NotImplementedException("no such counter")
        return len(self.script)

    def defines_payload_size(self):
        return False

    def queue_buffer(self, used):
        np.frombuffer(used.raw_buffer, np.uint8)[:] = 0
        self.requeued += 1


class FakeAcquirer:
    """Stands where harvesters' `ImageAcquirer` does. Append buffers, or `INCOMPLETE`, to `script`."""

    Events = ImageAcquirer.Events
    min_num_buffers = 1
    device = interface = SimpleNamespace(node_map=None)

    def __init__(self):
        self.script = deque()
        self.stream = _Stream(self.script)
        self.port = _Port()
        self.nodes = genapi.NodeMap()
        self.nodes.load_xml_from_string(_FEATURES)
        self.nodes.connect(self.port, "Device")
        self.remote_device = SimpleNamespace(node_map=self.nodes)
        self.data_streams = [self.stream]
        self.calls = []

    def add_callback(self, event, callback):
        self._on_incomplete = callback

    def start(self):
        self.calls.append("start")

    def stop(self):
        self.calls.append("stop")
        if not self.port.plugged:
            raise gentl.TimeoutException("no answer")

    def destroy(self):
        self.calls.append("destroy")

    def try_fetch(self, timeout, is_raw):
        assert timeout > 0 and is_raw
        self.calls.append("fetch")
        if not self.script:
            return None
        step = self.script.popleft()
        if step == INCOMPLETE:
            return self._on_incomplete.emit(self)
        step.parent = self.stream
        self.nodes.ChunkEncoderValue.value = vars(step).get("encoder", 0)
        return step
