// Calls on streams whose vectors are wider or narrower than the kernel's, which old programs got
// away with because their streams were textures.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "legacy/region.h"
#include "legacy/support.h"
#include "runtime/record/arguments.h"

namespace freshet::legacy {
namespace {

constexpr uint32_t kMaxWidth = 4;

// Whether both are numbers or vectors of one scalar, and differ in their width.
bool differs_in_width(const Argument& argument, const ir::Param& param) {
  if (argument.view == nullptr || param.role == ir::Role::Scalar) return false;
  const runtime::Stream& stream = *argument.view->stream;
  if (stream.element_bytes == param.layout.size || !stream.is_valid) return false;
  const Component held = stream.component;
  const Component wanted = component_of(param.layout);
  const Component::Kind stored = held.kind == Component::kFixed ? Component::kUnsigned : held.kind;
  return stored != Component::kOpaque && stored == wanted.kind && held.bytes == wanted.bytes &&
         stream.element_bytes <= kMaxWidth * held.bytes;
}

void copy_shared_components(const brook::stream& from, const brook::stream& to) {
  const Element source = Element::of(*from.view());
  const Element target = Element::of(*to.view());
  const std::string_view shared =
      std::string_view(".xyzw").substr(0, 1 + std::min(source.length, target.length));
  const std::string code =
      fmt::format("kernel void other_width({} from<>, out {} to<>) {{ to{} = from{}; }}",
                  source.name(), target.name(), target.length > source.length ? shared : "",
                  source.length > target.length ? shared : "");
  call_with(kernel_from(code, "other_width", brook::detail::kDefaultFloat), from, to);
}

// Of the kernel's width. What the stream lacks is zero.
brook::stream stand_in_for(View& view, const ir::Layout& layout) {
  brook::stream stand_in = stream_beside(&view, layout.size, view.shape);
  made_of(view.stream->component, stand_in.view());
  copy_shared_components(handle_of(&view), stand_in);
  return stand_in;
}

// A scatter reaches all of its stream, whatever its execDomain.
brook::stream without_count(View& view) {
  return view.instances() != 0 ? handle_of(&view).domain(0U, view.shape.extents[0])
                               : handle_of(&view);
}

void call_on_stand_ins(Kernel& kernel, std::span<const Argument> given,
                       std::span<const ir::Param> params) {
  const std::optional<Region> region = take_region(kernel);
  std::vector<Argument> arguments(given.begin(), given.end());
  std::vector<brook::stream> stand_ins(given.size());
  for (size_t i = 0; i < given.size(); i++) {
    if (!differs_in_width(given[i], params[i])) continue;
    stand_ins[i] = stand_in_for(*given[i].view, params[i].layout);
    if (const uint32_t count = given[i].view->instances())
      stand_ins[i] = stand_ins[i].execDomain(count);
    arguments[i].view = stand_ins[i].view();
  }
  call_over(region, kernel, arguments);
  for (size_t i = 0; i < given.size(); i++) {
    if (stand_ins[i].view() == nullptr || !runtime::is_written(params[i].role)) continue;
    copy_shared_components(stand_ins[i], without_count(*given[i].view));
  }
}

}  // namespace
}  // namespace freshet::legacy

void brook::detail::call_in_any_width(Kernel& kernel, const Argument* arguments, size_t count) {
  const std::span params(freshet::runtime::Kernel::of(kernel).lowered().params);
  for (size_t i = 0; i < count && count == params.size(); i++) {
    if (!freshet::legacy::differs_in_width(arguments[i], params[i])) continue;
    return freshet::legacy::call_on_stand_ins(kernel, {arguments, count}, params);
  }
  call_in_region(kernel, arguments, count);
}
