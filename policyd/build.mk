DAEMON := $(BUILD)/sbin/sbxpolicyd

all: $(DAEMON)
install: install-daemon
.PHONY: install-daemon

$(DAEMON): $(call objects,plain,$(wildcard policyd/*.c)) $(BUILD)/libsbxsh.a
	@mkdir -p $(@D)
	$(CC) -pie $(LINKING) $(LDFLAGS) -o $@ $^ $(POLICY_LIBS)

install-daemon: all
	install -D -t "$(DESTDIR)$(PREFIX)/sbin" $(DAEMON)
