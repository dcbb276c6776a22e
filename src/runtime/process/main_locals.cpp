#include "runtime/process/main_locals.h"

#include <atomic>

#include "runtime/process/large_stack.h"

namespace freshet::runtime {
namespace {

StackBounds main_stack;
std::atomic<bool> has_main_ended = false;

}  // namespace

MainHasEnded::MainHasEnded() {
  main_stack = own_stack();
  has_main_ended = true;
}

MainHasEnded::~MainHasEnded() { has_main_ended = false; }

bool has_gone_with_main(const void* object) {
  return has_main_ended &&
         reinterpret_cast<uintptr_t>(object) - main_stack.bottom < main_stack.bytes;
}

}  // namespace freshet::runtime
