#include "tools/explain/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "backend/cpu/emit/module.h"
#include "backend/cpu/group/group.h"
#include "backend/cpu/plugin.h"
#include "backend/cuda/compiler.h"
#include "ir/lower/collisions.h"
#include "ir/lower/lower.h"
#include "ir/message_log.h"
#include "ir/passes/scatter_guard.h"
#include "ir/print.h"
#include "ir/simplify.h"
#include "tools/explain/rehearsal.h"
#include "tools/explain/verdicts.h"
#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

namespace cpu = backend::cpu;
using backend::gpu::Language;

// In the order of ir::Role.
constexpr std::array kRoleNames = {"constant", "input", "output", "gather", "scatter", "result"};
// In the order of FloatMode.
constexpr std::array kFloatModes = {ir::FloatMode::Default, ir::FloatMode::Strict,
                                    ir::FloatMode::Fast};

void print_row(std::string_view label, std::string_view text) {
  constexpr size_t kLabelWidth = 20;
  for (size_t end = 0; end != std::string_view::npos; label = "") {
    end = text.find('\n');
    fmt::print("  {:<{}} {}\n", label, kLabelWidth, text.substr(0, end));
    text.remove_prefix(std::min(end, text.size() - 1) + 1);
  }
}

bool pushes(const lang::KernelSignature& kernel) {
  return std::ranges::count(kernel.params, lang::ParamKind::Vout, &lang::ParamSignature::kind) > 0;
}

void print_parameters(const Example& example, size_t count) {
  for (uint32_t slot = 0; slot < count; slot++) {
    const ir::Param& param = example.kernel().params[slot];
    if (param.name.empty()) continue;
    std::string text;
    for (const std::string& line : access_of(example, slot)) text += line + '\n';
    print_row(fmt::format("{} {}", kRoleNames.at(static_cast<size_t>(param.role)), param.name),
              text + "in " + home_of(example, slot));
  }
}

uint64_t array_bytes(const ir::Kernel& kernel, ir::Space space) {
  uint64_t bytes = 0;
  for (const ir::Array& array : kernel.arrays) {
    if (array.space == space) bytes += uint64_t{array.length} * ir::size_of(array.type);
  }
  return bytes;
}

void print_arrays(const ir::Kernel& kernel) {
  constexpr std::array kLabels = {"local arrays", "shared arrays", "constant tables"};
  constexpr std::array kOwners = {"for each instance", "for each group", "compiled into the code"};
  for (size_t space = 0; space < kLabels.size(); space++) {
    const uint64_t bytes = array_bytes(kernel, static_cast<ir::Space>(space));
    if (bytes > 0) print_row(kLabels[space], fmt::format("{} bytes, {}", bytes, kOwners[space]));
  }
}

backend::cuda::Resources inspect([[maybe_unused]] const backend::gpu::Source& source) {
#ifdef FRESHET_HAS_CUDA
  static const backend::cuda::Compiler compiler;
  return compiler.inspect(source, kModelArchitecture);
#else
  throw backend::Error("this build has no cuda back end");
#endif
}

void print_resources(const Rehearsal::Kernel& kernel, uint64_t table_bytes) {
  backend::cuda::Resources used;
  try {
    used = inspect(kernel.source);
  } catch (const backend::Error& error) {
    return print_row("registers", fmt::format("unknown: {}", error.what()));
  }
  print_row(
      "registers",
      fmt::format(
          "{} a thread, {}; occupancy {:.0f}%", used.registers,
          used.spill_bytes == 0 ? "no spills" : fmt::format("{} bytes spilled", used.spill_bytes),
          100 * model_occupancy(kernel.group_size, used.registers, used.shared_bytes)));
  std::string text;
  const auto add = [&](uint64_t bytes, std::string_view what) {
    if (bytes > 0) text += fmt::format("{} bytes of {}\n", bytes, what);
  };
  add(used.stack_bytes, "local memory a thread, for arrays and spills");
  add(used.shared_bytes, "shared memory a group");
  add(table_bytes - std::min<uint64_t>(used.global_bytes, table_bytes),
      "tables in constant memory");
  add(used.global_bytes, "tables in global memory, read-only");
  print_row("temporaries", text.empty() ? "all in registers" : text.substr(0, text.size() - 1));
}

