# A Debian root of the tests' own. Needs root, and debootstrap.

# debian_root_create FOLDER SUITE PACKAGES: the packages are separated by commas.
debian_root_create() {
    local root=$1
    debootstrap --force-check-gpg --variant=minbase --include="$3" "$2" "$root" \
        ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
    # The same proxies and names as this machine.
    apt-config dump | { grep -E '^Acquire::https?::Proxy' || true; } >"$root/etc/apt/apt.conf.d/proxy"
    cp -L /etc/hosts /etc/resolv.conf "$root/etc/"
    # No service is started, and nothing here need survive a power cut.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsynced"
}

# debian_root_run FOLDER COMMAND...: the mounts live in a namespace of their own, and go away with
# it. The root is moved to /, since a plain chroot may not make user namespaces.
debian_root_run() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount sh -ec '
        mount --bind "$1" "$1"
        mount -t proc proc "$1/proc"
        mount --rbind /dev "$1/dev"
        mount --rbind /sys "$1/sys"
        cd "$1"
        shift
        mount --move . /
        exec chroot . "$@"' sh "$@"
}
