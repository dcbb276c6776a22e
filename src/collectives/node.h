// What a graph knows of one kind of collective call. Each is made once and lasts.
#pragma once

#include "collectives/job.h"

namespace freshet::collectives {

class Node {
 public:
  // As Job::record describes. Throws BadCall if its kernels cannot be made.
  static const Node& of(const runtime::Engine& engine, bool uses_tiles, const Collective& meaning,
                        std::string key, std::span<const Passed> arguments,
                        const Job::Expand& expand);

  Node(const ir::Kernel& signature, Collective collective);

  void record(runtime::Engine& engine, std::span<const Passed> arguments) const;

 private:
  runtime::Kernel kernel_;
  graph::Routine routine_;
  std::shared_ptr<grad::Code> code_;  // for tapes
};

}  // namespace freshet::collectives
