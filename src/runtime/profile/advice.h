// Weighs a record's advice by the time that following it could save.
#pragma once

#include <string>

#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

enum class Detail : bool {
  LargestLosses,  // the few that matter and have a cure
  All,
};

std::string advice_section(const Record& record, Detail detail);

}  // namespace freshet::runtime::profile
