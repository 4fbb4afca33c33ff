"""Prints how many frames btunwind walked for the stream on standard input."""

import sys

import msgpack

FRAME_SIZE = 32

print(sum(len(body["frames"]) // FRAME_SIZE for kind, body in msgpack.Unpacker(sys.stdin.buffer) if kind == "stack"))
