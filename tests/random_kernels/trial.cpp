#include "trial.h"

#include <fmt/core.h>
#include <freshet/module.h>

#include <cstring>

#include "numbers.h"

namespace freshet::test {
namespace {

namespace detail = brook::detail;

constexpr long long kMostInstances = 600;
constexpr long long kMostInstancesRarely = 6000;

long long product(const std::vector<long long>& extents) {
  long long count = 1;
  for (const long long extent : extents) count *= extent;
  return count;
}

brook::stream without_margin(const brook::stream& whole, long long margin) {
  if (margin == 0) return whole;
  const long long start[] = {margin, margin, margin, margin};
  long long end[4];
  for (unsigned axis = 0; axis < 4; axis++) end[axis] = whole.extent(axis) - margin;
  return brook::stream::adopt(detail::domain(whole.view(), whole.rank(), start, end));
}

}  // namespace

// Several small calls may become one batch.
Trial::Trial(uint64_t seed) {
  Dice dice(seed);
  program_ = random_program(dice);
  calls_.resize(dice.one_in(8) ? 3 : 1);
  for (Call& call : calls_) {
    const Extents space = random_extents(dice, program_.rank);
    for (const Parameter& parameter : program_.parameters) {
      call.push_back(random_argument(dice, parameter, space));
    }
  }
}

Trial::Extents Trial::random_extents(Dice& dice, uint32_t rank) {
  const long long most = dice.one_in(12) ? kMostInstancesRarely : kMostInstances;
  Extents extents(rank);
  do {
    for (long long& extent : extents) extent = dice.among({1, 2, 3, 5, 7, 8, 13, 33, 64});
    extents[0] = dice.among({1, 3, 7, 16, 17, 31, 37, 64, 67, 132, 257, 515, 4099});
  } while (product(extents) > most || (product(extents) < most / 20 && !dice.one_in(8)));
  return extents;
}

Trial::Argument Trial::random_argument(Dice& dice, const Parameter& parameter,
                                       const Extents& space) {
  Argument argument;
  const Role role = parameter.role;
  if (role == Role::Count) return {.data = {static_cast<uint8_t>(dice.below(10)), 0, 0, 0}};
  if (role != Role::Constant) {
    const auto rank = static_cast<uint32_t>(parameter.rank > 0 ? parameter.rank : space.size());
    const bool is_free = role == Role::Gather || role == Role::Bins;
    const bool differs = is_free ? dice.one_in(2) : role == Role::Input && dice.one_in(10);
    argument.extents = differs || rank != space.size() ? random_extents(dice, rank) : space;
    argument.margin = dice.one_in(12) ? 1 : 0;
    for (long long& extent : argument.extents) extent += 2LL * argument.margin;
  }
  const Layout& layout = parameter.layout;
  const uint32_t awkward_one_in = dice.among({2, 8, 8, 100});
  argument.data.resize(product(argument.extents) * layout.size);
  for (size_t at = 0; at < argument.data.size(); at += layout.size) {
    for (const auto [scalar, offset] : layout.fields) {
      const uint64_t bits = random_number(dice, scalar, awkward_one_in);
      std::memcpy(&argument.data[at + offset], &bits, bytes_of(scalar));
    }
  }
  return argument;
}

std::vector<Trial::Call> Trial::results(detail::Kernel& kernel, unsigned device) const {
  detail::use_device(device);
  std::vector<Call> calls = calls_;
  std::vector<std::pair<brook::stream, Argument*>> outputs;
  for (Call& call : calls) {
    std::vector<brook::stream> held;
    std::vector<detail::Argument> arguments;
    for (size_t i = 0; i < call.size(); i++) {
      auto& [extents, margin, data, has_stray_write] = call[i];
      if (extents.empty()) {
        arguments.push_back({nullptr, data.data(), data.size()});
        continue;
      }
      const Parameter& parameter = program_.parameters[i];
      const auto whole = brook::stream::adopt(
          detail::create(parameter.layout.size, extents.size(), extents.data()));
      whole.read(data.data());
      arguments.push_back({held.emplace_back(resampled(without_margin(whole, margin))).view()});
      if (parameter.role >= Role::Output) outputs.emplace_back(whole, &call[i]);
    }
    detail::call(kernel, arguments.data(), arguments.size());
  }
  for (const auto& [stream, argument] : outputs) {
    argument->has_stray_write = !stream.finish();
    stream.error();
    const std::string log = stream.errorLog();
    if (argument->has_stray_write && log.find("outside its") == std::string::npos) {
      throw std::runtime_error(log);
    }
    stream.write(argument->data.data());
    if (stream.error() != brook::BR_NO_ERROR) throw std::runtime_error(stream.errorLog());
  }
  return calls;
}

std::string Trial::difference(const Parameter& parameter, const Argument& found,
                              const Argument& wanted) {
  if (found.has_stray_write != wanted.has_stray_write) {
    return fmt::format("'{}' tells of a stray write on only one of the two\n", parameter.name);
  }
  const Layout& layout = parameter.layout;
  for (size_t at = 0; at < found.data.size(); at += layout.size) {
    for (const auto [scalar, offset] : layout.fields) {
      uint64_t ours = 0;
      uint64_t theirs = 0;
      std::memcpy(&ours, &found.data[at + offset], bytes_of(scalar));
      std::memcpy(&theirs, &wanted.data[at + offset], bytes_of(scalar));
      if (distance(scalar, ours, theirs) <= parameter.tolerance) continue;
      return fmt::format("byte {} of element {} of {} in '{}' holds {}, but {} under check\n",
                         offset, at / layout.size, product(found.extents), parameter.name,
                         spell(scalar, ours), spell(scalar, theirs));
    }
  }
  return "";
}

Outcome Trial::run(const std::string& source, unsigned device, unsigned interpreter) const {
  const Module module(source,
                      {.float_mode = program_.is_strict ? FloatMode::Strict : FloatMode::Default});
  const Kernel kernel = module.kernel("subject");
  if (!module.ok()) return {Outcome::Kind::Refused, module.log()};
  if (!kernel) return {Outcome::Kind::Refused, "the kernel could not be lowered\n"};
  std::string report;
  try {
    const std::vector<Call> wanted = results(kernel.declaration(), interpreter);
    const std::vector<Call> found = results(kernel.declaration(), device);
    for (size_t call = 0; call < calls_.size(); call++) {
      for (size_t i = 0; i < program_.parameters.size(); i++) {
        if (program_.parameters[i].role < Role::Output) continue;
        report += difference(program_.parameters[i], found[call][i], wanted[call][i]);
      }
    }
  } catch (const std::runtime_error& error) {
    return {Outcome::Kind::Failed, error.what()};
  }
  return {report.empty() ? Outcome::Kind::Same : Outcome::Kind::Differs, report};
}

}  // namespace freshet::test
