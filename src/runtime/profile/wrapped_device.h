// A device that does its work through another, and is described by it.
#pragma once

#include <memory>
#include <utility>

#include "backend/device.h"

namespace freshet::runtime {

class WrappedDevice : public backend::Device {
 public:
  explicit WrappedDevice(std::unique_ptr<backend::Device> inner) : inner_(std::move(inner)) {}

  backend::Traits traits() const final { return inner_->traits(); }
  double estimate(const plan::Group& group) const override { return inner_->estimate(group); }
  plan::Variant choose(const plan::Launch& launch, plan::Steps steps) const final {
    return inner_->choose(launch, steps);
  }
  std::unique_ptr<backend::Stopwatch> start_stopwatch() final { return inner_->start_stopwatch(); }
  backend::Exchange* exchange() final { return inner_->exchange(); }

  backend::Ticket submit() override { return inner_->submit(); }
  bool has_reached(backend::Ticket ticket) override { return inner_->has_reached(ticket); }

 protected:
  backend::Device& inner() const { return *inner_; }

 private:
  std::unique_ptr<backend::Device> inner_;
};

}  // namespace freshet::runtime
