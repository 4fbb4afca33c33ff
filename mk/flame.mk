# The flame graph's style and script are compiled in, as lists of bytes.
FLAME_ASSETS := $(addprefix $(BUILD)/generated/flame/,style.css.inc script.js.inc)

$(FLAME_ASSETS): $(BUILD)/generated/%.inc: lib/render/%
	@mkdir -p $(@D)
	$(call SHOW,embed) od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(BUILD)/obj/lib/render/formats/flame.o $(BUILD)/lint/lib/render/formats/flame.c.ok: $(FLAME_ASSETS)
