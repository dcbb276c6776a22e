#include "runtime/process/large_stack.h"

#include <pthread.h>

#include <cstdint>
#include <exception>

namespace freshet::runtime {
namespace {

constexpr size_t kEnoughBytes = 6 << 20;
constexpr size_t kLargeBytes = 64 << 20;  // only what is used takes memory

// A fibre runs outside its thread's stack, and nothing is known of its own.
bool has_enough_stack() {
  thread_local const StackBounds stack = own_stack();
  const uintptr_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.bottom;
  return left >= kEnoughBytes && left <= stack.bytes;
}

struct HandedWork {
  const std::function<void()>& work;
  std::exception_ptr failure;

  static void* run(void* self) {
    HandedWork& handed = *static_cast<HandedWork*>(self);
    try {
      handed.work();
    } catch (...) {
      handed.failure = std::current_exception();
    }
    return nullptr;
  }
};

}  // namespace

StackBounds own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* bottom = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &bottom, &bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(bottom), bytes};
}

void run_with_large_stack(const std::function<void()>& work) {
  if (has_enough_stack()) return work();
  HandedWork handed{work};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kLargeBytes);
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, &attributes, HandedWork::run, &handed) == 0;
  pthread_attr_destroy(&attributes);
  // Ordinary kernels need little, so this is better than failing.
  if (!has_started) return work();
  pthread_join(thread, nullptr);
  if (handed.failure) std::rethrow_exception(handed.failure);
}

}  // namespace freshet::runtime
