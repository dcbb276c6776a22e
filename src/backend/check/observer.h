// Watches the interpreter at work, and changes nothing.
#pragma once

#include <span>

#include "backend/check/instance.h"

namespace freshet::backend::check {

class Observer {
 public:
  virtual ~Observer() = default;

  // An instance of a kernel without a group size is a group of one.
  virtual void start_group(std::span<const Instance> group) = 0;
  virtual void before(const Code& code, const Instance& instance) = 0;
  // Those that wait at `meeting` are about to go on.
  virtual void met(const Code& meeting, std::span<const Instance> group) = 0;
  // A reduction is about to take the listing's results.
  virtual void yielded(const Listing& listing, const Instance& instance) = 0;
};

}  // namespace freshet::backend::check
