// How the language's types split into the IR's scalars.
#pragma once

#include "ir/type.h"
#include "lang/type.h"

namespace freshet::ir::lowering {

Type type_of(lang::Scalar scalar);

// Memory holds no Bool.
inline Type stored_type(Type type) { return type == Type::Bool ? Type::U8 : type; }

struct ScalarPart {
  Type type;
  Type stored;      // in a stream
  uint32_t offset;  // in bytes
  uint32_t leaf;    // the same for the matching scalars of all elements of an array
};

// In order of offset.
std::vector<ScalarPart> scalars_of(const lang::Type* type);

Layout layout_of(const lang::Type* type);

inline bool has_array(const lang::Type* type) { return type->leaf_count != type->scalar_count; }

}  // namespace freshet::ir::lowering
