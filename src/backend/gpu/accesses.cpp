#include "backend/gpu/accesses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend/gpu/arithmetic.h"

namespace freshet::backend::gpu {
namespace {

using ir::Instr;
using ir::Type;
using ir::Value;
using schedule::Binding;
using Words = std::span<const Value>;

constexpr std::string_view kPolicies =
    R"(u64 soon, late; asm("createpolicy.fractional.L2::evict_first.b64 %0; )"
    R"(createpolicy.fractional.L2::evict_normal.b64 %1;" : "=l"(soon), "=l"(late));)";

std::string unit_of(Words words) {
  if (words.size() > 1) return fmt::format("uint{}", words.size());
  return std::string(words[0].type == Type::U16 ? "m16" : name_of(words[0].type));
}

std::string listed(Words words, std::string_view pattern) {
  std::vector<std::string> items;
  for (const Value& word : words)
    items.push_back(fmt::format(fmt::runtime(pattern), spell(word), &word - words.data()));
  return fmt::to_string(fmt::join(items, ", "));
}

std::string address_of(const Instr& access) {
  return fmt::format("b{} + {}", access.slot, spell(access.args[0]));
}

}  // namespace

Accesses::Accesses(const schedule::ThreadKernel& threads, const Dialect& dialect)
    : threads_(threads),
      dialect_(dialect),
      transients_(threads.argument_for(&schedule::Geometry::transients)) {
  ir::walk(threads.code, [&](const Instr& instr) {
    is_volatile_ |= !dialect.is_nvidia && instr.op == ir::Op::Fence;
  });
}

std::string Accesses::qualifiers(uint32_t buffer) const {
  switch (threads_.bindings[buffer].memory) {
    case Binding::Memory::Changing:
      return fmt::format("{}{}", dialect_.global, is_volatile_ ? "volatile " : "");
    case Binding::Memory::Polled: return fmt::format("{}volatile ", dialect_.global);
    case Binding::Memory::Fixed: return fmt::format("{}const ", dialect_.global);
    default: return fmt::format("{}const ", dialect_.constant_buffer);
  }
}

bool Accesses::has_policy(uint32_t buffer) const {
  const Binding& binding = threads_.bindings[buffer];
  return transients_ && buffer < schedule::kMaxTransients &&
         binding.kind == Binding::Kind::Operand && binding.memory == Binding::Memory::Changing;
}

std::vector<std::string> Accesses::preparation() const {
  if (!transients_) return {};
  std::vector<std::string> lines = {std::string(kPolicies)};
  for (uint32_t buffer = 0; buffer < threads_.bindings.size(); buffer++) {
    if (!has_policy(buffer)) continue;
    lines.push_back(fmt::format("const u64 p{0} = (arguments.s{1} >> {0} & 1) ? soon : late;",
                                buffer, *transients_));
  }
  return lines;
}

std::optional<Accesses::Ptx> Accesses::ptx_for(const Instr& access, Words words) const {
  const std::string width = words.size() > 1 ? fmt::format(".v{}", words.size()) : "";
  if (threads_.bindings[access.slot].memory == Binding::Memory::Polled &&
      !dialect_.has_volatile_vectors) {
    return Ptx{"volatile.global" + width};
  }
  if (!has_policy(access.slot) || words[0].type != Type::U32) return std::nullopt;
  return Ptx{"global.L2::cache_hint" + width, fmt::format("p{}", access.slot)};
}

std::string Accesses::pointer(const Instr& access, Words words) const {
  return fmt::format("({}{}*)({})", qualifiers(access.slot), unit_of(words), address_of(access));
}

std::vector<std::string> Accesses::load(const Instr& instr) const {
  const Words words = instr.results;
  if (const std::optional<Ptx> ptx = ptx_for(instr, words)) {
    const bool is_hinted = !ptx->policy.empty();
    return {fmt::format("u32 {};", listed(words, "{0}")),
            fmt::format(R"(asm volatile("ld.{}.u32 {{{}}}, [%{}]{};" : {} : "l"({}){});)",
                        ptx->modifiers, listed(words, "%{1}"), words.size(),
                        is_hinted ? fmt::format(", %{}", words.size() + 1) : "",
                        listed(words, R"("=r"({0}))"), address_of(instr),
                        is_hinted ? fmt::format(R"(, "l"({}))", ptx->policy) : "")};
  }
  const auto defined = [](Value word, const std::string& expression) {
    return fmt::format("const {} {} = {};", name_of(word.type), spell(word), expression);
  };
  if (words.size() == 1) return {defined(words[0], "*" + pointer(instr, words))};
  std::vector<std::string> lines = {
      fmt::format("const {} w{} = *{};", unit_of(words), words[0].id, pointer(instr, words))};
  for (size_t i = 0; i < words.size(); i++)
    lines.push_back(defined(words[i], fmt::format("w{}.{}", words[0].id, "xyzw"[i])));
  return lines;
}

std::string Accesses::store(const Instr& instr) const {
  const Words words = std::span(instr.args).subspan(1);
  if (const std::optional<Ptx> ptx = ptx_for(instr, words)) {
    const bool is_hinted = !ptx->policy.empty();
    return fmt::format(R"(asm volatile("st.{}.u32 [%{}], {{{}}}{};" :: {}, "l"({}){});)",
                       ptx->modifiers, words.size(), listed(words, "%{1}"),
                       is_hinted ? fmt::format(", %{}", words.size() + 1) : "",
                       listed(words, R"("r"({0}))"), address_of(instr),
                       is_hinted ? fmt::format(R"(, "l"({}))", ptx->policy) : "");
  }
  std::string value = listed(words, "{0}");
  if (words.size() > 1) value = fmt::format(fmt::runtime(dialect_.vector), words.size(), value);
  return fmt::format("*{} = {};", pointer(instr, words), value);
}

}  // namespace freshet::backend::gpu
