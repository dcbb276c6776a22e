// What compiled code finds in its Tile. All of it is loaded once, on entry.
#pragma once

#include <cstddef>

#include "backend/cpu/abi.h"
#include "backend/cpu/emit/gang.h"

namespace freshet::backend::cpu {

class TileReader {
 public:
  // Declares the function's first parameter.
  explicit TileReader(Assembler& code) : code_(code), tile_(code.parameter(kPointer)) {}

  Reg width() const { return member(kLong, offsetof(Tile, width)); }
  Reg rows() const { return member(kLong, offsetof(Tile, rows)); }
  Reg active_lanes() const { return member(kInt, offsetof(Tile, active_lanes)); }
  Reg arrays() const { return member(kPointer, offsetof(Tile, arrays)); }
  Reg origin(uint32_t axis) const { return member(kInt, offsetof(Tile, origin) + along(axis)); }
  Reg space(uint32_t axis) const { return member(kInt, offsetof(Tile, space) + along(axis)); }

  // These give an i1.
  Reg streams_stores() const { return flag(offsetof(Tile, streams_stores)); }
  Reg accumulates() const { return flag(offsetof(Tile, accumulates)); }

  Reg scalar(const ir::Param& param, uint32_t field) const {
    const auto [type, offset] = param.layout.fields[field];
    return code_.load_on_entry(form_of(type), member(kPointer, offsetof(Tile, scalars)),
                               param.binding + offset);
  }

  Reg place_of_scalar(const ir::Param& param) const {
    return code_.advance(member(kPointer, offsetof(Tile, scalars)), param.binding);
  }

  Reg first(const ir::Param& param) const { return view(param, kPointer, offsetof(View, first)); }
  Reg extent(const ir::Param& param, uint32_t axis) const {
    return view(param, kInt, offsetof(View, extents) + along(axis));
  }
  Reg lookahead(const ir::Param& param) const {
    return view(param, kLong, offsetof(View, lookahead));
  }
  // Bytes between neighbours.
  Reg pitch(const ir::Param& param, uint32_t axis) const {
    if (axis == 0) return long_constant(param.layout.size);
    return view(param, kLong, offsetof(View, pitches) + (axis - 1) * sizeof(uint64_t));
  }

 private:
  static size_t along(uint32_t axis) { return axis * sizeof(uint32_t); }

  Reg member(Form form, size_t offset) const { return code_.load_on_entry(form, tile_, offset); }
  Reg flag(size_t offset) const {
    return code_.compare("ne", member(kByte, offset), constant(kByte, 0));
  }
  Reg view(const ir::Param& param, Form form, size_t offset) const {
    return code_.load_on_entry(form, member(kPointer, offsetof(Tile, views)),
                               param.binding * sizeof(View) + offset);
  }

  Assembler& code_;
  Reg tile_;
};

}  // namespace freshet::backend::cpu
