/* sock_diag's replies and fdinfo's locks, in which a process chooses names. */
#include "capture/linux/waits/reader.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum socket_protocol protocol = SOCKET_TCP; protocol < SOCKET_OTHER; protocol++) {
        CLEANUP(sockets_deinit) struct sockets sockets = {.listed = ~0U};
        sockets_parse(&sockets, protocol, (struct bytes){data, size});
        for (uint64_t inode = 0; inode < 4; inode++) {
            const struct socket_entry *socket = sockets_find(&sockets, protocol, inode);
            if (socket) {
                sockets_find_peer(&sockets, protocol, socket);
                sockets_is_inbound(&sockets, protocol, socket);
            }
        }
    }
    AUTO_FREE char *text = allocate_zeroed(size + 1, 1);
    memcpy(text, data, size);
    struct file_lock lock;
    for (const char *rest = text; file_lock_parse_next(&rest, &lock);) {
        if (lock.type > FILE_LOCK_OPEN_FILE) {
            abort();
        }
    }
    return 0;
}
