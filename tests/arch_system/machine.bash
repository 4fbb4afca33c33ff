# The emulated machine.

SYSTEM=$BTKIT_TOOLS/arm64-system

# Boots it with ./work as /mnt, runs /mnt/guest.sh, and brings back ./out and ./guest.log.
run_guest() {
    local PATH=$PATH:/usr/sbin
    mke2fs -q -t ext4 -d work work.img 500M
    timeout 900 qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on -smp 2 -m 1024 -nic none \
        -nographic -no-reboot -kernel "$SYSTEM"/boot/vmlinuz-* -device nvme,serial=1 \
        -drive "file=$SYSTEM.img,if=none,id=system,format=raw,snapshot=on" \
        -device nvme-ns,drive=system,nsid=1 \
        -drive file=work.img,if=none,id=work,format=raw -device nvme-ns,drive=work,nsid=2 \
        -append 'root=/dev/nvme0n1 rw rootwait init=/init console=ttyAMA0 panic=-1 loglevel=5' \
        </dev/null 3>&-
    debugfs -R 'rdump out guest.log .' work.img
}
