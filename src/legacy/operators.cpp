// Iterators and the gather and scatter operators, as kernels written for the occasion, and
// printing.
#include "brook/operators.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

#include "legacy/support.h"
#include "runtime/record/kernel.h"
#include "runtime/streams/transfers.h"

namespace freshet::legacy {
namespace {

using brook::detail::Operator;

std::string_view swizzle_of(const Element& element) {
  return std::string_view("xyzw").substr(0, element.length);
}

int4 extents_of(const View& view) {
  const auto [x, y, z, w] = view.shape.extents;
  return int4(x, y, z, w);
}

void fill_iterator(View& view, const float* first, const float* last) {
  constexpr std::string_view kSource = R"(
    kernel void iterator(float4 start, float4 end, float4 steps, out {0} value<>) {{
      value = (start + (end - start) * float4(instance().{1}) / steps).{2};
    }})";
  const Element element = Element::of(view);
  const bool is_line = view.shape.rank == 1;
  float4 start;
  float4 end;
  float4 steps;
  for (uint32_t k = 0; k < 4; k++) steps[k] = view.shape.extents[is_line ? 0 : k];
  std::copy_n(first, element.length, &start[0]);
  std::copy_n(last, element.length, &end[0]);
  const std::string source =
      fmt::format(kSource, element.name(), is_line ? "xxxx" : "xyzw", swizzle_of(element));
  call_with(kernel_from(source, "iterator", brook::detail::kStrictFloat), start, end, steps,
            handle_of(&view));
}

// One use of streamGatherOp or streamScatterOp. Its kernels are appended to the operator's own
// source.
class IndexedOperation {
 public:
  IndexedOperation(std::string_view name, View* results, View* indices, View* source,
                   const Operator& op)
      : name_(name), results_(results), indices_(indices), source_(source), op_(op) {}

  // Marks the results if the arguments are unfit.
  bool check() const {
    const char* fault = find_fault();
    if (fault != nullptr) {
      fail(results_, brook::BR_ERROR_INVALID_PARAMATER, fmt::format("{}: {}", name_, fault));
    }
    return fault == nullptr;
  }

  void fold_gathered() const {
    call_with(make("streamScatterOp", R"((out {element} results<>, {index} indices<>,
                                     {element} source[][][][]) {{
           {locate}
           {element} value = source[at.w][at.z][at.y][at.x], folded = results;
           {apply}
           results = folded;
         }})"),
              handle_of(results_), handle_of(indices_), handle_of(source_));
  }

  // Only visits to one element depend on each other. So the host sorts the visits by element, and
  // an instance for each element serves its own in order.
  void gather_and_update() const {
    const std::vector<unsigned> visited = find_visited();
    std::vector<unsigned> next(source_->shape.count());
    for (const unsigned element : visited) next[element]++;
    const brook::stream counts = uploaded(next, source_->shape);
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    const brook::stream starts = uploaded(next, source_->shape);
    std::vector<unsigned> visitors(visited.size());
    for (size_t i = 0; i < visited.size(); i++) visitors[next[visited[i]]++] = i;

    call_with(make("streamGatherOp", R"((out {element} source<>, uint start<>, uint count<>,
                                    uint visitors[], int4 size, out {element} results[][][][]) {{
           {element} folded = source;
           for (uint visit = start; visit < start + count; visit++) {{
             uint p = visitors[visit], row = p / size.x, plane = row / size.y;
             {element} value = folded;
             results[plane / size.z][plane % size.z][row % size.y][p % size.x] = value;
             {apply}
           }}
           source = folded;
         }})"),
              handle_of(source_), starts, counts,
              uploaded(visitors, {{static_cast<uint32_t>(visitors.size()), 1, 1, 1}, 1}),
              extents_of(*results_), handle_of(results_));
  }

 private:
  const std::vector<ir::Param>& params() const {
    return runtime::Kernel::of(*op_.kernel).lowered().params;
  }

  const char* find_fault() const {
    if (!results_ || !indices_ || !source_) return "one of its streams was never declared";
    if (!results_->stream->is_valid) return "its results come from a bad declaration or domain";
    if (params().size() != 2) return "its operator must have one input and one target, and no more";
    if (Element::of(*indices_).length > 4) return "its indices must be numbers or vectors";
    const Component::Kind kind = Element::of(*source_).component.kind;
    const bool is_number = kind != Component::kOpaque && kind != Component::kFixed;
    if (is_number &&
        is_float(params().front().layout.fields.front().type) != (kind == Component::kReal)) {
      return "one of its operator and its source has integers, and the other floats";
    }
    if (source_->shape.count() == 0) return "its source is empty";
    if (std::max(source_->shape.count(), results_->shape.count()) > INT32_MAX) {
      return "its streams must have fewer than 2^31 elements";
    }
    return nullptr;
  }

  // These call no intrinsic, since a kernel of the program's might hide it. In `rest`, {locate}
  // turns `indices` into the int4 `at`, and {apply} folds `value` into `folded`.
  Kernel& make(std::string_view name, std::string_view rest) const {
    const Element index = Element::of(*indices_);
    const Element rounded{brook::detail::ComponentOf<int>::get(), index.length};
    const std::string locate =
        fmt::format("int4 at = 0; at.{} = {}({});", swizzle_of(index), rounded.name(),
                    index.component.kind == Component::kReal ? "indices + 0.5f" : "indices");
    const bool is_target_first = params().front().role == ir::Role::Target;
    const std::string apply =
        fmt::format("freshet_apply({});", is_target_first ? "folded, value" : "value, folded");
    // The operator is reached through a kernel of our own, since a local might hide its name.
    const std::string source =
        fmt::format(
            "{0}\nkernel void freshet_apply({1} {3} freshet_a<>, {2} {3} freshet_b<>) "
            "{{ {4}(freshet_a, freshet_b); }}\nkernel void {5}",
            op_.kernel->module->source, is_target_first ? "out" : "", is_target_first ? "" : "out",
            op_.element, op_.kernel->name, name) +
        fmt::format(fmt::runtime(rest), fmt::arg("element", op_.element),
                    fmt::arg("index", index.name()), fmt::arg("locate", locate),
                    fmt::arg("apply", apply));
    return kernel_from(source, std::string(name), op_.kernel->module->float_mode);
  }

  // For each result, the row-major number of its element of the source.
  std::vector<unsigned> find_visited() const {
    const auto numbers = stream_beside<unsigned>(results_, results_->shape);
    call_with(make("streamGatherOp", R"((out uint number<>, {index} indices<>, int4 size) {{
           {locate}
           at = at < 0 ? 0 : at < size ? at : size - 1;
           number = ((at.w * size.z + at.z) * size.y + at.y) * size.x + at.x;
         }})"),
              numbers, handle_of(indices_), extents_of(*source_));
    std::vector<unsigned> visited(numbers.size());
    runtime::download(*numbers.view(), visited.data());
    inherit_errors(*results_, *numbers.view());
    return visited;
  }

  brook::stream uploaded(const std::vector<unsigned>& values, const plan::Shape& shape) const {
    brook::stream made = stream_beside<unsigned>(results_, shape);
    made.read(values.data());
    return made;
  }

  std::string_view name_;
  View* results_;
  View* indices_;
  View* source_;
  Operator op_;
};

