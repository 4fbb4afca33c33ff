$(BUILD)/demo/bank: examples/demo/bank.c | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(CC) -O2 -g -pthread -o $@ $<

.PHONY: demo
demo: $(BUILD)/demo/bank ## build, start a program that hangs, and show its stacks
	@$(MAKE) -s $(PARALLEL) all
	@$< & bank=$$!; trap 'kill $$bank' EXIT; sleep 1; PATH=$(abspath $(BUILD))/bin:$$PATH; \
	echo; echo "btstack $$bank"; echo; btstack $$bank
