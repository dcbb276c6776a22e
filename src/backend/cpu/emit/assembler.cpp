#include "backend/cpu/emit/assembler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace freshet::backend::cpu {
namespace {

// The form as it appears in an intrinsic's name.
std::string mangled(Form form) {
  const std::string element =
      form.sort == Sort::Pointer
          ? "p0"
          : fmt::format("{}{}", form.sort == Sort::Real ? 'f' : 'i', form.bits);
  return form.lanes == 0 ? element : fmt::format("v{}{}", form.lanes, element);
}

Reg listed(Form form, const std::function<uint32_t(uint32_t)>& element) {
  std::vector<std::string> items;
  for (uint32_t lane = 0; lane < form.lanes; lane++) {
    items.push_back(constant(form.with_lanes(0), element(lane)).text());
  }
  return {form, fmt::format("<{}>", fmt::join(items, ", "))};
}

}  // namespace

std::string Form::text() const {
  if (lanes != 0) return fmt::format("<{} x {}>", lanes, with_lanes(0).text());
  if (sort == Sort::Pointer) return "ptr";
  if (sort == Sort::Real) return bits == 16 ? "half" : bits == 32 ? "float" : "double";
  return fmt::format("i{}", bits);
}

Reg constant(Form form, uint64_t bits) {
  if (form.lanes != 0) {
    return {form, fmt::format("splat ({})", constant(form.with_lanes(0), bits).text())};
  }
  if (form.sort == Sort::Real) {
    const Reg pattern = constant(form.as_integer(), bits);
    return {form, fmt::format("bitcast ({} to {})", pattern.text(), form.text())};
  }
  const uint32_t spare = form.bits < 64 ? 64 - form.bits : 0;
  return {form, std::to_string(static_cast<int64_t>(bits << spare) >> spare)};
}

Reg real_constant(Form form, double value) {
  return constant(form, form.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                        : std::bit_cast<uint64_t>(value));
}

Reg lane_numbers(Form form) {
  return listed(form, [](uint32_t lane) { return lane; });
}

Reg Assembler::parameter(Form form) {
  Reg value{form, fmt::format("%r{}", names_++)};
  parameters_.push_back(value.text());
  return value;
}

std::string Assembler::finish(std::string_view name, std::string_view attributes) const {
  return fmt::format("define void @{}({}) {} {{\n{}{}  ret void\n}}\n", name,
                     fmt::join(parameters_, ", "), attributes, entry_, body_);
}

void Assembler::append(std::string_view instruction) {
  body_.append("  ").append(instruction).push_back('\n');
}

Reg Assembler::define(Form form, std::string_view instruction) {
  Reg value{form, fmt::format("%r{}", names_++)};
  append(fmt::format("{} = {}", value.name, instruction));
  return value;
}

Reg Assembler::define_on_entry(Form form, std::string_view instruction) {
  body_.swap(entry_);
  Reg value = define(form, instruction);
  body_.swap(entry_);
  return value;
}

Reg Assembler::op(std::string_view name, const Reg& a, const Reg& b) {
  const Reg left = splat(a, b.form.lanes);
  const Reg right = splat(b, a.form.lanes);
  return define(left.form, fmt::format("{} {}, {}", name, left.text(), right.name));
}

Reg Assembler::op(std::string_view name, const Reg& a) {
  return define(a.form, fmt::format("{} {}", name, a.text()));
}

Reg Assembler::compare(std::string_view predicate, const Reg& a, const Reg& b) {
  Reg result = op(fmt::format("{}cmp {}", a.form.sort == Sort::Real ? 'f' : 'i', predicate), a, b);
  result.form = kBit.with_lanes(result.form.lanes);
  return result;
}

Reg Assembler::select(const Reg& condition, const Reg& a, const Reg& b) {
  const uint32_t lanes = std::max({condition.form.lanes, a.form.lanes, b.form.lanes});
  const Reg yes = splat(a, lanes);
  const Reg no = splat(b, lanes);
  return define(yes.form,
                fmt::format("select {}, {}, {}", condition.text(), yes.text(), no.text()));
}

Reg Assembler::select_blindly(const Reg& condition, const Reg& a, const Reg& b) {
  return define(a.form, fmt::format("select {}, {}, {}, !unpredictable !{{}}", condition.text(),
                                    a.text(), b.text()));
}

Reg Assembler::cast(std::string_view name, const Reg& a, Form element) {
  const Form form = element.with_lanes(a.form.lanes);
  if (form == a.form) return a;
  return define(form, fmt::format("{} {} to {}", name, a.text(), form.text()));
}

Reg Assembler::resize(const Reg& a, Form element, bool is_signed) {
  const char* widening = is_signed ? "sext" : "zext";
  return cast(element.bits < a.form.bits ? "trunc" : widening, a, element);
}

