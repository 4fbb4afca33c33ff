"""Prints how many frames btunwind walked for the stream on standard input."""

import sys

import msgpack

print(sum(len(body["frames"]) for kind, body in msgpack.Unpacker(sys.stdin.buffer) if kind == "stack"))
