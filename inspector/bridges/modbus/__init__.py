"""The bridge to a PLC. Only `server` needs pymodbus."""
