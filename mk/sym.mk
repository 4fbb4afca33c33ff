BUILD_PACKAGES += libelf-dev libdwarf-dev libdeflate-dev libzstd-dev liblzma-dev libdebuginfod-dev
