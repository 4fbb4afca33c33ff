#include "capture/linux/stop/register_block.h"

#include "capture/linux/stop/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

size_t register_set_read(pid_t tid, unsigned note, void *data, size_t size)
{
    struct iovec piece = {data, size};
    return tracee_request(PTRACE_GETREGSET, tid, note, (uintptr_t)&piece) ? piece.iov_len : 0;
}

bool register_set_write(pid_t tid, unsigned note, const void *data, size_t size)
{
    struct iovec piece = {without_const(data), size};
    return tracee_request(PTRACE_SETREGSET, tid, note, (uintptr_t)&piece);
}

bool register_block_read(struct register_block *block, pid_t tid, const struct arch *arch)
{
    size_t size = register_set_read(tid, NT_PRSTATUS, block->storage, sizeof(block->storage));
    block->bytes = (struct bytes){(const uint8_t *)block->storage, size};
    return size == (size_t)arch->linux_registers.word_count * arch->encoding.word_size;
}

bool register_block_write(struct register_block *block, pid_t tid)
{
    return register_set_write(tid, NT_PRSTATUS, block->storage, block->bytes.size);
}

void register_block_set_word(struct register_block *block, const struct arch *arch, unsigned index,
                             uint64_t value)
{
    uint32_t narrow = (uint32_t)value;
    size_t size = arch->encoding.word_size;
    memcpy((char *)block->storage + index * size, size == 8 ? (void *)&value : &narrow, size);
}
