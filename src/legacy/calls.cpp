// Calls on host variables, and calls of kernels that push.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "collectives/job.h"
#include "freshet/collectives.h"
#include "legacy/region.h"
#include "legacy/support.h"
#include "runtime/record/call.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/kernel.h"
#include "runtime/streams/transfers.h"

namespace freshet::legacy {
namespace {

using brook::detail::argument;
using ir::Role;
using Arguments = std::span<const Argument>;
using Params = std::span<const ir::Param>;

constexpr const char* kTotalSource =
    "reduce void freshet_total_pushes(uint count<>, reduce ulong total<>) { total += count; }";

// None if the kernel could not be lowered, which calling it will report.
Params params_of(Kernel& kernel) { return runtime::Kernel::of(kernel).lowered().params; }

const View* first_stream(Arguments arguments) {
  const auto found = std::ranges::find_if(arguments, [](const Argument& a) { return a.view; });
  return found != arguments.end() ? found->view : nullptr;
}

void call_on_values(Kernel& kernel, Arguments given) {
  const Params params = params_of(kernel);
  const size_t count = std::min(params.size(), given.size());
  std::vector<Argument> arguments(given.begin(), given.end());
  std::vector<brook::stream> cells(count);
  for (size_t i = 0; i < count; i++) {
    if (params[i].role != Role::Input && params[i].role != Role::Output) continue;
    if (given[i].bytes == brook::detail::kUnfitNumber) continue;  // the call says so
    cells[i] = stream_beside(first_stream(given), given[i].bytes, {});
    cells[i].read(given[i].data);
    arguments[i] = argument(cells[i]);
  }
  call_over(take_region(kernel), kernel, arguments);
  for (size_t i = 0; i < count; i++) {
    if (params[i].role == Role::Output) cells[i].write(const_cast<void*>(given[i].data));
  }
}

// Runs a kernel with `vout` parameters twice: to count what each instance pushes and, once a scan
// has turned the counts into offsets, to store it.
class Compaction {
 public:
  Compaction(Kernel& kernel, Arguments given)
      : counter_(entry(kernel, "#count")),
        pusher_(entry(kernel, "#push")),
        region_(take_region(kernel)),
        given_(given),
        arguments_(given.begin(), given.end()) {}

  void run() {
    const Params params = params_of(pusher_);
    if (params.size() <= given_.size()) return call_over(region_, pusher_, given_);
    space_ = choose_space(params);
    if (space_.count() > collectives::kMaxItems) return refuse_space(params);
    std::vector<Outlet> outlets;
    for (size_t i = 0; i < given_.size(); i++) {
      if (!is_vout(given_[i])) continue;
      outlets.push_back({i, stream_beside<unsigned>(first_stream(given_), space_)});
      arguments_[i] = argument(outlets.back().counts);
    }
    call_over(region_, counter_, arguments_);

    uint64_t most = 0;
    for (Outlet& outlet : outlets) {
      const uint64_t total = find_offsets(outlet);
      most = std::max(most, total);
      make_room(outlet, total <= UINT32_MAX ? total : 0, params[arguments_.size()].layout);
    }
    if (most <= UINT32_MAX) {
      call_over(region_, pusher_, arguments_);
    } else {
      refuse(fmt::format("it pushes {} values, and the limit is {}", most, UINT32_MAX));
    }

    for (Outlet& outlet : outlets) {
      inherit_errors(*outlet.result.view(), *outlet.counts.view());
      inherit_errors(*outlet.result.view(), *outlet.target.view());
      handle_at(outlet.slot).swap(outlet.result);
    }
  }

 private:
  struct Outlet {
    size_t slot;
    brook::Stream<unsigned> counts;
    brook::Stream<unsigned> offsets;
    brook::stream result;
    brook::stream target;  // the result or, since a scatter cannot be empty, a stand-in
  };

  static Kernel& entry(const Kernel& kernel, const char* suffix) {
    return kernel_from(kernel.module->source, std::string(kernel.name) + suffix,
                       kernel.module->float_mode);
  }

  static bool is_vout(const Argument& given) { return given.data != nullptr && given.bytes == 0; }

  brook::stream& handle_at(size_t slot) const {
    return *static_cast<brook::stream*>(const_cast<void*>(given_[slot].data));
  }

