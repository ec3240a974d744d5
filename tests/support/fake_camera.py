"""A camera that plays a script of raw buffers, for what viky cannot do. Its features are a real GenApi node map."""

import struct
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


def _register(name, address, port="Device", length=4, access="RW", sign="Unsigned", cached="WriteThrough"):
    return (
        f'<IntReg Name="{name}"><Address>{address}</Address><Length>{length}</Length><AccessMode>{access}</AccessMode>'
        f"<pPort>{port}</pPort><Cachable>{cached}</Cachable><Sign>{sign}</Sign><Endianess>LittleEndian</Endianess></IntReg>"
    )


# Each chunk's id, and its format for `struct`.
_CHUNKS = {
    "EncoderValue": (0xA1, "<i"),
    "ShaftEncoderCounter": (0xA2, "<I"),
    "FrameID": (0xA3, "<I"),
    "Timestamp": (0xA4, "<Q"),
    "Height": (0xA5, "<I"),
}


def _chunk(name, chunk_id, code):
    sign = "Signed" if code.islower() else "Unsigned"
    register = _register(f"Chunk{name}", 0, f"{name}Port", struct.calcsize(code), "RO", sign)
    return f'{register}<Port Name="{name}Port"><ChunkID>{chunk_id:X}</ChunkID></Port>'


WIDTH, MODE, LOAD, GAIN = 0, 4, 8, 12  # the registers' addresses

_FEATURES = f"""<?xml version="1.0" encoding="utf-8"?>
<RegisterDescription ModelName="Fake" VendorName="Test" StandardNameSpace="None" SchemaMajorVersion="1"
  SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" ToolTip=""
  ProductGuid="00000000-0000-0000-0000-000000000001" VersionGuid="00000000-0000-0000-0000-000000000002"
  xmlns="http://www.genicam.org/GenApi/Version_1_1">
<Category Name="Root"/>
<Port Name="Device"/>
{_register("Width", WIDTH, access="RO")}
{_register("Mode", MODE)}
{_register("Load", LOAD, cached="NoCache")}
{_register("Gain", GAIN)}
<Command Name="UserSetLoad"><pValue>Load</pValue><CommandValue>1</CommandValue></Command>
<Enumeration Name="PixelFormat"><EnumEntry Name="Mono8"><Value>0x01080001</Value></EnumEntry>
  <Value>0x01080001</Value></Enumeration>
<Integer Name="SensorHeight"><Value>64</Value></Integer>
<Integer Name="GevTimestampTickFrequency"><Value>125000000</Value></Integer>
<Integer Name="ShaftEncoderModuleCounterMax"><Value>32767</Value></Integer>
<Integer Name="PayloadSize"><Value>1000</Value></Integer>
<Integer Name="Height"><Value>64</Value><Min>8</Min><Max>64</Max><Inc>4</Inc></Integer>
<Integer Name="OffsetY"><Value>0</Value><Min>0</Min><pMax>RowsLeft</pMax></Integer>
<IntSwissKnife Name="RowsLeft"><pVariable Name="H">Height</pVariable><Formula>64 - H</Formula></IntSwissKnife>
<Float Name="AcquisitionFrameRate"><Value>1000</Value></Float>
<Float Name="ExposureTime"><pIsLocked>Automatic</pIsLocked><Value>100</Value><Min>10</Min><Max>5e6</Max>
  <Unit>us</Unit></Float>
{_enumeration("ExposureAuto", ["Off", "Continuous"], "<pValue>Automatic</pValue>")}
<Integer Name="Automatic"><Value>0</Value></Integer>
<Boolean Name="ReverseX"><Value>0</Value></Boolean>
<Boolean Name="ChunkModeActive"><Value>0</Value></Boolean>
{_enumeration("ChunkSelector", _CHUNKS, "<pValue>SelectedChunk</pValue>")}
<Integer Name="SelectedChunk"><Value>0</Value></Integer>
<Boolean Name="ChunkEnable"><pValue>Enabled</pValue></Boolean>
<Integer Name="Enabled"><pIndex>SelectedChunk</pIndex><ValueIndexed Index="0">0</ValueIndexed>
  <ValueIndexed Index="1">0</ValueIndexed><ValueDefault>0</ValueDefault></Integer>
{"".join(_chunk(name, *form) for name, form in _CHUNKS.items())}
{_enumeration("AcquisitionMode", ["SingleFrame", "Continuous"], "<pValue>Mode</pValue>")}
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


def chunked(transport, pixels, chunks, **info):
    """A buffer as GigE Vision or USB3 Vision lays it out: each chunk's data, then its id and length."""
    parts = [(1, pixels), *((_CHUNKS[name][0], struct.pack(_CHUNKS[name][1], n)) for name, n in chunks.items())]
    trailer = ">II" if transport == "GEV" else "<II"
    data = b"".join(part + struct.pack(trailer, chunk_id, len(part)) for chunk_id, part in parts)
    return Buffer(**{"raw_buffer": data.ljust(1000, b"\xee"), "size_filled": len(data), **info})


class _Port(genapi.AbstractPort):
    plugged = True
    reads = 0
    refusal = None  # what a write of the gain raises
    load_polls = 3  # a user set loads while the command is polled this often

    def __init__(self):
        super().__init__()
        self.registers = {WIDTH: 4, MODE: 0, LOAD: 0, GAIN: 0}

    def is_open(self):
        return True

    def get_access_mode(self):
        return genapi.EAccessMode.RW

    def read(self, address, size):
        if not self.plugged:
            raise gentl.TimeoutException("no answer")
        self.reads += 1
        if address == LOAD and self.registers[LOAD]:
            self.load_polls -= 1
            if not self.load_polls:
                self.registers |= {MODE: 0, LOAD: 0, GAIN: 0}
        return self.registers[address].to_bytes(size, "little")

    def write(self, address, value):
        if address == GAIN and self.refusal:
            raise self.refusal
        self.registers[address] = int.from_bytes(value, "little")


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
        if isinstance(used.raw_buffer, bytearray):
            np.frombuffer(used.raw_buffer, np.uint8)[:] = 0
        self.requeued += 1


class FakeAcquirer:
    """Stands where harvesters' `ImageAcquirer` does. Append buffers, or `INCOMPLETE`, to `script`."""

    Events = ImageAcquirer.Events
    min_num_buffers = 1
    device = interface = Buffer(node_map=None)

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
        return step
