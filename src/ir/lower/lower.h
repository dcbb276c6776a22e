// From the checked syntax tree to the IR of one instance.
#pragma once

#include <string_view>

#include "ir/kernel.h"
#include "lang/load.h"

namespace freshet::ir {

// Whether a kernel of the default dialect may have Checks, which only passes/scatter_guard.h takes.
enum class Checks : bool { Off, On };

// The kernel's parameters are in source order. Nothing is folded or verified. Throws
// lang::CompileError if the host can call no kernel of this name, or if it is a reduction that
// cannot be grouped at will. A reduction that has to be split (fold_split.h) comes out simplified.
//
// The name is a lang::KernelSignature's entry, or one that lang::load_with_entry can add. A kernel
// that returns a value gets one more Output for it, after the others. One with `vout` parameters
// has two forms, in which each of those is an Output of U32:
//  - "name#count" writes there how often the instance pushes, and only reads the other outputs;
//  - "name#push" reads there where its first push goes. For each, it gets one more Scatter with two
//    subscripts, which it fills row by row.
Kernel lower(const lang::Module& module, std::string_view kernel_name,
             FloatMode float_mode = FloatMode::Default, Checks checks = Checks::Off);

// Loads and lowers in one step. With no name, takes the last kernel that returns nothing.
Kernel lower_source(std::string_view source, std::string_view kernel_name = {},
                    FloatMode float_mode = FloatMode::Default);

}  // namespace freshet::ir
