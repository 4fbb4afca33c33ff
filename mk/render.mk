BUILD_PACKAGES += libyajl-dev
LIBRARIES += -lyajl
