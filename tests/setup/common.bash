# What the installers in this folder share. `make test-deps` runs each NAME.sh; all can run twice.

export BTKIT_TOOLS=${BTKIT_TOOLS:-$HOME/.cache/btkit-test-tools}
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

apt_install() {
    "$ROOT/mk/apt-install.sh" "$@"
}

# conda_install NAME SPEC...: makes the conda-forge environment $BTKIT_TOOLS/NAME. Without
# micromamba it says so and goes on: the tests that need the environment are then skipped.
conda_install() {
    local prefix=$BTKIT_TOOLS/$1
    shift
    if [[ -e $prefix/.installed ]]; then
        return
    fi
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is not installed: tests that need $* will be skipped" >&2
        return
    fi
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    touch "$prefix/.installed"
}