template <class T>
double load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return static_cast<double>(value);
}

double number_at(const std::byte* at, Component component) {
  const bool is_signed = component.kind == Component::kSigned;
  if (component.kind == Component::kReal) {
    return component.bytes == sizeof(float) ? load<float>(at) : load<double>(at);
  }
  const bool is_fixed = component.kind == Component::kFixed;
  switch (component.bytes) {
    case 1: return is_signed ? load<int8_t>(at) : load<uint8_t>(at) / (is_fixed ? UINT8_MAX : 1);
    case 2: return is_signed ? load<int16_t>(at) : load<uint16_t>(at) / (is_fixed ? UINT16_MAX : 1);
    case 4: return is_signed ? load<int32_t>(at) : load<uint32_t>(at);
    default: return is_signed ? load<int64_t>(at) : load<uint64_t>(at);
  }
}

std::string spell(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return "inf";
  return fmt::format("{:.2f}", std::abs(number) < 1e-6 ? 0.0 : number);
}

void print(View& view) {
  const Element element = Element::of(view);
  const plan::Shape shape = view.shape;
  if (shape.count() == 0) return;
  std::vector<std::byte> bytes(shape.count() * view.stream->element_bytes);
  handle_of(&view).write(bytes.data());
  for (const std::byte* at = bytes.data(); at < bytes.data() + bytes.size();) {
    std::string row;
    for (uint32_t x = 0; x < shape.extents[0]; x++) {
      for (uint32_t k = 0; k < element.length; k++, at += element.component.bytes) {
        if (element.length > 1) row += k == 0 ? "{" : ", ";
        row += spell(number_at(at, element.component));
      }
      row += element.length > 1 ? '}' : ' ';
    }
    std::puts(row.c_str());
  }
}

}  // namespace
}  // namespace freshet::legacy

namespace brook {

float4 streamSize(const stream& of) {
  float4 size;
  if (of.view() == nullptr) return size;
  const freshet::plan::Shape shape = of.view()->stream->shape;
  std::copy_n(shape.extents.begin(), shape.rank, &size[0]);
  return size;
}

void detail::fill_iterator(View* view, const float* start, const float* end) {
  if (view != nullptr && view->stream->is_valid) freshet::legacy::fill_iterator(*view, start, end);
}

void detail::gather_op(View* results, View* indices, View* source, const Operator& update) {
  const freshet::legacy::IndexedOperation operation("streamGatherOp", results, indices, source,
                                                    update);
  if (operation.check() && results->shape.count() > 0) operation.gather_and_update();
}

void detail::scatter_op(View* results, View* indices, View* source, const Operator& fold) {
  const freshet::legacy::IndexedOperation operation("streamScatterOp", results, indices, source,
                                                    fold);
  if (operation.check()) operation.fold_gathered();
}

void detail::print(View* view) {
  if (view != nullptr && view->stream->is_valid) return freshet::legacy::print(*view);
  freshet::legacy::fail(view, BR_ERROR_DECLARATION,
                        view != nullptr ? "streamPrint: the stream's declaration or domain was bad"
                                        : "streamPrint: the stream was never declared");
}

}  // namespace brook
