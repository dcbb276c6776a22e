// The process's devices, which are numbered as they are first seen and opened when first used.
#pragma once

#include <string_view>
#include <vector>

#include "backend/registry/registry.h"
#include "runtime/streams/engine.h"

namespace freshet::runtime {

std::vector<unsigned> device_numbers(std::string_view type);
backend::Choice device_with_number(unsigned number);
unsigned device_number_of(const Engine& engine);

// Of the calling thread.
unsigned current_device();
void use_device(unsigned number);
Engine& current_engine();

std::vector<Engine*> open_engines();

}  // namespace freshet::runtime
