DAEMON := $(BUILD)/sbin/sbxpolicyd

all: $(DAEMON)
install: install-daemon
.PHONY: install-daemon

$(DAEMON): $(call objects,plain,$(DAEMON_SOURCES)) $(BUILD)/libsbxsh.a
	@mkdir -p $(@D)
	$(CC) -pie $(LINKING) $(LDFLAGS) -o $@ $^ $(POLICY_LIBS) -lseccomp

install-daemon: all
	install -D -t "$(DESTDIR)$(PREFIX)/sbin" $(DAEMON)
