// Expressions laid out in a row, for a kernel or the host to compute. Its terms hold no value and
// no address, so each turn of a loop gives the same ones.
#pragma once

#include <array>
#include <memory_resource>
#include <span>
#include <vector>

#include "ir/passes/formulas.h"
#include "runtime/record/expression.h"

namespace freshet::runtime {

// The expressions must outlive it.
class Formula {
 public:
  // These return the term that has the result. `type` and `offset` choose a number of a vector or
  // a struct, and must be a number's own type and 0.
  uint32_t add(const Expression& expression, ir::Type type, uint32_t offset);
  uint32_t add(const ir::Term& term);

  std::span<const ir::Term> terms() const { return terms_; }
  // One for each parameter that ir::with_formulas adds: a cell, or a plain number.
  std::span<const brook::detail::Argument> arguments() const { return arguments_; }

  // The bits of each term. `elements` has the contents of each cell.
  std::vector<uint64_t> evaluate(std::span<const std::string> elements) const;

 private:
  struct Cell {
    brook::detail::View* view;
    ir::Type type;

    bool operator==(const Cell&) const = default;
  };
  struct Computed {
    const Expression* expression;
    uint32_t term;
  };

  uint32_t add_stored(const Expression& expression, ir::Type type, uint32_t offset);
  uint32_t add_operation(const Expression& expression);

  std::array<std::byte, 2048> room_;  // so that an ordinary call allocates nothing
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<ir::Term> terms_{&memory_};
  std::pmr::vector<brook::detail::Argument> arguments_{&memory_};
  std::pmr::vector<Cell> cells_{&memory_};
  std::pmr::vector<Computed> computed_{&memory_};
};

}  // namespace freshet::runtime
