"""Writes one frame in Avro's single-object encoding, with no library and no registry.

python3 examples/gateway/frame.py unit-378 car3/bogie1 41.5 > frame.bin
kcat -P -b 127.0.0.1:9092 -t wheeltapper.frames.running-gear -k unit-378 -z zstd -X partitioner=murmur2 frame.bin
"""

import struct
import sys
import time

# c3 01, then the CRC-64-AVRO fingerprint of schemas/avsc/frame.avsc.
HEADER = bytes.fromhex("c301b1425a2ae0c183ec")
MINUTE_MICROS = 60_000_000


def long(number):
    rest, encoded = (number << 1) ^ (number >> 63), bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes(encoded) + bytes([rest])


def sized(data):
    return long(len(data)) + data


def channel(name, unit, *readings):
    return sized(name.encode()) + sized(unit.encode()) + sized(struct.pack(f"<{len(readings)}f", *readings))


def frame(train, part, start_micros, duration_micros, channels):
    head = sized(train.encode()) + sized(part.encode()) + long(start_micros) + long(duration_micros)
    return HEADER + head + long(len(channels)) + b"".join(channels) + long(0)


if __name__ == "__main__":
    train, part, celsius = sys.argv[1:]
    last_minute = (int(time.time()) // 60 - 1) * MINUTE_MICROS
    channels = [channel("speed", "km/h", 120), channel("A1.temperature", "Cel", float(celsius))]
    sys.stdout.buffer.write(frame(train, part, last_minute, MINUTE_MICROS, channels))
