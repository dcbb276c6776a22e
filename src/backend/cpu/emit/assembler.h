// Writes LLVM's textual IR. It knows vectors and control flow, but nothing of kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::backend::cpu {

enum class Sort : uint8_t { Integer, Real, Pointer };

// An LLVM type.
struct Form {
  Sort sort = Sort::Integer;
  uint32_t bits = 0;
  uint32_t lanes = 0;  // 0 for a scalar

  constexpr Form with_lanes(uint32_t count) const { return {sort, bits, count}; }
  constexpr Form as_integer() const { return {Sort::Integer, bits, lanes}; }
  std::string text() const;
  bool operator==(const Form&) const = default;
};

constexpr Form integer_form(uint32_t bits) { return {Sort::Integer, bits}; }
inline constexpr Form kBit = integer_form(1);
inline constexpr Form kByte = integer_form(8);
inline constexpr Form kInt = integer_form(32);
inline constexpr Form kLong = integer_form(64);
inline constexpr Form kDouble{Sort::Real, 64};
inline constexpr Form kPointer{Sort::Pointer, 64};

// An LLVM value: a register or a constant.
struct Reg {
  Form form;
  std::string name;

  bool is_vector() const { return form.lanes != 0; }
  std::string text() const { return form.text() + ' ' + name; }
};

// Every lane of a vector constant is the same, but for `lane_numbers`.
Reg constant(Form form, uint64_t bits);
Reg real_constant(Form form, double value);
Reg lane_numbers(Form form);
inline Reg int_constant(uint64_t value) { return constant(kInt, value); }
inline Reg long_constant(uint64_t value) { return constant(kLong, value); }

// Memory that LLVM will turn into a register.
struct Variable {
  Form form;
  Reg place;
};

struct Label {
  uint32_t number;
};

enum class Odds : uint8_t { Even, Likely };

// Writes one function. Where operands are a mix of scalars and vectors, the scalars are splatted.
class Assembler {
 public:
  using Body = std::function<void()>;

  // What the function needs at the module's level is added to `declarations`.
  explicit Assembler(std::set<std::string>& declarations) : declarations_(declarations) {}

  Reg parameter(Form form);
  std::string finish(std::string_view name, std::string_view attributes) const;

  Reg op(std::string_view name, const Reg& a, const Reg& b);
  Reg op(std::string_view name, const Reg& a, uint64_t b) {
    return op(name, a, constant(a.form, b));
  }
  Reg op(std::string_view name, const Reg& a);
  Reg compare(std::string_view predicate, const Reg& a, const Reg& b);
  Reg select(const Reg& condition, const Reg& a, const Reg& b);
  // Between scalars, and never turned into a branch.
  Reg select_blindly(const Reg& condition, const Reg& a, const Reg& b);
  // Lane by lane. Nothing is written if the form stays the same.
  Reg cast(std::string_view name, const Reg& a, Form element);
  Reg resize(const Reg& a, Form element, bool is_signed);
  Reg reinterpret(const Reg& a, Form form);
  // One whose operands and result all have the same form.
  Reg intrinsic(std::string_view name, std::vector<Reg> args);
  // Of a function that depends on its arguments alone, and that LLVM must not evaluate itself.
  Reg call_pure(std::string_view name, std::span<const Reg> args);
  Reg lowest_set_bit(const Reg& a);
  Reg leading_zeros(const Reg& a);

  Reg splat(const Reg& a, uint32_t lanes);
  Reg extract(const Reg& vector, uint32_t lane);
  Reg vector_of(Form form, const std::function<Reg(uint32_t lane)>& element);
  // `source` gives each lane's place in a followed by b.
  Reg shuffle(const Reg& a, const Reg& b, uint32_t lanes,
              const std::function<uint32_t(uint32_t lane)>& source);
  Reg slice(const Reg& a, uint32_t first, uint32_t lanes);
  // All have one form.
  Reg concatenate(std::vector<Reg> parts);

  Reg advance(const Reg& pointer, const Reg& bytes);
  Reg advance(const Reg& pointer, uint64_t bytes) { return advance(pointer, long_constant(bytes)); }
  Reg element_at(const Reg& pointer, const Reg& index, uint32_t element_size);
  Reg load(Form form, const Reg& pointer);
  Reg gather(Form element, const Reg& pointers);
  void prefetch(const Reg& pointer);
  void store(const Reg& value, const Reg& pointer);
  void store_past_cache(const Reg& value, const Reg& pointer, uint32_t alignment);
  // The two may overlap.
  void move_bytes(const Reg& to, const Reg& from, uint64_t bytes);
  Reg load_atomically(Form form, const Reg& pointer);
  // Both return the old value, and order nothing else.
  Reg atomic(std::string_view name, const Reg& pointer, const Reg& value);
  Reg compare_exchange(const Reg& pointer, const Reg& expected, const Reg& desired);
  void fence(std::string_view ordering);
  // Loads once, at the function's start, through a pointer that is known there.
  Reg load_on_entry(Form form, const Reg& pointer, uint64_t offset);
  Reg stack_memory(uint64_t bytes);
  Reg constant_table(std::string_view name, Form element, std::span<const uint64_t> contents);

  Variable variable(const Reg& first);
  Reg get(const Variable& variable) { return load(variable.form, variable.place); }
  void set(const Variable& variable, const Reg& value);

  Label label() { return {names_++}; }
  void place(Label label);
  void jump(Label to);
  void jump(const Reg& condition, Label to, Label otherwise, Odds odds = Odds::Even);
  void branch(const Reg& condition, const Body& then, const Body& otherwise,
              Odds odds = Odds::Even);
  void when(const Reg& condition, const Body& then) {
    branch(condition, then, [] {});
  }
  // Counts from `first`, which is below `end`, by `step` for as long as it stays below. Returns the
  // first count that does not.
  Reg repeat(const Reg& first, const Reg& end, uint64_t step,
             const std::function<void(const Reg&)>& body);

 private:
  Reg define(Form form, std::string_view instruction);
  Reg define_on_entry(Form form, std::string_view instruction);
  Reg call(Form form, std::string_view name, std::span<const Reg> args,
           std::string_view attributes);
  void append(std::string_view instruction);

  std::set<std::string>& declarations_;
  std::vector<std::string> parameters_;
  std::string entry_;
  std::string body_;
  uint32_t names_ = 0;
};

}  // namespace freshet::backend::cpu
