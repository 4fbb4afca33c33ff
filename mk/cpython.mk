# These test programs are compiled against Python's headers.
$(BUILD)/lint/tests/programs/cpython/%: TIDY_FLAGS = \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I python3))
