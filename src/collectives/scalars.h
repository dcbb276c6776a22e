// Brook text that takes a value of any type apart, since the language cannot loop over members.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lang/type.h"

namespace freshet::collectives {

struct ScalarAt {
  std::string path;  // what follows a variable's name: ".offset[1]"
  const lang::Type* type;
};

// In the order of the IR's fields.
std::vector<ScalarAt> scalars_of(const lang::Type& type);

uint32_t words_of(std::span<const ScalarAt> scalars);

// The kernels freshet_pack and freshet_unpack of tiles.br, for these scalars of a type.
std::string spell_packing(std::string_view type, std::span<const ScalarAt> scalars);

}  // namespace freshet::collectives
