# Each target installs what it lacks, configures CMake and builds only what it needs.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
PREFIX ?= /opt/freshet

# Expanded late: the set-up may have just installed Ninja, and a build folder keeps its generator.
generator = $$(test ! -e "$(BUILD)/CMakeCache.txt" && command -v ninja >/dev/null && echo -GNinja)

# $(call build,purpose,targets)
define build
	@scripts/setup --memory "$(BUILD)/unavailable-packages" $(1)
	@cmake -S . -B "$(BUILD)" $(generator) --log-level=NOTICE $(CMAKE_FLAGS)
	@cmake --build "$(BUILD)" --parallel $(JOBS) --target $(2)
endef

.PHONY: all install package test demo bench chart lint format setup clean
.NOTPARALLEL:

all:
	$(call build,build,freshet brcc)

install: all
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package:
	$(call build,package,freshet brcc)
	cd "$(BUILD)" && cpack

test:
	$(call build,test,all)
	cd "$(BUILD)" && ctest --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)

demo:
	$(call build,build,freshet potts)
	"$(BUILD)/examples/potts" $(ARGS)

bench:
	$(call build,build,bench)
	"$(BUILD)/bin/bench" $(ARGS)

lint:
	$(call build,lint,freshet_generated_code)
	scripts/lint "$(BUILD)" $(JOBS)

chart:
	awk -f scripts/chart.awk docs/benchmarks.md >docs/images/speed.svg

format:
	scripts/lint --format

# Tries again for packages that could not be installed before.
setup:
	rm -f "$(BUILD)/unavailable-packages"
	scripts/setup --memory "$(BUILD)/unavailable-packages" test

clean:
	rm -rf "$(BUILD)"
