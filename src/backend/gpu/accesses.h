// The IR's loads and stores as statements.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/gpu/dialect.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu {

// Buffer n is the variable `bn`. Both arguments must outlive this.
class Accesses {
 public:
  Accesses(const schedule::ThreadKernel& threads, const Dialect& dialect);

  // Of what the buffer points at.
  std::string qualifiers(uint32_t buffer) const;

  // The lines that must come before any access.
  std::vector<std::string> preparation() const;
  std::vector<std::string> load(const ir::Instr& instr) const;
  std::string store(const ir::Instr& instr) const;

 private:
  // How an access that C++ cannot spell differs from a plain one.
  struct Ptx {
    std::string modifiers;
    std::string policy;  // a variable, or nothing
  };

  bool has_policy(uint32_t buffer) const;
  std::optional<Ptx> ptx_for(const ir::Instr& access, std::span<const ir::Value> words) const;
  std::string pointer(const ir::Instr& access, std::span<const ir::Value> words) const;

  const schedule::ThreadKernel& threads_;
  const Dialect& dialect_;
  // So that no cache hides what other groups stored before a fence.
  bool is_volatile_ = false;
  std::optional<size_t> transients_;  // the argument
};

}  // namespace freshet::backend::gpu
