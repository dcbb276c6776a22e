#include "runtime/execute/scatter_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "graph/print.h"

namespace freshet::runtime {
namespace {

constexpr uint32_t kReportBytes = sizeof(uint64_t);

}  // namespace

void ScatterWatch::prepare() {
  if (reports_.device.buffer != nullptr) return;
  constexpr uint64_t kBytes = uint64_t{kReports} * kReportBytes;
  if (on_host_ == nullptr) on_host_ = device_.allocate(kBytes, backend::Place::Host);
  std::memset(on_host_->host, 0, kBytes);
  if (device_.traits().host_memory == backend::HostMemory::Apart) {
    on_device_ = device_.allocate(kBytes, backend::Place::Device);
    device_.zero({on_device_.get()}, kBytes);
  }
  reports_.bytes = kBytes;
  reports_.element_bytes = kReportBytes;
  reports_.shape.extents[0] = kReports;
  reports_.device = {on_device_ != nullptr ? on_device_.get() : on_host_.get()};
}

uint32_t ScatterWatch::add_call(const ir::Kernel& kernel, uint32_t scatters) {
  calls_.push({&kernel, scatters});
  return (first_report_ + calls_.size() - 1) % kReports;
}

ScatterWatch::Doubt ScatterWatch::add_doubt(Doubt a, Doubt b) {
  doubts_.emplace_back(a, b);
  return first_doubt_ + doubts_.size() - 1;
}

ScatterWatch::Doubt ScatterWatch::join(Doubt a, Doubt b) {
  if (a == b || std::min(a, b) < first_doubt_) return std::max(a, b);
  return add_doubt(a, b);
}

void ScatterWatch::set_doubt(Value& value, Doubt doubt) {
  if (doubt >= first_doubt_ && value.doubt < first_doubt_) doubted_.push_back(&value);
  value.doubt = doubt;
}

void ScatterWatch::trace_graph() {
  for (; traced_ < graph_.nodes.size(); traced_++) {
    const std::span<const graph::Use> uses = graph_.uses_of(graph_.nodes[traced_]);
    Doubt doubt = 0;
    for (const graph::Use& use : uses) {
      if (use.reads == graph::kNone) continue;
      doubt = join(doubt, values_[use.reads]->doubt);
      if (values_[use.reads] == &reports_) own_doubts_.push(doubt = add_doubt(doubt, 0));
    }
    for (const graph::Use& use : uses) {
      if (use.writes != graph::kNone) set_doubt(*values_[use.writes], doubt);
    }
  }
}

void ScatterWatch::before_run() {
  if (is_idle()) return;
  trace_graph();
  run_start_ = timeline_.now();
}

void ScatterWatch::after_run() {
  traced_ = 0;
  if (const size_t count = own_doubts_.size() - launched_; count > 0) {
    const bool is_copied = copy_reports((first_report_ + launched_) % kReports, count);
    runs_.push({count, run_start_, timeline_.now(), !is_copied});
    launched_ += count;
  }
  if (doubts_.size() + doubted_.size() > kMaxDoubts) check_all();
}

bool ScatterWatch::copy_reports(uint32_t first, size_t count) {
  if (on_device_ == nullptr) return true;
  if (first + count > kReports) {
    return copy_reports(first, kReports - first) && copy_reports(0, first + count - kReports);
  }
  const uint64_t offset = uint64_t{first} * kReportBytes;
  try {
    device_.copy({{{on_host_.get(), offset}, {on_device_.get(), offset}, count * kReportBytes}});
    return true;
  } catch (const backend::Error& error) {
    why_lost_ = error.what();
    return false;
  }
}

void ScatterWatch::check_runs(bool waits) {
  if (const std::vector<Failure> failures = read_reports(waits); !failures.empty()) mark(failures);
  clear_doubts();
}

std::string ScatterWatch::settle_lone_call() {
  const std::vector<Failure> failures = read_reports(true);
  if (!is_idle()) {
    own_doubts_.push(0);
    launched_++;
    forget_first_call();
  }
  clear_doubts();
  return failures.empty() ? std::string() : failures.front().reason;
}

std::vector<ScatterWatch::Failure> ScatterWatch::read_reports(bool waits) {
  std::vector<Failure> failures;
  try {
    while (!runs_.empty() && (waits || timeline_.is_done(runs_.front().first))) {
      timeline_.wait(runs_.front().last);
      const Run run = runs_.pop();
      for (size_t i = 0; i < run.calls; i++) check_first_call(run.is_lost, failures);
    }
  } catch (const backend::Error&) {
    // The device has faulted, and every wait says so.
    while (!runs_.empty()) runs_.pop();
    while (launched_ > 0) forget_first_call();
  }
  return failures;
}

void ScatterWatch::clear_doubts() {
  if (!own_doubts_.empty()) return;
  first_doubt_ += doubts_.size();
  doubts_.clear();
  doubted_.clear();
}

std::string ScatterWatch::reason_for(const ir::Refusal& refusal, const ir::Kernel& kernel) {
  using Cause = ir::Refusal::Cause;
  const auto [cause, place, axis, index] = refusal;
  if (cause == Cause::NegativeElement) {
    return "an element is negative, and this reduction is associative only without such elements; "
           "sum them first and limit the result, or loop over a gather in an ordinary kernel";
  }
  if (cause == Cause::OutsideArray)
    return fmt::format("the write on line {} has a subscript of {}, outside its array", place,
                       index);
  const auto earlier = std::span(kernel.params).first(place);
  const plan::Shape& shape =
      shapes_[std::ranges::count(earlier, ir::Role::Scatter, &ir::Param::role)];
  return fmt::format("a write to '{}' at {} = {} is outside its {}, and was not made",
                     kernel.params[place].name, "xyzw"[axis],
                     cause == Cause::NanSubscript ? "NaN" : std::to_string(index),
                     graph::print(shape));
}

void ScatterWatch::check_first_call(bool is_lost, std::vector<Failure>& failures) {
  const ir::Kernel& kernel = *calls_.front().kernel;
  const uint64_t offset = uint64_t{first_report_} * kReportBytes;
  uint64_t report = 0;
  std::memcpy(&report, on_host_->host + offset, kReportBytes);
  if (is_lost) {
    failures.push_back(
        {own_doubts_.front(), &kernel, "its scatters could not be checked: " + why_lost_});
  } else if (const auto refusal = ir::Refusal::from(report)) {
    failures.push_back({own_doubts_.front(), &kernel, reason_for(*refusal, kernel)});
  }
  if (is_lost || report != 0) {
    std::memset(on_host_->host + offset, 0, kReportBytes);
    if (on_device_ != nullptr) device_.zero({on_device_.get(), offset}, kReportBytes);
  }
  forget_first_call();
}

void ScatterWatch::forget_first_call() {
  for (uint32_t left = calls_.pop().scatters; left > 0; left--) shapes_.pop();
  own_doubts_.pop();
  launched_--;
  first_report_ = (first_report_ + 1) % kReports;
}

// The failures are in order. One that follows from an earlier one is not reported again.
void ScatterWatch::mark(std::span<const Failure> failures) {
  trace_graph();
  std::vector<Marks> marks(doubts_.size());
  for (size_t i = 0; i < doubts_.size(); i++) {
    for (const Doubt source : {doubts_[i].first, doubts_[i].second}) {
      if (source >= first_doubt_) marks[i].inherit(marks[source - first_doubt_]);
    }
    if (failures.empty() || failures.front().doubt != first_doubt_ + i) continue;
    const auto& [doubt, kernel, reason] = failures.front();
    if (!marks[i].has_error()) marks[i].add(kernel_failure(kernel->name, reason));
    failures = failures.subspan(1);
  }
  for (Value* value : doubted_) {
    if (value->references == 0 || value->doubt < first_doubt_) continue;
    value->marks.inherit(marks[value->doubt - first_doubt_]);
  }
}

}  // namespace freshet::runtime
