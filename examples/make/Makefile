MLGEN ?= mlgen

build/app: build/main.o
	$(CC) $(LDFLAGS) $^ -o $@

build/layouts.stamp: sensor.yaml
	$(MLGEN) build $< -o build/layouts --stamp $@ --depfile build/layouts.d

build/main.o: main.c build/layouts.stamp
	$(CC) $(CPPFLAGS) $(CFLAGS) -I. -Ibuild/layouts -MMD -MP -c $< -o $@

-include build/layouts.d build/main.d
