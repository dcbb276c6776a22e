#include "runtime/streams/own_rows.h"

#include <cstring>
#include <vector>

#include "runtime/memory/no_data.h"
#include "runtime/profile/visit.h"
#include "runtime/ranks/distributor.h"
#include "runtime/streams/transfers.h"

namespace freshet::runtime {
namespace {

using split::Range;

Range rows_of(const plan::Shape& shape, uint32_t rank, uint32_t ranks) {
  return split::own_rows(shape.extents[shape.rank - 1], rank, ranks);
}

Range elements_of(const plan::Shape& shape, uint32_t rank, uint32_t ranks) {
  if (shape.count() == 0) return {};
  return rows_of(shape, rank, ranks) *
         static_cast<int64_t>(shape.count() / shape.extents[shape.rank - 1]);
}

// If there is one row, the runtime splits the next axis instead.
bool is_split_by_rows(const plan::Shape& shape) { return shape.extents[shape.rank - 1] > 1; }

bool is_alone(const View& view) {
  const World* world = World::current();
  return world == nullptr || world->ranks() == 1 || !view.stream->is_valid ||
         view.shape.count() == 0;
}

void deliver(Engine& engine, const View& view, const split::Delivery& delivery, const void* held,
             void* wanted) {
  World& world = *World::current();
  world.agreement.note({"moves its own rows of", {}, view.shape});
  world.deliver(delivery, view.stream->element_bytes, static_cast<const std::byte*>(held),
                static_cast<std::byte*>(wanted), engine.ledger);
}

}  // namespace

Range own_rows(const plan::Shape& shape) {
  const World* world = World::current();
  return world != nullptr ? rows_of(shape, world->rank(), world->ranks()) : rows_of(shape, 0, 1);
}

Range own_elements(const plan::Shape& shape) {
  const World* world = World::current();
  return world != nullptr ? elements_of(shape, world->rank(), world->ranks())
                          : elements_of(shape, 0, 1);
}

void upload_own(View& view, const void* from) {
  if (is_alone(view)) return upload(view, from);
  Engine& engine = *view.stream->engine;
  const uint32_t bytes = view.stream->element_bytes;
  const uint32_t ranks = World::current()->ranks();
  const bool is_large =
      engine.distributor != nullptr && engine.distributor->is_large(view.shape, bytes);
  if (is_large && is_split_by_rows(view.shape)) return upload_share(view, from);

  const split::Delivery delivery{
      ranks, [&](uint32_t rank) { return elements_of(view.shape, rank, ranks); },
      [&](uint32_t rank) {
        return is_large ? engine.distributor->own_elements(view.shape, rank)
                        : elements_of(view.shape, 0, 1);
      }};
  std::vector<std::byte> wanted(delivery.wanted(World::current()->rank()).count() * bytes + 1);
  {
    const Lock lock(engine.mutex);
    deliver(engine, view, delivery, from, wanted.data());
  }
  is_large ? upload_share(view, wanted.data()) : upload(view, wanted.data());
}

void download_own(View& view, void* to) {
  if (is_alone(view)) return write_out(view, to, to, false);
  Stream& stream = *view.stream;
  Engine& engine = *stream.engine;
  const Range own = own_elements(view.shape);
  const std::span host(static_cast<std::byte*>(to), own.count() * stream.element_bytes);
  if (engine.distributor == nullptr) {
    std::vector<std::byte> all(view.shape.count() * stream.element_bytes);
    write_out(view, all.data(), all.data(), false);
    std::copy_n(all.data() + own.begin * stream.element_bytes, host.size(), host.data());
    return;
  }

  const profile::Visit visit(engine.ledger.profiler, profile::Request::Write);
  const Lock lock(engine.mutex);
  Distributor& distributor = *engine.distributor;
  Value& value =
      view.is_whole ? *stream.value : *engine.queue.record_copy(*stream.value, view.part());
  Value& contents = value.contents();
  distributor.at_hand(contents);
  if (!is_split(contents) || is_split_by_rows(view.shape)) {
    distributor.download(contents, own, host.data());
  } else {
    const World& world = distributor.world();
    const split::Delivery delivery{
        world.ranks(), [&](uint32_t rank) { return distributor.own_elements(view.shape, rank); },
        [&](uint32_t rank) { return elements_of(view.shape, rank, world.ranks()); }};
    const Range has = delivery.held(world.rank());
    std::vector<std::byte> held(has.count() * stream.element_bytes);
    distributor.download(contents, has, held.data());
    deliver(engine, view, delivery, held.data(), to);
  }
  if (value.marks.is_spoiled()) fill_with_no_data(host, stream.component);
  value.marks.report();
  if (!view.is_whole) engine.store.release(&value);
}

}  // namespace freshet::runtime
