#!/usr/bin/env bash
# The expressions of a PLT entry, a signal frame and a realigned frame, as the test programs have them.
set -euo pipefail

printf '\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22' >"$1/plt"
printf '\x77\xa0\x01\x06' >"$1/signal"
printf '\x76\x78\x06' >"$1/realigned"
