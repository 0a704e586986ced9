# `make install` takes the programs from this list.
PROGRAMS += $(LIBEXEC)/sbxsh-git-sign

all: $(LIBEXEC)/sbxsh-git-sign

$(LIBEXEC)/sbxsh-git-sign: proxy/ssh/sbxsh-git-sign
	install -D $< $@
