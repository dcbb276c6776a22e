#include "collectives/scalars.h"

#include <fmt/core.h>

namespace freshet::collectives {
namespace {

void list_scalars(const lang::Type& type, const std::string& path, std::vector<ScalarAt>& list) {
  for (const lang::Member& member : type.members) {
    list_scalars(*member.type, fmt::format("{}.{}", path, member.name), list);
  }
  if (type.is_array() || type.is_vector()) {
    const lang::Type& part = type.is_array() ? *type.element : *lang::numeric_type(type.scalar);
    for (uint32_t i = 0; i < (type.is_array() ? type.length : type.width); i++) {
      list_scalars(part, fmt::format("{}[{}]", path, i), list);
    }
  } else if (type.is_numeric()) {
    list.push_back({path, &type});
  }
}

}  // namespace

std::vector<ScalarAt> scalars_of(const lang::Type& type) {
  std::vector<ScalarAt> list;
  list_scalars(type, "", list);
  return list;
}

uint32_t words_of(std::span<const ScalarAt> scalars) {
  uint32_t words = 0;
  for (const ScalarAt& scalar : scalars) words += scalar.type->size == 8 ? 2 : 1;
  return words;
}

std::string spell_packing(std::string_view type, std::span<const ScalarAt> scalars) {
  std::string pack;
  std::string unpack;
  uint32_t word = 0;
  for (const ScalarAt& scalar : scalars) {
    const std::string& path = scalar.path;
    if (scalar.type->size == 8) {
      pack += fmt::format("w[{0}] = bit_cast<uint2>(v{2}).x; w[{1}] = bit_cast<uint2>(v{2}).y;\n",
                          word, word + 1, path);
      unpack += fmt::format("v{} = bit_cast<{}>(uint2(w[{}], w[{}]));\n", path, scalar.type->name,
                            word, word + 1);
    } else if (scalar.type->scalar == lang::Scalar::Float) {
      pack += fmt::format("w[{}] = bit_cast<uint>(v{});\n", word, path);
      unpack += fmt::format("v{} = bit_cast<float>(w[{}]);\n", path, word);
    } else {
      pack += fmt::format("w[{}] = v{};\n", word, path);
      unpack += fmt::format("v{} = w[{}];\n", path, word);
    }
    word += words_of({&scalar, 1});
  }
  return fmt::format(
      "kernel void freshet_pack({0} v, out uint w[]) {{\n{1}}}\n"
      "kernel void freshet_unpack(uint w[], out {0} v) {{\n{2}}}\n",
      type, pack, unpack);
}

}  // namespace freshet::collectives
