// Calls on host variables, and calls of kernels that push.
#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "freshet/collectives.h"
#include "legacy/region.h"
#include "legacy/support.h"
#include "runtime/kernel.h"

namespace freshet::legacy {
namespace {

using brook::detail::argument;
using ir::Role;
using Arguments = std::span<const Argument>;
using Params = std::span<const ir::Param>;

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
    std::vector<Outlet> outlets;
    for (size_t i = 0; i < given_.size(); i++) {
      if (!is_vout(given_[i])) continue;
      outlets.push_back({i, stream_beside<unsigned>(first_stream(given_), space_)});
      arguments_[i] = argument(outlets.back().counts);
    }
    call_over(region_, counter_, arguments_);
    for (Outlet& outlet : outlets) prepare(outlet, params[arguments_.size()].layout);
    call_over(region_, pusher_, arguments_);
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
      if (role == Role::Output || (role == Role::Scatter && i < first_vout)) return shape_of(*view);
      if (role == Role::Input &&
          (!largest || shape_of(*view).count() > shape_of(*largest).count())) {
        largest = view;
      }
    }
    if (largest == nullptr) largest = handle_at(first_vout).view();
    return largest != nullptr ? shape_of(*largest) : plan::Shape{.extents = {0, 1, 1, 1}};
  }

  unsigned last_of(const brook::stream& values) const {
    unsigned start[ir::kMaxRank];
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) start[axis] = space_.extents[axis] - 1;
    unsigned last = 0;
    values.domain(start, space_.extents.data()).write(&last);
    return last;
  }

  void prepare(Outlet& outlet, const ir::Layout& layout) {
    const View* home = outlet.counts.view();
    outlet.offsets = stream_beside<unsigned>(home, space_);
    uint32_t total = 0;
    if (space_.count() > 0) {
      exclusive_sum(outlet.counts, outlet.offsets);
      total = last_of(outlet.offsets) + last_of(outlet.counts);
    }
    const uint32_t width = space_.rank == 1 ? total : space_.extents[0];
    const uint32_t rows = total > 0 ? (total - 1) / width + 1 : 0;
    const plan::Shape shape =
        space_.rank == 1 ? plan::Shape{{total, 1, 1, 1}, 1} : plan::Shape{{width, rows, 1, 1}, 2};
    outlet.result = stream_beside(home, layout.size, shape);
    const View* replaced = handle_at(outlet.slot).view();
    if (replaced != nullptr && replaced->stream->element_bytes == layout.size) {
      made_of(replaced->stream->component, outlet.result.view());
    }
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
