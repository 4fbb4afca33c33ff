/* Where each release of PHP keeps what the reader needs, in a 64-bit build without ZTS. */
#pragma once

#include "runtime/layout.h"

struct php_layout {
    struct {
        uint64_t functions, frame;
    } globals;
    struct {
        uint64_t opcode, function, object, flags, caller;
    } frame;
    struct {
        uint64_t type, name, class, module, opcode_count, opcodes, file;
    } function;
    struct {
        uint64_t size, line;
    } opcode;
    struct {
        uint64_t type, length, bytes;
    } string;
    struct {
        uint64_t frame, delegate;
    } generator;
    uint64_t class_name;
};

/* The same in every release, since they lead to the version: HashTable, zend_module_entry. */
enum { PHP_TABLE_BUCKETS = 16, PHP_TABLE_COUNT = 28, PHP_MODULE_API = 4 };

/* `api` is ZEND_MODULE_API_NO. False for one that is not known. */
bool php_layout_init(struct php_layout *layout, unsigned api);
