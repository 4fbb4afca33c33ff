# The JNI test library needs the JDK's headers.
$(BUILD)/lint/tests/programs/hotspot/%: private TIDY_FLAGS = \
	$(addprefix -isystem ,$(wildcard /usr/lib/jvm/java-17-openjdk-*/include \
		/usr/lib/jvm/java-17-openjdk-*/include/linux))