Reg Assembler::reinterpret(const Reg& a, Form form) {
  if (form == a.form) return a;
  return define(form, fmt::format("bitcast {} to {}", a.text(), form.text()));
}

Reg Assembler::call(Form form, std::string_view name, std::span<const Reg> args,
                    std::string_view attributes) {
  std::vector<std::string> forms;
  std::vector<std::string> values;
  for (const Reg& arg : args) {
    forms.push_back(arg.form.text());
    values.push_back(arg.text());
  }
  declarations_.insert(
      fmt::format("declare {} @{}({}) {}", form.text(), name, fmt::join(forms, ", "), attributes));
  return define(form, fmt::format("call {} @{}({})", form.text(), name, fmt::join(values, ", ")));
}

Reg Assembler::intrinsic(std::string_view name, std::vector<Reg> args) {
  uint32_t lanes = 0;
  for (const Reg& arg : args) lanes = std::max(lanes, arg.form.lanes);
  for (Reg& arg : args) arg = splat(arg, lanes);
  return call(args[0].form, fmt::format("llvm.{}.{}", name, mangled(args[0].form)), args, "");
}

Reg Assembler::call_pure(std::string_view name, std::span<const Reg> args) {
  return call(args[0].form, name, args, "nobuiltin nounwind speculatable willreturn memory(none)");
}

Reg Assembler::lowest_set_bit(const Reg& a) {
  return call(a.form, "llvm.cttz." + mangled(a.form), {{a, constant(kBit, 1)}}, "");
}

Reg Assembler::leading_zeros(const Reg& a) {
  return call(a.form, "llvm.ctlz." + mangled(a.form), {{a, constant(kBit, 0)}}, "");
}

Reg Assembler::splat(const Reg& a, uint32_t lanes) {
  if (a.is_vector() || lanes == 0) return a;
  const Reg one = vector_of(a.form.with_lanes(1), [&](uint32_t) { return a; });
  const Form form = a.form.with_lanes(lanes);
  return define(form, fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer",
                                  one.text(), one.form.text(), lanes));
}

Reg Assembler::extract(const Reg& vector, uint32_t lane) {
  return define(vector.form.with_lanes(0),
                fmt::format("extractelement {}, i32 {}", vector.text(), lane));
}

Reg Assembler::vector_of(Form form, const std::function<Reg(uint32_t)>& element) {
  Reg vector{form, "poison"};
  for (uint32_t lane = 0; lane < form.lanes; lane++) {
    vector = define(form, fmt::format("insertelement {}, {}, i32 {}", vector.text(),
                                      element(lane).text(), lane));
  }
  return vector;
}

Reg Assembler::shuffle(const Reg& a, const Reg& b, uint32_t lanes,
                       const std::function<uint32_t(uint32_t)>& source) {
  const Reg sources = listed(kInt.with_lanes(lanes), source);
  return define(a.form.with_lanes(lanes),
                fmt::format("shufflevector {}, {}, {}", a.text(), b.text(), sources.text()));
}

Reg Assembler::slice(const Reg& a, uint32_t first, uint32_t lanes) {
  if (lanes == a.form.lanes) return a;
  return shuffle(a, a, lanes, [=](uint32_t lane) { return first + lane; });
}

Reg Assembler::concatenate(std::vector<Reg> parts) {
  const auto lanes = static_cast<uint32_t>(parts.size() * parts[0].form.lanes);
  parts.resize(std::bit_ceil(parts.size()), Reg{parts[0].form, "poison"});
  for (size_t count = parts.size(); count > 1; count /= 2) {
    for (size_t i = 0; i < count / 2; i++) {
      parts[i] = shuffle(parts[2 * i], parts[2 * i + 1], 2 * parts[2 * i].form.lanes,
                         [](uint32_t lane) { return lane; });
    }
  }
  return slice(parts[0], 0, lanes);
}

Reg Assembler::advance(const Reg& pointer, const Reg& bytes) {
  return element_at(pointer, bytes, 1);
}

Reg Assembler::element_at(const Reg& pointer, const Reg& index, uint32_t element_size) {
  return define(
      kPointer.with_lanes(index.form.lanes),
      fmt::format("getelementptr [{} x i8], {}, {}", element_size, pointer.text(), index.text()));
}

Reg Assembler::load(Form form, const Reg& pointer) {
  return define(form, fmt::format("load {}, {}, align 1", form.text(), pointer.text()));
}

Reg Assembler::gather(Form element, const Reg& pointers) {
  const Form form = element.with_lanes(pointers.form.lanes);
  const Reg every_lane = constant(kBit.with_lanes(form.lanes), 1);
  return call(form, fmt::format("llvm.masked.gather.{}.{}", mangled(form), mangled(pointers.form)),
              {{pointers, int_constant(1), every_lane, Reg{form, "poison"}}}, "");
}

