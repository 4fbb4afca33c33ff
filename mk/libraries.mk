# How to compile and link against the libraries. These are expanded late, so that `make deps all`
# sees what it has just installed.

# msgpack-c 6 renamed its package and library.
MSGPACK = $(shell $(PKG_CONFIG) --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)

LIBRARY_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags $(MSGPACK) 2>/dev/null)
LIBRARIES += $(shell $(PKG_CONFIG) --libs $(MSGPACK)) -liberty -pthread -lm
