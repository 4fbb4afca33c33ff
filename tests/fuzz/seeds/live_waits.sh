#!/usr/bin/env bash
# Writes the fdinfo of a locked file, and a reply for a TCP and for a Unix socket.
set -euo pipefail

exec 9>"$1/locked"
flock 9
cat /proc/self/fdinfo/9 >"$1/fdinfo"
python3 - "$1" <<'END'
import struct, sys
loopback = bytes([127, 0, 0, 1]) + bytes(12)
bodies = {
    "tcp": struct.pack("=4B2H16s16s8I", 2, 1, 0, 0, 80, 80, loopback, loopback, *[1] * 8),
    "unix": struct.pack("=4B3I2H4s2HI", 1, 1, 1, 0, 1, 0, 0, 8, 0, b"\0abc", 8, 2, 1),
}
for name, body in bodies.items():
    with open(f"{sys.argv[1]}/{name}", "wb") as file:
        file.write(struct.pack("=I2H2I", 16 + len(body), 20, 2, 0, 0) + body)
END