void Assembler::prefetch(const Reg& pointer) {
  declarations_.insert("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
  append(fmt::format("call void @llvm.prefetch.p0({}, i32 0, i32 3, i32 1)", pointer.text()));
}

void Assembler::store(const Reg& value, const Reg& pointer) {
  append(fmt::format("store {}, {}, align 1", value.text(), pointer.text()));
}

void Assembler::move_bytes(const Reg& to, const Reg& from, uint64_t bytes) {
  declarations_.insert("declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)");
  append(fmt::format("call void @llvm.memmove.p0.p0.i64({}, {}, i64 {}, i1 false)", to.text(),
                     from.text(), bytes));
}

void Assembler::store_past_cache(const Reg& value, const Reg& pointer, uint32_t alignment) {
  // Without these barriers LLVM merges the store with a plain one on the other side of a branch.
  constexpr std::string_view kBarrier = R"(call void asm sideeffect "", ""())";
  append(kBarrier);
  append(fmt::format("store {}, {}, align {}, !nontemporal !{{i32 1}}", value.text(),
                     pointer.text(), alignment));
  append(kBarrier);
}

Reg Assembler::load_atomically(Form form, const Reg& pointer) {
  return define(form, fmt::format("load atomic {}, {} monotonic, align {}", form.text(),
                                  pointer.text(), form.bits / 8));
}

Reg Assembler::atomic(std::string_view name, const Reg& pointer, const Reg& value) {
  return define(value.form,
                fmt::format("atomicrmw {} {}, {} monotonic", name, pointer.text(), value.text()));
}

Reg Assembler::compare_exchange(const Reg& pointer, const Reg& expected, const Reg& desired) {
  const Reg pair = define({}, fmt::format("cmpxchg {}, {}, {} monotonic monotonic", pointer.text(),
                                          expected.text(), desired.text()));
  return define(expected.form,
                fmt::format("extractvalue {{{}, i1}} {}, 0", expected.form.text(), pair.name));
}

void Assembler::fence(std::string_view ordering) { append(fmt::format("fence {}", ordering)); }

Reg Assembler::load_on_entry(Form form, const Reg& pointer, uint64_t offset) {
  const Reg place = define_on_entry(
      kPointer, fmt::format("getelementptr i8, {}, i64 {}", pointer.text(), offset));
  return define_on_entry(form, fmt::format("load {}, {}, align 1", form.text(), place.text()));
}

Reg Assembler::stack_memory(uint64_t bytes) {
  return define_on_entry(kPointer, fmt::format("alloca [{} x i8], align 64", bytes));
}

Reg Assembler::constant_table(std::string_view name, Form element,
                              std::span<const uint64_t> contents) {
  std::vector<std::string> items;
  for (const uint64_t bits : contents) items.push_back(constant(element, bits).text());
  declarations_.insert(fmt::format("@{} = private constant [{} x {}] [{}]", name, items.size(),
                                   element.text(), fmt::join(items, ", ")));
  return {kPointer, fmt::format("@{}", name)};
}

Variable Assembler::variable(const Reg& first) {
  Variable made{first.form, define_on_entry(kPointer, "alloca " + first.form.text())};
  set(made, first);
  return made;
}

void Assembler::set(const Variable& variable, const Reg& value) {
  store(splat(value, variable.form.lanes), variable.place);
}

void Assembler::place(Label label) { body_ += fmt::format("b{}:\n", label.number); }

void Assembler::jump(Label to) { append(fmt::format("br label %b{}", to.number)); }

void Assembler::jump(const Reg& condition, Label to, Label otherwise, Odds odds) {
  const char* weights =
      odds == Odds::Likely ? R"(, !prof !{!"branch_weights", i32 2000, i32 1})" : "";
  append(fmt::format("br {}, label %b{}, label %b{}{}", condition.text(), to.number,
                     otherwise.number, weights));
}

void Assembler::branch(const Reg& condition, const Body& then, const Body& otherwise, Odds odds) {
  const Label yes = label();
  const Label no = label();
  const Label end = label();
  jump(condition, yes, no, odds);
  place(yes);
  then();
  jump(end);
  place(no);
  otherwise();
  jump(end);
  place(end);
}

Reg Assembler::repeat(const Reg& first, const Reg& end, uint64_t step,
                      const std::function<void(const Reg&)>& body) {
  const Variable counter = variable(first);
  const Label top = label();
  const Label done = label();
  jump(top);
  place(top);
  const Reg index = get(counter);
  body(index);
  Reg next = op("add nuw", index, step);
  set(counter, next);
  jump(compare("ult", next, end), top, done);
  place(done);
  return next;
}

}  // namespace freshet::backend::cpu
