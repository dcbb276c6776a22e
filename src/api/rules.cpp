// Where a program has its say in a derivative: stop_gradient and with_rule.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "api/quantities.h"
#include "runtime/record/handles.h"
#include "runtime/record/recording.h"
#include "runtime/record/scalars.h"
#include "runtime/record/taping.h"

namespace freshet {
namespace {

using Places = std::vector<api::Place>;

Places places_of(const Quantities& quantities) {
  Places places;
  for (const Quantity& each : quantities) {
    if (!each.is_scalar() && each.stream().size() == 0)
      throw std::invalid_argument("freshet::with_rule: an input or an output is empty");
    places.emplace_back(each);
  }
  return places;
}

std::vector<runtime::View*> views_of(const Places& places) {
  std::vector<runtime::View*> views;
  for (const api::Place& place : places) views.push_back(&place.view());
  return views;
}

grad::Rule::Function adapted(const Rule& rule, Places inputs, Places outputs, bool is_reverse) {
  if (!rule) return nullptr;
  for (Places* places : {&inputs, &outputs}) std::ranges::for_each(*places, &api::Place::let_go);
  return [=](grad::Machine& /*machine*/, std::span<const grad::Held> read,
             std::span<const grad::Held> written, std::span<const grad::Held> given) {
    const auto quantities = [](const Places& places, std::span<const grad::Held> contents) {
      Quantities all;
      for (const api::Place& place : places)
        all.push_back(place.quantity_from(contents[all.size()]));
      return all;
    };
    const Places& wanted = is_reverse ? inputs : outputs;
    const Quantities results = rule(quantities(inputs, read), quantities(outputs, written),
                                    quantities(is_reverse ? outputs : inputs, given));
    if (results.size() != wanted.size()) {
      throw grad::NoDerivative(fmt::format("a rule returned {} derivatives for {} {}",
                                           results.size(), wanted.size(),
                                           is_reverse ? "inputs" : "outputs"));
    }
    std::vector<grad::Held> derivatives;
    for (size_t i = 0; i < results.size(); i++)
      derivatives.push_back(
          wanted[i].derivative_from(results[i], fmt::format("result {} of a rule", i)));
    return derivatives;
  };
}

}  // namespace

Quantity stop_gradient(const Quantity& value) {
  const auto tapes = runtime::tapes_here();
  if (!value.is_stream() && !value.is_scalar()) return value;
  brook::stream copy;
  if (value.is_scalar()) {
    copy = value.scalar().stream();
  } else {
    copy = api::zeros_like(value).stream();
    copy.assign(value.stream());
  }
  for (const std::shared_ptr<runtime::Recording>& tape : tapes) {
    const runtime::Lock lock(runtime::tapes_mutex());
    if (copy.size() > 0) tape->note_stop(*copy.view()->stream);
  }
  return value.is_scalar() ? Quantity(runtime::stored_scalar(std::move(copy))) : copy;
}

void with_rule(const Quantities& inputs, const std::function<Quantities()>& calls,
               const Rule& backward, const Rule& forward) {
  const auto tapes = runtime::tapes_here();
  if (tapes.empty()) return static_cast<void>(calls());
  const Places read = places_of(inputs);
  std::vector<runtime::Recording::Opening> openings;
  for (const std::shared_ptr<runtime::Recording>& tape : tapes) {
    const runtime::Lock lock(runtime::tapes_mutex());
    openings.push_back(tape->open_rule(views_of(read)));
  }
  const Places written = places_of(calls());
  if (std::ranges::any_of(written, &api::Place::is_member))
    throw std::invalid_argument(
        "freshet::with_rule: an output is a member of a Scalar; give the whole");
  const grad::Rule rule{.backward = adapted(backward, read, written, true),
                        .forward = adapted(forward, read, written, false)};
  const runtime::profile::Site site = runtime::profile::current_site();
  for (size_t i = 0; i < tapes.size(); i++) {
    const runtime::Lock lock(runtime::tapes_mutex());
    if (tapes[i]->state != runtime::Recording::State::Stopped)
      tapes[i]->close_rule(openings[i], views_of(written), rule, site);
  }
}

void detail::note_mirror(const brook::stream& mirrored) {
  if (runtime::is_taping())
    runtime::taping::note_loan(*mirrored.view(), true, runtime::taping::Owner::Other);
}

}  // namespace freshet
