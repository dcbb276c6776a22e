// Makes a device fail on purpose, to test what becomes of a program when it does.
#pragma once

#include <memory>

#include "backend/device.h"

namespace freshet::runtime {

// The device itself, unless FRESHET_FAULT is set.
std::unique_ptr<backend::Device> with_faults(std::unique_ptr<backend::Device> device);

}  // namespace freshet::runtime
