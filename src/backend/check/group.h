// Where the instances of a group wait for each other.
#pragma once

#include <span>

#include "backend/check/instance.h"

namespace freshet::backend::check {

// Every instance has ended or is waiting. Carries out one Meet for all that wait at it, and returns
// it; null if none waits. So that a group that has diverged still ends, those who are elsewhere
// count as missing, and an exchange goes before a barrier.
const Code* meet(std::span<Instance> group);

}  // namespace freshet::backend::check
