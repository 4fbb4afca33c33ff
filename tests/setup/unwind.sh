#!/usr/bin/env bash
# Fiber libraries, a tool that rearranges programs, and pprof.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install libboost-context-dev python3-greenlet ruby php-cli bolt-16

# `go tool pprof` has a simpler reader of programs than pprof itself.
if [[ ! -x $BTKIT_TOOLS/pprof/bin/pprof ]]; then
    apt_install golang-go golang-github-google-pprof-dev
    GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$BTKIT_TOOLS/go-cache CGO_ENABLED=0 \
        go build -o "$BTKIT_TOOLS/pprof/bin/pprof" github.com/google/pprof
fi
