// A block's results pass through shared memory, so that it writes runs where it read across them.
#pragma once

#include "ck/engine/gpu/row_program_argument.hpp"
#include "ck/engine/gpu/threadwise_box_transfer.hpp"
#include "ck/platform/thread.hpp"

namespace ck {

/// A block's tile has `Lanes` x `P` lines, along which its loads lie. A line is one run from each
/// of `Teams` teams. An access gives its type, its `kPiece` and its `kLdsStart`.
template <index_t Lanes, index_t P, index_t Teams, index_t Threads>
struct ThreadGroupCrossingStore {
  /// In bytes of the destination.
  struct Steps {
    long_index_t line, team, item;
  };

  template <typename Access, index_t RunItems>
  CK_HOST_DEVICE void Put(index_t p, index_t item, const typename Access::type& value) const {
    platform::store(PlaceOf<Access, RunItems>(p * Lanes + lane, team * RunItems + item), value);
  }

  /// Of each run, the first `items_left`. Requires: a barrier since the last Put.
  template <typename Access, index_t RunItems>
  CK_HOST_DEVICE void Write(char* corner, Steps steps, index_t items_left) const {
    using Piece = RawVector<typename Access::type, Access::kPiece>;
    constexpr index_t kPieces = Teams * RunItems / Access::kPiece;
    constexpr index_t kAlong = CountWriters(kPieces), kLinesAtOnce = Threads / kAlong;
    const uint32_t id = platform::thread_id();
    CK_UNROLL_BOX
    for (index_t first = 0; first < kPieces; first += kAlong) {
      const index_t in_line = (first + id % kAlong) * Access::kPiece;
      const index_t run = in_line / RunItems, item = in_line % RunItems;
      if (run >= math::min(teams_left, Teams) || item >= items_left) continue;
      char* to = corner + id / kAlong * steps.line + run * steps.team + item * steps.item;
      CK_UNROLL_BOX
      for (index_t done = 0; done < Lanes * P; done += kLinesAtOnce) {
        const uint32_t line = done + id / kAlong;
        if (line < static_cast<uint32_t>(math::min(lanes_left, Lanes) * P)) {
          const char* const from = PlaceOf<Access, RunItems>(line % P * Lanes + line / P, in_line);
          platform::store(to, platform::load<Piece>(from));
        }
        to += kLinesAtOnce * steps.line;
      }
    }
  }

  index_t lane, team;              ///< this thread's
  index_t lanes_left, teams_left;  ///< from the tile's corner to the job's edges

 private:
  /// The threads that share a line.
  CK_HOST_DEVICE static constexpr index_t CountWriters(index_t pieces) {
    index_t writers = 1;
    while (writers < pieces && writers < Threads) writers *= 2;
    return writers;
  }

  template <typename Access, index_t RunItems>
  CK_HOST_DEVICE static char* PlaceOf(index_t slot, index_t in_line) {
    constexpr index_t kItem = sizeof(typename Access::type);
    constexpr index_t kPitch = GetCrossingPitch(Teams * RunItems * kItem, Access::kPiece * kItem);
    return reinterpret_cast<char*>(platform::dynamic_shared_memory()) + Access::kLdsStart +
           slot * kPitch + in_line * kItem;
  }
};

}  // namespace ck
