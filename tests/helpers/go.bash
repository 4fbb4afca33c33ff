# Builds the Go programs under test. tests/setup/go.sh does so first, which fills Go's cache.

go_command() {
    if [[ $1 == 1.19 ]]; then command -v go; else echo "$BTKIT_TOOLS/go-$1/bin/go"; fi
}

# build_go RELEASE NAME [FLAG...]: makes ./NAME from NAME.go and NAME_*.go.
build_go() {
    local sources=("$ROOT/tests/programs/go/$2"*.go)
    GOCACHE=$BTKIT_TOOLS/go-cache GOTOOLCHAIN=local CGO_ENABLED=${CGO_ENABLED:-1} CC=${CC:-gcc} \
        env -u CFLAGS -u LDFLAGS "$(go_command "$1")" build -o "$2" "${@:3}" "${sources[@]}"
}

build_go_aarch64() {
    GOARCH=arm64 CC=aarch64-linux-gnu-gcc build_go 1.26 "$@"
}
