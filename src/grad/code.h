// A kernel that may be differentiated, with all that has been derived from it so far.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "graph/routine.h"

namespace freshet::grad {

// A derivative was asked for that cannot be had. The text is for the user.
class NoDerivative : public std::runtime_error {
 public:
  explicit NoDerivative(const std::string& text, uint32_t its_site = 0)
      : runtime_error(text), site(its_site) {}

  uint32_t site;  // as a Step's
};

// "kernel 'heat' (heat.br:12)". With no line, that of its first statement.
std::string place_in(const ir::Kernel& kernel, ir::Location location = {});
[[noreturn]] void refuse_at(const ir::Kernel& kernel, ir::Location location, std::string_view what);

bool has_reals(const ir::Layout& layout);

// What a Code remembers something by: the kind of thing, and then whatever tells its kind apart.
enum class Derived : uint8_t {
  Resized,
  Variation,
  Tangent,
  Pullbacks,
  Adjoint,
  Accesses,
  Unrolled,
  Unweighted,
  Contracted,
  Transposed,
  Accumulating,
  Lifted,
  Terms,
  Ties,
  Shares,
  Pairs,
  Contested,
  Claims,
  Gated,
  Reread,
  Touches,
  Clashes,
};
using Key = std::pair<Derived, std::vector<int64_t>>;

// Thread-safe.
class Code {
 public:
  // Its resizes are resolved. What it prints and checks is dropped, and the rest simplified.
  explicit Code(const ir::Kernel& code);
  // A collective, which has parameters and no body.
  Code(ir::Kernel signature, const graph::Routine& routine);

  const ir::Kernel& kernel() const { return kernel_; }
  uint32_t port_count() const { return slots_.size(); }
  uint32_t slot_of(uint32_t port) const { return slots_[port]; }
  const ir::Param& param(uint32_t port) const { return kernel_.params[slots_[port]]; }
  const ir::Usage& usage(uint32_t port) const { return usage_[port]; }
  const std::vector<ir::Field>& fields_used(uint32_t port) const { return fields_used_[port]; }
  bool writes_anything() const { return std::ranges::any_of(usage_, &ir::Usage::writes); }

  bool is_collective() const { return is_collective_; }
  // False if the order of its instances decides more than roundings.
  bool is_repeatable() const { return is_repeatable_; }
  // Whether the host gives it a float.
  bool takes_reals() const { return takes_reals_; }
  bool makes_reals_of_bits() const { return makes_reals_of_bits_; }
  // Why nothing that it writes has a derivative, or nothing. A collective's follows its name.
  const std::string& obstacle() const { return obstacle_; }

  // What `make` returned when this key was first given.
  template <class Make>
  auto& remember(const Key& key, const Make& make) {
    using Made = decltype(make());
    const std::lock_guard lock(mutex_);
    auto found = known_.find(key);
    if (found == known_.end()) found = known_.emplace(key, std::make_shared<Made>(make())).first;
    return *static_cast<Made*>(found->second.get());
  }
  // For changing what is remembered.
  std::recursive_mutex& mutex() { return mutex_; }

  // These last as long as this does.
  Code& adopt(const ir::Kernel& code);
  Code& derive(const Key& key, const std::function<ir::Kernel()>& make);
  // Bit n of `ports` makes that Output add to what it holds.
  Code& accumulating(const std::vector<bool>& ports);

  // Whatever the machine that runs it needs, under the mutex.
  std::shared_ptr<void> loaded;
  // Visits this and all that it has adopted.
  void for_each(const std::function<void(Code&)>& visit);

 private:
  void find_obstacle();

  ir::Kernel kernel_;
  std::vector<uint32_t> slots_;  // by port
  std::vector<ir::Usage> usage_;
  std::vector<std::vector<ir::Field>> fields_used_;
  bool is_collective_ = false;
  bool is_repeatable_ = true;
  bool takes_reals_ = false;
  bool makes_reals_of_bits_ = false;
  std::string obstacle_;

  std::recursive_mutex mutex_;
  std::vector<std::unique_ptr<Code>> adopted_;
  std::map<Key, std::shared_ptr<void>> known_;
};

}  // namespace freshet::grad
