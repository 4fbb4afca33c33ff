# Unpacks Debian's arm64 packages into a folder, leaving the system's package state alone.

# arm64_root NAME PACKAGE...: makes $BTKIT_TOOLS/NAME from the packages and what they depend on.
# SUITE picks another release than the system's.
arm64_root() {
    local root=$BTKIT_TOOLS/$1 work archive link
    shift
    if [[ -e $root/.installed && $(<"$root/.installed") == "$*" ]]; then
        return
    fi
    work=$(mktemp -d)
    mkdir -p "$work/state/lists/partial" "$work/cache/archives/partial"
    : >"$work/status"
    local apt=(apt-get --quiet=2 -o "Dir::State=$work/state" -o "Dir::State::status=$work/status"
        -o "Dir::Cache=$work/cache" -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
    if [[ -n ${SUITE-} ]]; then
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
            "http://deb.debian.org/debian $SUITE main" >"$work/sources.list"
        apt+=(-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-)
    fi
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "$@"

    rm -rf "$root"
    mkdir -p "$root"
    for archive in "$work"/cache/archives/*.deb; do
        dpkg-deb --extract "$archive" "$root"
    done
    # An absolute link would lead out of the folder.
    find "$root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln --symbolic --force --no-dereference --relative "$root$(readlink "$link")" "$link"
    done
    rm -rf "$work"
    echo "$*" >"$root/.installed"
}
