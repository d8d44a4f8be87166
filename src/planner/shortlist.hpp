// The few cheapest of many candidates, which are then worth a closer look.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace pyck {

/// Iterates over (cost, candidate), cheapest first. Of two that cost the same it keeps the first,
/// since they are usually one.
template <typename Candidate>
class Shortlist {
 public:
  explicit Shortlist(std::size_t places) : places_(places) { entries_.reserve(places + 1); }

  void offer(double cost, const Candidate& candidate) {
    if (entries_.size() == places_ && cost >= entries_.back().first) return;
    const auto place = std::ranges::lower_bound(entries_, cost, {}, &Entry::first);
    if (place != entries_.end() && place->first == cost) return;
    entries_.emplace(place, cost, candidate);
    if (entries_.size() > places_) entries_.pop_back();
  }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  using Entry = std::pair<double, Candidate>;

  std::size_t places_;
  std::vector<Entry> entries_;
};

}  // namespace pyck
