// Builds single values of an instance that is not the thread's own.
#pragma once

#include <functional>
#include <map>

#include "backend/gpu/schedule/instance.h"

namespace freshet::backend::gpu::schedule::crews {

class Proxy : public Instance {
 public:
  // Gives the values that need not be built, and none for the others.
  using Known = std::function<ir::Value(ir::Value)>;

  Proxy(ThreadFrame& frame, const Analysis& analysis, const InstanceSite& site, Known known = {})
      : Instance(frame, analysis, site),
        frame_(frame),
        analysis_(analysis),
        known_(std::move(known)) {}

  void set(const ir::Values& source_values, const ir::Values& values) {
    bind(source_values, values);
  }

  // Builds all that the value needs, on both sides of any branch.
  ir::Value evaluate(ir::Value value);
  ir::Values evaluate(const ir::Values& values);

 private:
  ir::Value gather(const ir::Instr& instr);

  ThreadFrame& frame_;
  const Analysis& analysis_;
  Known known_;
  std::map<std::vector<uint32_t>, ir::Values> elements_;  // by parameter and indices
};

}  // namespace freshet::backend::gpu::schedule::crews
