# `make run` builds the program with clspec and runs it. `make build/plain` builds it without.
CLSPEC ?= clspec
CFLAGS ?= -O2 -Wall -Wextra
LDLIBS += -lOpenCL -pthread

build/enhance: build/main.o build/clspec.o
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

# gen runs on every build and touches only what changed, so an idle build compiles nothing.
build/clspec.c: FORCE
	$(CLSPEC) gen src -o build

build/clspec.o: build/clspec.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

build/main.o: src/main.c $(wildcard src/*.h)
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

build/plain: build/main.o
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

run: build/enhance
	build/enhance

clean:
	rm -rf build

.PHONY: run clean FORCE
