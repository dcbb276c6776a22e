#include "ir/message_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "ir/evaluate.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

// The header's words. After these, each message has two: how often it failed, and the complement
// of the lowest instance in which it did.
constexpr uint32_t kUsed = 0;  // of the words after the header
constexpr uint32_t kDropped = 1;
constexpr uint32_t kExtents = 2;  // of the space, once an assertion has failed
constexpr uint32_t kFailures = kExtents + kMaxRank;

// A record is the message's number plus one, the instance's number, and the operands.
constexpr uint32_t kRecordPrefix = 2;

uint32_t header_words_for(size_t messages) { return kFailures + 2 * messages; }
uint32_t words_of(Type type) { return size_of(type) == 8 ? 2 : 1; }

class Logger : public Rewriter {
 public:
  Logger(const Kernel& source, Builder& builder, uint32_t log)
      : Rewriter(source, builder), b_(builder), log_(log) {}

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Print) return copy(instr, instr.slot);
    source().messages[instr.slot].is_failed_assertion ? count_failure(instr.slot) : append(instr);
    return {};
  }

 private:
  Value word(uint32_t value) { return b_.integer(Type::U32, value); }

  Value atomic(Atomic kind, uint32_t index, Value value) {
    return b_.emit({.op = Op::ScatterAtomic,
                    .slot = log_,
                    .bits = static_cast<uint64_t>(kind),
                    .args = {value, word(index)}},
                   Type::U32);
  }

  Value instance_number() {
    Value number = word(0);
    for (uint32_t axis = kMaxRank; axis-- > 0;) {
      number = b_.add(b_.mul(number, b_.convert(Type::U32, b_.space_extent(axis))),
                      b_.convert(Type::U32, b_.position(axis)));
    }
    return number;
  }

  void count_failure(uint32_t message) {
    atomic(Atomic::Add, kFailures + 2 * message, word(1));
    atomic(Atomic::Max, kFailures + 2 * message + 1, b_.apply(Op::Not, {instance_number()}));
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      b_.scatter(log_, 0, b_.convert(Type::U32, b_.space_extent(axis)), {word(kExtents + axis)});
    }
  }

  Values record_of(const Instr& print) {
    Values record = {word(print.slot + 1), instance_number()};
    for (Value operand : mapped(print.args)) {
      if (is_float(operand.type)) {
        operand = b_.bitcast(operand.type == Type::F32 ? Type::U32 : Type::U64, operand);
      }
      record.push_back(b_.convert(Type::U32, operand));
      if (words_of(operand.type) == 1) continue;
      const Value upper = b_.apply(Op::Shr, {operand, b_.integer(operand.type, 32)});
      record.push_back(b_.convert(Type::U32, upper));
    }
    return record;
  }

  void append(const Instr& print) {
    const Values record = record_of(print);
    const Value size = word(record.size());
    const Value length = b_.convert(Type::U32, b_.extent(log_, 0));
    const Value first =
        b_.add(atomic(Atomic::Add, kUsed, size), word(header_words_for(source().messages.size())));
    const auto store = [&] {
      for (uint32_t i = 0; i < record.size(); i++) {
        b_.scatter(log_, 0, record[i], {b_.add(first, word(i))});
      }
      return Values();
    };
    const auto drop = [&] {
      atomic(Atomic::Add, kDropped, word(1));
      atomic(Atomic::Min, kUsed, length);  // so that it never wraps round
      return Values();
    };
    b_.branch(b_.apply(Op::Le, {b_.add(first, size), length}), store, drop);
  }

  Builder& b_;
  uint32_t log_;
};

template <class Number>
std::string printed(const std::string& conversion, Number number) {
  std::string text(std::max(std::snprintf(nullptr, 0, conversion.c_str(), number), 0), '\0');
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), number);
  return text;
}