  // That of the first ordinary output, else of the largest input, else of the first `vout`.
  plan::Shape choose_space(Params params) const {
    const size_t first_vout = std::ranges::find_if(given_, is_vout) - given_.begin();
    const View* largest = nullptr;
    for (size_t i = 0; i < given_.size(); i++) {
      const View* view = given_[i].view;
      const Role role = params[i].role;
      if (view == nullptr) continue;
      if (role == Role::Output || (role == Role::Scatter && i < first_vout)) return view->shape;
      if (role == Role::Input && (!largest || view->shape.count() > largest->shape.count())) {
        largest = view;
      }
    }
    if (largest == nullptr) largest = handle_at(first_vout).view();
    return largest != nullptr ? largest->shape : plan::Shape{.extents = {0, 1, 1, 1}};
  }

  // Returns the number of pushes, of which the offsets hold only the low 32 bits.
  uint64_t find_offsets(Outlet& outlet) const {
    outlet.offsets = stream_beside<unsigned>(outlet.counts.view(), space_);
    if (space_.count() == 0) return 0;
    exclusive_sum(outlet.counts, outlet.offsets);
    outlet.offsets.finish();  // or the counter would be compiled again, fused with what follows
    // A variable could not tell of a failure.
    const auto sum = stream_beside<uint64_t>(outlet.counts.view(), {});
    call_with(kernel_from(kTotalSource, "freshet_total_pushes", brook::detail::kDefaultFloat),
              outlet.counts, sum);
    uint64_t total = 0;
    runtime::download(*sum.view(), &total);
    inherit_errors(*outlet.counts.view(), *sum.view());
    return total;
  }

  // Before anything is allocated for each instance.
  void refuse_space(Params params) {
    for (size_t i = 0; i < given_.size(); i++) {
      if (is_vout(given_[i])) arguments_[i] = argument(handle_at(i));
    }
    arguments_.resize(params.size());
    refuse(fmt::format("it has {} instances, and the limit with a vout is {}", space_.count(),
                       collectives::kMaxItems));
  }

  void refuse(const std::string& reason) const {
    runtime::mark_outputs(runtime::Kernel::of(pusher_), arguments_,
                          runtime::BadCall(brook::BR_ERROR_NOT_SUPPORTED, reason));
    runtime::throw_if_wanted(arguments_);
  }

  void make_room(Outlet& outlet, uint32_t total, const ir::Layout& layout) {
    const View* home = outlet.counts.view();
    const uint32_t width = space_.rank == 1 ? total : space_.extents[0];
    const uint32_t rows = total > 0 ? (total - 1) / width + 1 : 0;
    const plan::Shape shape =
        space_.rank == 1 ? plan::Shape{{total, 1, 1, 1}, 1} : plan::Shape{{width, rows, 1, 1}, 2};
    outlet.result = stream_beside(home, layout.size, shape);
    const View* replaced = handle_at(outlet.slot).view();
    const bool is_alike = replaced != nullptr && replaced->stream->element_bytes == layout.size;
    made_of(is_alike ? replaced->stream->component : component_of(layout), outlet.result.view());
    if (total < shape.count()) {
      pad(outlet.result.domain(uint2(total % width, rows - 1), uint2(width, rows)), layout);
    }
    outlet.target = total > 0 ? outlet.result : stream_beside(home, layout.size, {});
    arguments_[outlet.slot] = argument(outlet.offsets);
    arguments_.push_back(argument(outlet.target));
  }

  // With infinity, in the fields that can hold it.
  static void pad(const brook::stream& tail, const ir::Layout& layout) {
    constexpr float kFloat = std::numeric_limits<float>::infinity();
    constexpr double kDouble = kFloat;
    std::vector<std::byte> bytes(tail.size() * layout.size);
    for (size_t start = 0; start < bytes.size(); start += layout.size) {
      for (const auto [type, offset] : layout.fields) {
        if (type == ir::Type::F32) std::memcpy(&bytes[start + offset], &kFloat, sizeof kFloat);
        if (type == ir::Type::F64) std::memcpy(&bytes[start + offset], &kDouble, sizeof kDouble);
      }
    }
    tail.read(bytes.data());
  }

  Kernel& counter_;
  Kernel& pusher_;
  std::optional<Region> region_;
  Arguments given_;
  std::vector<Argument> arguments_;
  plan::Shape space_;
};

}  // namespace
}  // namespace freshet::legacy

void brook::detail::call_on_values(Kernel& kernel, const Argument* arguments, size_t count) {
  freshet::legacy::call_on_values(kernel, freshet::legacy::Arguments(arguments, count));
}

void brook::detail::call_pushing(Kernel& kernel, const Argument* arguments, size_t count) {
  freshet::legacy::Compaction(kernel, {arguments, count}).run();
}
