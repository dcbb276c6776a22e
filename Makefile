# Each target installs what it lacks, configures CMake and builds only what it needs.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
PREFIX ?= /opt/freshet

# Under the sanitizers these would take ten minutes between them, mostly to repeat what others
# cover. Set both to nothing to run them too.
LONG_TESTS ?= collectives-tiles collectives.check conformance-unplanned gradients.check huge \
  library.check planner-millions random-kernels random-lattices random-levels random-rows \
  random-stencils random-tallies ranks.check workloads
LONG_CASES ?= Control.RandomPrograms* Diagnostics.EveryKindHasAFile Limits.LargeInput* \
  Injected/*/off_* Injected/*_twice Injected/*allocation_forever Injected/*copy_once \
  KernelCache.AChanged* KernelCache.Truncated* Library.HasExpAndLog* \
  Reduce.FoldsStructs* Reduce.HasOneTree* Sweeps.Alternate* Sweeps.Carry* Sweeps.Clamp*Doubles \
  Sweeps.Keep* Sweeps.Look* Sweeps.Store* Sweeps.Stream* Sweeps.TakeRandomChains Sweeps.Wrap*

comma := ,
space := $() $()

# Expanded late: the set-up may have just installed Ninja, and a build folder keeps its generator.
generator = $$(test ! -e "$(1)/CMakeCache.txt" && command -v ninja >/dev/null && echo -GNinja)

# $(call build,purpose,targets)
define build
	@scripts/setup --memory "$(BUILD)/unavailable-packages" $(1)
	$(if $(filter test lint bench,$(1)),@scripts/setup-python "$(BUILD)" $(1))
	@cmake -S . -B "$(BUILD)" $(call generator,$(BUILD)) --log-level=NOTICE $(CMAKE_FLAGS)
	@cmake --build "$(BUILD)" --parallel $(JOBS) --target $(2)
endef

# $(call build_sanitized,folder,sanitizers,targets). Clang takes half as long over these as g++.
define build_sanitized
	@cmake -S . -B "$(BUILD)/$(1)" $(call generator,$(BUILD)/$(1)) --log-level=NOTICE \
	  -DFRESHET_SANITIZE=$(2) -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None \
	  -DFRESHET_EXAMPLES=OFF -DFRESHET_CUDA=OFF -DFRESHET_OPENCL=OFF
	@cmake --build "$(BUILD)/$(1)" --parallel $(JOBS) --target $(3)
endef

ctest = ctest --parallel $(JOBS) --output-on-failure --no-tests=error

.PHONY: all install package test sanitize sanitized-builds demo bench chart lint format setup clean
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
	cd "$(BUILD)" && $(ctest) $(CTEST_FLAGS)

sanitized-builds:
	@scripts/setup --memory "$(BUILD)/unavailable-packages" sanitize
	$(call build_sanitized,address,address$(comma)undefined,all)
	$(call build_sanitized,thread,thread,threads_test)

# Sanitized frames are large, and tests nest as deeply as the language allows.
sanitize: sanitized-builds
	cd "$(BUILD)/address" && ulimit -s 65536 && \
	  GTEST_FILTER='-$(subst $(space),:,$(LONG_CASES))' $(ctest) \
	  -E '$(subst $(space),|,$(strip ^package cuda$$ opencl$$ $(LONG_TESTS)))' $(CTEST_FLAGS)
	cd "$(BUILD)/thread" && $(ctest) -R '^threads\.'

demo:
	$(call build,build,freshet potts)
	"$(BUILD)/examples/potts" $(ARGS)

bench:
	$(call build,bench,bench)
	"$(BUILD)/bin/bench" $(ARGS)

lint:
	$(call build,lint,freshet_generated_code)
	scripts/lint "$(BUILD)" $(JOBS)

chart:
	awk -f scripts/chart.awk docs/benchmarks.md >docs/images/speed.svg

format:
	scripts/lint --format "$(BUILD)"

# Tries again for packages that could not be installed before.
setup:
	rm -f "$(BUILD)/unavailable-packages"
	scripts/setup --memory "$(BUILD)/unavailable-packages" test

clean:
	rm -rf "$(BUILD)"
