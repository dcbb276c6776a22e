// What loans and homes share. Both need the engine's lock, and throw backend::Error.
#pragma once

#include "backend/exchange.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {

backend::Exchange& exchange_of(const Engine& engine);

// Stored on the device, with every recorded call queued. If it may change, nobody else has it.
Value& settle(Stream& stream, bool may_change);

}  // namespace freshet::runtime
