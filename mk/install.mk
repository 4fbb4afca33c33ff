INSTALL ?= install

COMMANDS := $(notdir $(PROGRAMS))
SHARE := $(DESTDIR)$(PREFIX)/share
FORMAT_PAGE := $(BUILD)/man/btkit-stream.5
RELEASE := btkit-$(VERSION)
DEB_ARCHITECTURE = $(shell dpkg --print-architecture)

$(FORMAT_PAGE): docs/format.md
	@mkdir -p $(@D)
	lowdown -s -Tman -M title=btkit-stream -M section=5 -M 'source=btkit $(VERSION)' -o $@ $<

.PHONY: install uninstall dist deb
install: $(PROGRAMS) $(FORMAT_PAGE) ## install under PREFIX (/usr/local)
	$(INSTALL) -D -t '$(DESTDIR)$(PREFIX)/bin' $(PROGRAMS)
	$(INSTALL) -D -m 644 -t '$(SHARE)/man/man1' $(COMMANDS:%=docs/man/%.1)
	$(INSTALL) -D -m 644 -t '$(SHARE)/man/man5' $(FORMAT_PAGE)
	$(INSTALL) -D -m 644 -t '$(SHARE)/doc/btkit' README.md CHANGELOG.md LICENSE
	$(INSTALL) -D -m 644 -t '$(SHARE)/doc/btkit/docs' $(wildcard docs/*.md)
	cp -R docs/images '$(SHARE)/doc/btkit/docs/'
	cp -R examples '$(SHARE)/doc/btkit/'
	for command in $(COMMANDS); do \
		$(INSTALL) -D -m 644 packaging/completion.bash '$(SHARE)/bash-completion/completions/'$$command; \
	done

uninstall: ## remove what install put there
	rm -f $(foreach command,$(COMMANDS),'$(DESTDIR)$(PREFIX)/bin/$(command)' \
		'$(SHARE)/man/man1/$(command).1' '$(SHARE)/bash-completion/completions/$(command)')
	rm -rf '$(SHARE)/man/man5/$(notdir $(FORMAT_PAGE))' '$(SHARE)/doc/btkit'

dist: ## make build/btkit-VERSION.tar.gz from the last commit
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/$(RELEASE).tar.gz HEAD

deb: ## make a Debian package in build/
	rm -rf $(BUILD)/deb
	$(MAKE) $(PARALLEL) install DESTDIR=$(abspath $(BUILD))/deb/debian/btkit PREFIX=/usr
	packaging/deb.sh $(BUILD)/deb $(VERSION) $(abspath $(BUILD))/btkit_$(VERSION)_$(DEB_ARCHITECTURE).deb

.PHONY: test-fresh-root
test-fresh-root: dist ## as root: prove the README's commands in a new Debian root
	rm -rf $(BUILD)/fresh-root
	tests/fresh-root.sh $(abspath $(BUILD))/fresh-root $(BUILD)/$(RELEASE).tar.gz
