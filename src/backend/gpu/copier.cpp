#include "backend/gpu/copier.h"

#include <algorithm>
#include <cstring>

#include "backend/gpu/schedule/copy.h"
#include "backend/gpu/schedule/memory.h"

namespace freshet::backend::gpu {
namespace {

constexpr size_t kMaxDirectCopies = 2;
constexpr uint64_t kBytesPerGroup = 4096;

// Adds a piece to the list, as part of the last one if it carries on from that.
void append(std::vector<Piece>& pieces, const Piece& piece) {
  Piece* last = pieces.empty() ? nullptr : &pieces.back();
  if (last != nullptr && last->to + last->bytes == piece.to &&
      last->from + last->bytes == piece.from) {
    last->bytes += piece.bytes;
  } else if (piece.bytes > 0) {
    pieces.push_back(piece);
  }
}

std::pair<uintptr_t, uintptr_t> buffers_of(const Piece& piece) {
  return {reinterpret_cast<uintptr_t>(piece.to.buffer),
          reinterpret_cast<uintptr_t>(piece.from.buffer)};
}

}  // namespace

void Copier::copy(std::span<const Piece> pieces) {
  pieces_.clear();
  for (const Piece& piece : pieces) append(pieces_, piece);
  if (pieces_.size() <= kMaxDirectCopies) return copy_each(pieces_);
  try {
    if (workspace_.driver.host_memory() == HostMemory::Apart) return copy_through_bounce_buffer();
    copy_by_kernel(pieces_);
  } catch (const Error&) {
    // Results must still come home when there is no memory or compiler for the quick way.
    copy_each(pieces);
  }
}

void Copier::copy_each(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) workspace_.driver.copy({piece});
}

// Pieces that are neighbours on the host cross the bus together. The gaps between the others belong
// to someone else, so they cannot go along.
void Copier::copy_through_bounce_buffer() {
  const bool uploads = pieces_.front().from.buffer->host != nullptr;
  const auto host_side = uploads ? &Piece::from : &Piece::to;
  uint64_t room = 0;
  for (const Piece& piece : pieces_) room += piece.bytes + schedule::kWidestAccess;

  Address next = bounce_.reserve(room);
  crossings_.clear();
  for (Piece& piece : pieces_) {
    const Address host = piece.*host_side;
    next.offset += (host.offset - next.offset) % schedule::kWidestAccess;
    append(crossings_, uploads ? Piece{next, host, piece.bytes} : Piece{host, next, piece.bytes});
    piece.*host_side = next;
    next.offset += piece.bytes;
  }
  if (uploads) copy_each(crossings_);
  copy_by_kernel(pieces_);
  if (!uploads) copy_each(crossings_);
}

void Copier::copy_by_kernel(std::span<Piece> pieces) {
  if (workspace_.driver.limits().has_raw_pointers) {
    for (Piece& piece : pieces) {
      for (Address* side : {&piece.to, &piece.from})
        *side = {nullptr, side->buffer->address + side->offset};
    }
  } else if (!std::ranges::is_sorted(pieces, {}, buffers_of)) {
    std::ranges::sort(pieces, {}, buffers_of);
  }
  while (!pieces.empty()) {
    const auto end = std::ranges::upper_bound(pieces, buffers_of(pieces.front()), {}, buffers_of);
    copy_between_two_buffers({pieces.begin(), end});
    pieces = {end, pieces.end()};
  }
}

void Copier::copy_between_two_buffers(std::span<const Piece> pieces) {
  if (!loaded_) {
    loaded_ = LoadedKernel::load(workspace_, schedule::copy_threads(workspace_.driver.limits()),
                                 Effort::Compile);
  }
  uint64_t groups = 0;
  for (const Piece& piece : pieces) groups += (piece.bytes + kBytesPerGroup - 1) / kBytesPerGroup;
  std::byte* next = workspace_.tables.start(groups * sizeof(schedule::CopyDescriptor));
  for (const Piece& piece : pieces) {
    for (uint64_t done = 0; done < piece.bytes; done += kBytesPerGroup) {
      const schedule::CopyDescriptor descriptor{piece.to.offset + done, piece.from.offset + done,
                                                std::min(piece.bytes - done, kBytesPerGroup)};
      std::memcpy(next, &descriptor, sizeof descriptor);
      next += sizeof descriptor;
    }
  }

  Order order = Order::After;
  const Address table = workspace_.tables.publish(order);
  const std::array<Buffer*, 2> operands = {pieces.front().to.buffer, pieces.front().from.buffer};
  size_t index = 0;
  for (const schedule::Binding& binding : loaded_->bindings()) {
    const bool is_table = binding.kind == schedule::Binding::Kind::Descriptors;
    loaded_->bind(index++, is_table ? table : Address{operands.at(binding.operand)});
  }
  loaded_->launch({}, {.groups = groups}, order);
}

}  // namespace freshet::backend::gpu