void print_launches(const Example& example, const Rehearsal& rehearsal) {
  for (const Rehearsal::Kernel& kernel : rehearsal.kernels) {
    const bool is_first = &kernel == rehearsal.kernels.data();
    std::string text = fmt::format("{} group{} of {} threads", kernel.groups,
                                   kernel.groups == 1 ? "" : "s", kernel.group_size);
    if (is_first) {
      const uint64_t threads = std::max<uint64_t>(kernel.groups * kernel.group_size, 1);
      const uint64_t each = (example.step().space.count() + threads - 1) / threads;
      text += fmt::format(", {} instance{} a thread", each, each == 1 ? "" : "s");
    }
    print_row(is_first ? fmt::format("launch on an {}", kModelName) : "and then", text);
    print_resources(kernel, array_bytes(example.kernel(), ir::Space::Constant));
  }
}

void print_report(const Example& example, size_t parameter_count, bool has_vout) {
  fmt::print("{}, called over {}\n", example.kernel().name, example.description());
  print_parameters(example, parameter_count);
  print_arrays(example.kernel());
  Rehearsal rehearsal;
  std::string refusal;
  try {
    rehearsal = rehearse(example, Language::Cuda);
  } catch (const backend::Error& error) {
    refusal = error.what();
  }
  print_row("fuses", fusion_verdict(example));
  print_row("sweeps",
            has_vout ? "no: the call waits for the number of its pushes" : sweep_verdict(example));
  if (!refusal.empty()) print_row("launch", refusal);
  print_launches(example, rehearsal);
}

std::string llvm_text(const Example& example) {
  if (const std::string absence = cpu::plugin_absence(); !absence.empty()) {
    throw Error("the cpu back end is unavailable: " + absence);
  }
  const cpu::Target target = cpu::host_target();
  const cpu::InstructionSet& instructions = target.instruction_set();
  ir::Kernel kernel = example.kernel();
  if (kernel.group_size != 0) {
    const plan::Variant variant = cpu::group_variant(kernel, example.step().space, instructions);
    kernel = cpu::gang_kernel(kernel, variant, instructions);
  }
  return cpu::emit_module(kernel, cpu::Blueprint(kernel, instructions),
                          {instructions, cpu::is_linkable});
}

void print_code(const Example& example, std::string_view form) {
  const std::string& name = example.kernel().name;
  if (form == "ir") return fmt::print("{}", ir::print(example.kernel()));
  if (form == "llvm") return fmt::print("; {}\n{}", name, llvm_text(example));
  const Language language = form == "cuda" ? Language::Cuda : Language::OpenCl;
  for (const Rehearsal::Kernel& kernel : rehearse(example, language).kernels) {
    fmt::print("// {}, called over {}\n{}", name, example.description(), kernel.source.text);
  }
}

void check_shape(const std::vector<uint32_t>& extents) {
  constexpr double kMaxInstances = 1e12;
  if (extents.size() > ir::kMaxRank) throw Error("--shape takes at most four extents");
  double instances = 1;
  for (const uint32_t extent : extents) instances *= extent;
  if (instances > kMaxInstances) throw Error("--shape has more instances than any device can hold");
}

std::vector<lang::KernelSignature> callable_kernels(const lang::Translation& translation) {
  std::vector<lang::KernelSignature> kernels = translation.kernels;
  kernels.insert(kernels.end(), translation.generics.begin(), translation.generics.end());
  return kernels;
}

// Without the types of "name<float>".
std::string bare(const std::string& name) { return name.substr(0, name.find('<')); }

// A name that nothing has is probably a slip, and would silently explain something else.
void check_names(const std::vector<lang::Translation>& translations, const Inquiry& inquiry) {
  std::vector<std::string> kernels = inquiry.kernels;
  std::vector<std::string> settings = inquiry.settings;
  bool has_kernels = false;
  for (const lang::Translation& translation : translations) {
    for (const lang::KernelSignature& kernel : callable_kernels(translation)) {
      has_kernels = true;
      std::erase_if(kernels, [&](const std::string& each) { return bare(each) == kernel.name; });
      for (const lang::ParamSignature& param : kernel.params) {
        if (param.kind != lang::ParamKind::Constant) continue;
        std::erase_if(settings, [&](const std::string& each) {
          return each.substr(0, each.find('=')) == param.name;
        });
      }
    }
  }
  if (!has_kernels) throw Error("there is no kernel that the host can call");
  if (!kernels.empty())
    throw Error("there is no kernel named '" + kernels[0] + "' that the host can call");
  if (!settings.empty()) throw Error("--set " + settings[0] + " names no kernel's constant");
}

