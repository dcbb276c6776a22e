#include "runtime/streams/shares.h"

#include "runtime/profile/visit.h"
#include "runtime/ranks/distributor.h"

namespace freshet::runtime {

bool has_shares(const View& view) {
  const Stream& stream = *view.stream;
  const Distributor* const distributor = stream.engine->distributor;
  return distributor != nullptr && stream.is_valid &&
         distributor->is_large(view.shape, stream.element_bytes);
}

split::Range share_of(const View& view, uint32_t rank) {
  return view.stream->engine->distributor->own_elements(view.shape, rank);
}

void download_share(View& view, void* to) {
  Stream& stream = *view.stream;
  Engine& engine = *stream.engine;
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Write);
  const Lock lock(engine.mutex);
  Distributor& distributor = *engine.distributor;
  Value& value =
      view.is_whole ? *stream.value : *engine.queue.record_copy(*stream.value, view.part());
  distributor.at_hand(value.contents());  // also on a rank whose share is empty
  distributor.download(value.contents(), share_of(view, distributor.world().rank()),
                       static_cast<std::byte*>(to));
  if (!view.is_whole) engine.store.release(&value);
}

}  // namespace freshet::runtime
