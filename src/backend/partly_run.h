#pragma once

#include "backend/device.h"

namespace freshet::backend {

// From a GPU's Program::run, which otherwise has changed no operand if it throws.
class PartlyRun : public Error {
 public:
  using Error::Error;
};

// For each dispatch of a run but the first.
template <class Work>
void continue_run(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    throw PartlyRun(error.what());
  }
}

}  // namespace freshet::backend
