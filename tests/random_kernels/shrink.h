#pragma once

#include <functional>
#include <string>

namespace freshet::test {

// Removes lines, blocks and the heads of blocks from `source` for as long as it still fails.
std::string shrink(const std::string& source,
                   const std::function<bool(const std::string&)>& still_fails);

}  // namespace freshet::test
