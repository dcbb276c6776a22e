#include "files/conversion.h"

#include <algorithm>

#include "files/numbers.h"

namespace freshet::files {
namespace {

// Each move takes this many elements at a time, so that the next finds them in the cache.
constexpr size_t kElementsAtOnce = 1024;

// Of the item at `index` in row-major order: "[1][0]".
std::string subscripts(uint64_t index, const Shape& shape) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    text.insert(0, fmt::format("[{}]", index % shape[axis]));
  }
  return text;
}

std::string subject(const std::string& field) {
  return !field.starts_with('.') ? "it" : fmt::format("its field '{}'", field.substr(1));
}

std::string list_fields(const Dtype& record) {
  std::string text;
  for (const Dtype& field : record.fields) text += (text.empty() ? "" : ", ") + excerpt(field.name);
  return text.empty() ? "none" : text;
}

void require_same_kind(const Dtype& from, const Dtype& to, const std::string& field) {
  if (to.is_record() ? from.is_record() : from.is_number()) return;
  if (!from.is_record()) {
    throw Error("{} holds {}, not {}", subject(field), describe(from.item),
                to.is_record() ? "records" : "numbers");
  }
  throw Error("{} holds records, not numbers; use a struct with members among {}", subject(field),
              list_fields(from));
}

}  // namespace

bool splits_complex(const Dtype& from, const Dtype& to) {
  return from.item.kind == 'c' && to.shape.size() == from.shape.size() + 1 && to.shape.back() == 2;
}

Conversion::Conversion(const Dtype& from, const Dtype& to)
    : from_bytes_(from.bytes()), to_bytes_(to.bytes()) {
  match(from, to, 0, 0, "");
}

void Conversion::match(const Dtype& from, const Dtype& to, uint64_t from_offset, uint64_t to_offset,
                       const std::string& field) {
  require_same_kind(from, to, field);
  const bool splits = splits_complex(from, to);
  if (from.shape != Shape(to.shape.begin(), to.shape.end() - (splits ? 1 : 0))) {
    throw Error("{} has shape {}, but the struct's member has {}", subject(field),
                describe(from.shape), describe(to.shape));
  }
  const bool is_complex = from.item.kind == 'c';
  const Number part = is_complex ? Number{'f', from.item.bytes / 2} : from.item;
  for (uint64_t i = 0; i < bytes_of(1, from.shape); i++) {
    const uint64_t at = from_offset + i * from.item.bytes;
    const uint64_t into = to_offset + i * to.item.bytes * (splits ? 2 : 1);
    const std::string path = field + subscripts(i, from.shape);
    if (to.is_record()) {
      match_fields(from, to, at, into, path);
      continue;
    }
    moves_.push_back({part, from.is_big_endian, at, to.item, into, false, path});
    if (!is_complex) continue;
    moves_.push_back(
        {part, from.is_big_endian, at + part.bytes, to.item, into + to.item.bytes, !splits, path});
  }
}

void Conversion::match_fields(const Dtype& from, const Dtype& to, uint64_t from_offset,
                              uint64_t to_offset, const std::string& field) {
  for (const Dtype& member : to.fields) {
    const auto found = std::ranges::find(from.fields, member.name, &Dtype::name);
    if (found == from.fields.end()) {
      throw Error("{} has no field '{}', but has {}", subject(field), member.name,
                  list_fields(from));
    }
    match(*found, member, from_offset + found->offset, to_offset + member.offset,
          field + '.' + member.name);
  }
}

bool Conversion::changes_nothing() const {
  uint64_t kept = 0;
  for (const Move& move : moves_) {
    if (move.from == move.to && move.from_offset == move.to_offset && !move.is_big_endian &&
        !move.is_dropped && move.to.kind != 'b') {
      kept += move.to.bytes;
    }
  }
  return kept == from_bytes_ && kept == to_bytes_;
}

Bytes Conversion::apply(Bytes data, const Shape& shape, Slice slice) const {
  if (changes_nothing()) return data;
  const size_t count = slice.count;
  Bytes results(bytes_of(to_bytes_, {count}));
  for (size_t first = 0; first < count; first += kElementsAtOnce) {
    const size_t length = std::min(kElementsAtOnce, count - first);
    const std::byte* const elements = data.begin() + first * from_bytes_;
    std::byte* const converted = results.begin() + first * to_bytes_;
    std::fill_n(converted, length * to_bytes_, std::byte{0});
    for (const Move& move : moves_) {
      const Strided<const std::byte> from{move.from, elements + move.from_offset, from_bytes_,
                                          move.is_big_endian};
      const std::optional<Misfit> misfit =
          move.is_dropped
              ? find_nonzero(from, length)
              : convert_numbers(from, {move.to, converted + move.to_offset, to_bytes_}, length);
      if (!misfit) continue;
      const std::string element =
          subscripts(slice.first + first + misfit->index, shape) + move.field;
      if (move.is_dropped) {
        throw Error(
            "element {} has the imaginary part {}, which would be lost; complex numbers load as "
            "float2 or double2",
            element, misfit->value);
      }
      throw Error("element {} is {}, {} {}", element, misfit->value,
                  misfit->has_fraction ? "whose fraction would be lost in" : "which does not fit",
                  describe(move.to));
    }
  }
  return results;
}

}  // namespace freshet::files