// What the inquiry wants lowered of this kernel. A generic one may come out with no types.
std::vector<std::string> entries_of(const lang::KernelSignature& kernel, const Inquiry& inquiry) {
  std::vector<std::string> entries;
  for (const std::string& name :
       inquiry.kernels.empty() ? std::vector{kernel.name} : inquiry.kernels) {
    if (bare(name) != kernel.name) continue;
    entries.push_back(kernel.entry +
                      (kernel.type_params.empty() ? "" : name.substr(kernel.name.size())));
  }
  return entries;
}

// A kernel with a `vout` has two.
struct Pass {
  std::string_view suffix;
  std::string_view title;
};

std::vector<Pass> passes_of(const lang::KernelSignature& kernel) {
  if (!pushes(kernel)) return {Pass()};
  return {{"#count", " (counting its pushes)"}, {"#push", " (storing its pushes)"}};
}

// "add#2<int>" is "add<int> (overload 2)".
std::string title_of(const std::string& entry) {
  const std::string name = bare(entry);
  const size_t mark = name.find('#');
  if (mark == std::string::npos) return entry;
  return fmt::format("{}{} (overload {})", name.substr(0, mark), entry.substr(name.size()),
                     name.substr(mark + 1));
}

// Each `vout` has become a stream of counts, which loses its name, and in the second pass a scatter
// at the end, which takes it.
void name_vouts(ir::Kernel& lowered, const lang::KernelSignature& signature) {
  size_t scatter = signature.params.size();
  for (size_t i = 0; i < signature.params.size(); i++) {
    if (signature.params[i].kind != lang::ParamKind::Vout) continue;
    std::string name = std::exchange(lowered.params[i].name, "");
    if (scatter < lowered.params.size()) lowered.params[scatter++].name = std::move(name);
  }
}

void explain_entry(const lang::Module& module, const lang::KernelSignature& signature,
                   const std::string& entry, const Pass& pass, FloatMode float_mode,
                   const Inquiry& inquiry) {
  if (!signature.type_params.empty() && bare(entry) == entry) {
    return fmt::print(
        "{0} is generic; give its types, as in -k '{0}<{1}>'\n", signature.name,
        fmt::join(std::vector<std::string>(signature.type_params.size(), "float"), ", "));
  }
  ir::Kernel lowered = ir::lower(module, entry + std::string(pass.suffix),
                                 kFloatModes[static_cast<size_t>(float_mode)]);
  if (!is_old(lang::dialect_of(module))) {
    const uint32_t rank = example_space(lowered, inquiry).spanned_rank();
    lowered = ir::lowering::with_updates_for_rank(lowered, rank).value_or(lowered);
  }
  lowered.name = title_of(entry) + std::string(pass.title);
  if (inquiry.show.empty()) name_vouts(lowered, signature);
  ir::Kernel code = lowered.messages.empty() ? lowered : ir::with_message_log(lowered);
  const bool scatters = std::ranges::count(signature.params, lang::ParamKind::Scatter,
                                           &lang::ParamSignature::kind) > 0;
  if (scatters && !is_old(lang::dialect_of(module))) {
    code = ir::guard_scatters(ir::simplify(code), lowered.params.size());
  }
  const Example example(code, signature, inquiry);
  inquiry.show.empty() ? print_report(example, lowered.params.size(), pushes(signature))
                       : print_code(example, inquiry.show);
}

}  // namespace

void explain_files(const std::vector<std::string>& files, const KernelOptions& options,
                   const Inquiry& inquiry) {
  check_shape(inquiry.shape);
  std::vector<lang::Translation> translations;
  translations.reserve(files.size());
  for (const std::string& file : files)
    translations.push_back(check_file(file, options.preprocessor));
  check_names(translations, inquiry);

  std::string_view gap;
  for (const lang::Translation& translation : translations) {
    const auto module = lang::load(translation.embedded_source);
    for (const lang::KernelSignature& signature : callable_kernels(translation)) {
      for (const std::string& entry : entries_of(signature, inquiry)) {
        for (const Pass& pass : passes_of(signature)) {
          fmt::print("{}", std::exchange(gap, "\n"));
          explain_entry(*module, signature, entry, pass, options.float_mode, inquiry);
        }
      }
    }
  }
}

}  // namespace freshet::tools
