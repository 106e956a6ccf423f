# make [CC=COMPILER] [RECORD_OPTIONS=--emulate]
SOURCES = chain.c main.c
HEADERS = chain.h
override CFLAGS += -O2 -g
override LDFLAGS += -Wl,--build-id

ifneq ($(findstring clang,$(shell $(CC) --version)),)
override CFLAGS += -fdebug-info-for-profiling
FORMAT = llvm
USE_FLAG = -fprofile-sample-use
else
FORMAT = gcc
USE_FLAG = -fauto-profile
endif

.DELETE_ON_ERROR:

collatz: $(SOURCES) $(HEADERS) collatz.prof
	$(CC) $(CFLAGS) $(USE_FLAG)=collatz.prof $(LDFLAGS) -o $@ $(SOURCES)

collatz-training: $(SOURCES) $(HEADERS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES)

collatz.data: collatz-training training.txt
	trace2prof record -o $@ $(RECORD_OPTIONS) -- ./collatz-training training.txt

# An unchanged profile keeps its timestamp, so the depfile is what says when the export last ran.
# The + has `make -q` and `make -n` look at the profile again, too.
collatz.prof: collatz.prof.d ; +
collatz.prof.d: collatz.data $(if $(wildcard collatz.prof),,FORCE)
	trace2prof export $< --binary collatz-training -f $(FORMAT) -o collatz.prof --depfile $@
	sed -i '1s/^[^:]*:/$@:/' $@

FORCE:

# With `include`, even `make -n` would train, to bring the included file up to date.
$(eval $(file < collatz.prof.d))