// The front end has matched each conversion with its operand.
std::string formatted(std::string_view format, std::span<const Type> types, const uint32_t* words) {
  std::string text;
  for (size_t start = format.find('%'); start != std::string_view::npos; start = format.find('%')) {
    const size_t end = format.find_first_of("%diuxXocfFeEgGaA", start + 1) + 1;
    const std::string conversion(format.substr(start, end - start));
    text += format.substr(0, start);
    format.remove_prefix(end);
    if (conversion.back() == '%') {
      text += '%';
      continue;
    }
    const Type type = types.front();
    types = types.subspan(1);
    const uint64_t bits = words_of(type) == 1 ? words[0] : words[0] | uint64_t{words[1]} << 32;
    words += words_of(type);
    if (is_float(type)) {
      text += printed(conversion, as_real(type, bits));
    } else {
      text += words_of(type) == 1 ? printed(conversion, static_cast<uint32_t>(bits))
                                  : printed(conversion, bits);
    }
  }
  return text += format;
}

}  // namespace

Kernel with_message_log(const Kernel& kernel) {
  Kernel logging = without_code(kernel);
  const uint32_t log = logging.add_param({"printf", Role::Scatter, Layout::of(Type::U32), 1});
  Builder builder(logging);
  Logger(kernel, builder, log).copy_block(kernel.body);
  return logging;
}

LogReader::LogReader(const Kernel& kernel) : forms_(kernel.messages.size()) {
  walk(kernel, [&](const Instr& instr) {
    if (instr.op != Op::Print) return;
    const auto [file, line] = instr.location;
    Form form{kernel.messages[instr.slot],
              fmt::format("{}:{}", file < kernel.files.size() ? kernel.files[file] : "", line),
              types_of(instr.args), kRecordPrefix};
    for (const Type type : form.operands) form.words += words_of(type);
    forms_[instr.slot] = std::move(form);
  });
}

uint32_t LogReader::header_words() const { return header_words_for(forms_.size()); }

uint32_t LogReader::words_used(std::span<const uint32_t> header, uint32_t length) const {
  return std::min(header_words() + header[kUsed], length);
}

std::string LogReader::text(std::span<const uint32_t> log) const {
  std::vector<const uint32_t*> records;
  for (size_t at = header_words(); at < log.size() && log[at] != 0;
       at += forms_.at(log[at] - 1).words) {
    records.push_back(&log[at]);
  }
  std::ranges::stable_sort(records, {}, [](const uint32_t* record) { return record[1]; });
  std::string text;
  for (const uint32_t* record : records) {
    const Form& form = forms_[record[0] - 1];
    text += formatted(form.message.text, form.operands, record + kRecordPrefix);
  }
  return text;
}

uint32_t LogReader::dropped(std::span<const uint32_t> log) { return log[kDropped]; }

std::vector<LogReader::Failure> LogReader::failures(std::span<const uint32_t> log) const {
  const auto first_instance = [&](size_t message) { return ~log[kFailures + 2 * message + 1]; };
  std::vector<size_t> messages(forms_.size());
  std::iota(messages.begin(), messages.end(), 0);
  std::ranges::stable_sort(messages, {}, first_instance);
  std::vector<Failure> all;
  for (const size_t message : messages) {
    const uint32_t count = log[kFailures + 2 * message];
    if (count == 0) continue;
    std::span<const uint32_t> extents = log.subspan(kExtents, kMaxRank);
    while (extents.size() > 1 && extents.back() == 1) extents = extents.first(extents.size() - 1);
    std::vector<uint32_t> position;
    uint32_t number = first_instance(message);
    for (const uint32_t extent : extents) {
      position.push_back(number % extent);
      number /= extent;
    }
    const Form& form = forms_[message];
    all.push_back({fmt::format("{}: assert({})", form.place, form.message.text),
                   fmt::format("instance ({}){}", fmt::join(position, ", "),
                               count > 1 ? fmt::format(", and {} times in all", count) : "")});
  }
  return all;
}

}  // namespace freshet::ir
