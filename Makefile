# The build folder has the layout of an installation, so the programs find each other in both.

VERSION := 0.2.0
BUILD   ?= build
PREFIX  ?= /usr/local
CFLAGS  ?= -O2 -g

# Debian 12 has llhttp only as sources. Where they are absent, the library is linked.
LLHTTP_SOURCES ?= /usr/share/llhttp
LLHTTP_HEADERS ?= /usr/share/include/llhttp

WARNINGS  := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
             -Wmissing-prototypes -Wvla -Werror
LANGUAGE  := -std=gnu17 -D_GNU_SOURCE -DSBXSH_VERSION='"$(VERSION)"' -I. -I$(BUILD)/generated \
             -isystem $(LLHTTP_HEADERS)
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong \
             -fstack-clash-protection -fPIC -fvisibility=hidden
LINKING   := -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
SANITIZE  := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

POLICY_LIBS := -lconfig -ljson-c -lresolv -lbsd -lmd
PROXY_LIBS  := -levent_core -lssl -lcrypto -lnghttp2 -lpcre2-8 -lseccomp

LIB_SOURCES     := $(wildcard lib/*/*.c lib/*/*/*.c)
BACKEND_SOURCES := $(wildcard backends/*/*.c)
SHELL_SOURCES   := $(wildcard shell/*/*.c) $(BACKEND_SOURCES)
PROXY_SOURCES   := $(wildcard proxy/*.c proxy/*/*.c)
DAEMON_SOURCES  := $(wildcard policyd/*.c policyd/*/*.c)
CTL_SOURCES     := $(wildcard ctl/*.c ctl/*/*.c)
LLHTTP_OBJECTS  := $(patsubst $(LLHTTP_SOURCES)/%.c,$(BUILD)/llhttp/%.o, \
                              $(wildcard $(addprefix $(LLHTTP_SOURCES)/,api.c http.c llhttp.c)))
PROXY_LIBS      += $(if $(LLHTTP_OBJECTS),,-lllhttp)
UNIT_SOURCES    := $(wildcard tests/unit/*.c) $(LIB_SOURCES) policyd/rate_limit.c \
                   policyd/parser/confine.c \
                   $(filter-out %/main.c shell/client/entry.c shell/client/caller.c, \
                                $(SHELL_SOURCES) $(PROXY_SOURCES) $(CTL_SOURCES))

objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

GENERATED := $(BUILD)/generated/filters.inc

LIBEXEC  := $(BUILD)/libexec/sbxsh
PROGRAMS := $(BUILD)/bin/sbxsh $(BUILD)/bin/sbxctl $(LIBEXEC)/sbxproxy

.PHONY: all install clean
.DELETE_ON_ERROR:

all: $(PROGRAMS)

$(BUILD)/plain/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(HARDENING) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/llhttp/%.o: $(LLHTTP_SOURCES)/%.c
	@mkdir -p $(@D)
	$(CC) -I$(LLHTTP_HEADERS) $(CPPFLAGS) $(HARDENING) $(CFLAGS) -c -o $@ $<

$(BUILD)/libsbxsh.a: $(call objects,plain,$(LIB_SOURCES))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/compile-filters: $(BUILD)/plain/backends/confine/filter/compile.o
	$(CC) -pie $(LINKING) $(LDFLAGS) -o $@ $^ -lseccomp

$(BUILD)/generated/filters.inc: $(BUILD)/compile-filters
	@mkdir -p $(@D)
	$< >$@

$(BUILD)/plain/backends/confine/privileges.o \
$(BUILD)/sanitized/backends/confine/privileges.o: \
    $(BUILD)/generated/filters.inc

# Static, so that no loader variable acts outside the sandbox; see shell/client/entry.c.
$(BUILD)/bin/sbxsh: $(call objects,plain,$(SHELL_SOURCES)) $(BUILD)/libsbxsh.a
	@mkdir -p $(@D)
	$(CC) -static-pie -Wl,--wrap=__libc_start_main $(LINKING) $(LDFLAGS) -o $@ $^ $(POLICY_LIBS)

$(BUILD)/bin/sbxctl: $(call objects,plain,$(CTL_SOURCES)) $(BUILD)/libsbxsh.a
	@mkdir -p $(@D)
	$(CC) -pie $(LINKING) $(LDFLAGS) -o $@ $^ $(POLICY_LIBS)

$(LIBEXEC)/sbxproxy: $(call objects,plain,$(PROXY_SOURCES)) $(LLHTTP_OBJECTS) $(BUILD)/libsbxsh.a
	@mkdir -p $(@D)
	$(CC) -pie $(LINKING) $(LDFLAGS) -o $@ $^ $(POLICY_LIBS) $(PROXY_LIBS)

$(BUILD)/unit: $(call objects,plain,$(UNIT_SOURCES)) $(LLHTTP_OBJECTS)
	$(CC) -pie $(LINKING) $(LDFLAGS) -o $@ $^ $(POLICY_LIBS) $(PROXY_LIBS) -lcunit

$(BUILD)/unit-sanitized: $(call objects,sanitized,$(UNIT_SOURCES)) $(LLHTTP_OBJECTS)
	$(CC) $(SANITIZE) -o $@ $^ $(POLICY_LIBS) $(PROXY_LIBS) -lcunit

install: all
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(filter $(BUILD)/bin/%,$(PROGRAMS))
	install -D -t "$(DESTDIR)$(PREFIX)/libexec/sbxsh" $(filter $(LIBEXEC)/%,$(PROGRAMS))

clean:
	$(RM) -r $(BUILD)

# A folder that generates or installs files of its own has the rules beside them.
include $(wildcard */build.mk */*/build.mk)
include tools/tasks.mk

-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d $(BUILD)/*/*/*/*/*.d)
