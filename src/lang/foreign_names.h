// Names that people bring from C, C++, CUDA, OpenCL and shading languages, and what Brook has in
// their place. Guessing by spelling would offer `max` for `mix`.
#pragma once

#include <string>
#include <string_view>

namespace freshet::lang {

// Whether the name belongs to the thread model of CUDA or OpenCL.
bool is_thread_builtin(std::string_view name);

// What to write instead; empty for a name that is not listed.
std::string cure_for_foreign_name(std::string_view name);

}  // namespace freshet::lang
