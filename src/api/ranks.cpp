#include "freshet/ranks.h"

#include "runtime/ranks/world.h"
#include "runtime/streams/own_rows.h"

namespace freshet {

using runtime::World;

unsigned rank() { return World::current() != nullptr ? World::current()->rank() : 0; }

unsigned ranks() { return World::current() != nullptr ? World::current()->ranks() : 1; }

RowRange own_rows(const brook::stream& stream) {
  if (stream.view() == nullptr) return {0, 0};
  const auto [begin, end] = runtime::own_rows(stream.view()->shape);
  return {static_cast<size_t>(begin), static_cast<size_t>(end)};
}

void detail::use_communicator(const void* communicator, size_t bytes) {
  World::adopt({static_cast<const std::byte*>(communicator), bytes});
}

}  // namespace freshet
