// Where a thread of GridwiseRowProgram is: its row, its lane along it, and each form's value there.
#pragma once

#include "ck/engine/gpu/thread_group_crossing_store.hpp"

namespace ck {

template <typename Program>
class RowCursor {
  using Argument = typename Program::Argument;

  static constexpr index_t P = Program::kP, K = Program::kK, kRowRank = Argument::kRowRank;
  static constexpr index_t kForms = sizeof(Argument::forms) / sizeof(typename Argument::Form);
  static constexpr index_t kAcross = Program::kAcross, kAlong = Program::kAlong;
  static constexpr index_t kInner = Program::kInnerLanes, kTileTeams = Program::kTileTeams;
  static constexpr bool kHasTile = kTileTeams != 0;
  static constexpr index_t kTileLanes =
      !kHasTile || Program::kVectorsAlongRows ? kInner : Program::kThreads / kAlong / kTileTeams;

 public:
  /// Threads past the last row read that one, so that they can keep step with the others.
  CK_HOST_DEVICE RowCursor(const Argument& argument, index_t block) : argument_(argument) {
    const uint32_t id = platform::thread_id();
    lane = id / kAcross % kAlong;
    const index_t team = id / (kAcross * kAlong);
    index_t row =
        kHasTile ? block : block * (Program::kThreads / kAlong) + team * kAcross + id % kAcross;
    has_row = row < argument.grid.rows;
    row = math::min(row, argument.grid.rows - 1);
    CK_UNROLL_BOX
    for (index_t f = 0; f < kForms; ++f) starts_[f] = argument.forms[f].base;
    auto add = [&](index_t k, uint32_t digit) {
      CK_UNROLL_BOX
      for (index_t f = 0; f < kForms; ++f) starts_[f] += digit * argument.forms[f].strides[k];
    };
    tile.lanes_left = kTileLanes;
    auto add_kept = [&](index_t k, index_t digit) {
      if (kHasTile && k < (Program::kVectorsAlongRows ? 1 : 2)) {
        digit *= k == 0 ? kTileTeams : kTileLanes;
        (k == 0 ? tile.teams_left : tile.lanes_left) = argument.digits[kRowRank + k].count - digit;
      }
      add(kRowRank + k, digit);
    };
    CK_UNROLL_BOX
    for (index_t k = 0; k < Argument::kMaxKeptRank; ++k) {
      if (k + 1 >= argument.grid.kept_rank) {
        add_kept(k, row);
        break;
      }
      const Divisor<index_t>& count = argument.digits[kRowRank + k].divisor;
      const index_t rest = count.Divide(row);
      add_kept(k, row - rest * count.value);
      row = rest;
    }
    if constexpr (kHasTile) {
      CK_UNROLL_BOX
      for (index_t f = 0; f < kForms; ++f) corners[f] = starts_[f];
      tile.team = team % kTileTeams;
      tile.lane =
          Program::kVectorsAlongRows ? lane % kInner : team / kTileTeams * kAcross + id % kAcross;
      has_row = tile.team < tile.teams_left && tile.lane < tile.lanes_left;
      add(kRowRank, math::min(tile.team, tile.teams_left - 1));
      if (!Program::kVectorsAlongRows) add(kRowRank + 1, math::min(tile.lane, tile.lanes_left - 1));
    }
    if constexpr (kInner != 0) {
      if (kInner > 1) add(0, lane % kInner);
      add(kRowRank - 1, lane / kInner);
    }
  }

  /// Calls `f(round, whether it is the last)`. Only the last may pass the end of the row.
  template <typename F>
  CK_HOST_DEVICE void ForEachRound(F f) const {
    const index_t last = Program::kIsResident ? 0 : argument_.grid.rounds - 1;
    if constexpr (!Program::kIsResident) {
      CK_UNROLL(1)
      for (index_t round = 0; round < last; ++round) f(round, Number<false>{});
    }
    f(last, Number<true>{});
  }

  CK_HOST_DEVICE bool IsInRow(index_t round, bool is_last, index_t k) const {
    return !is_last || (Program::kIsResident && k + 1 < K) ||
           (round * K + k) * kAlong < argument_.grid.row_length - lane;
  }

  /// From the lane's first position. One past the row's end stands for that first.
  CK_HOST_DEVICE index_t DistanceOf(index_t round, bool is_last, index_t k) const {
    return IsInRow(round, is_last, k) ? (round * K + k) * kAlong : 0;
  }

  /// `Stride`, unless it is 0, is that of the first digit.
  template <RowUse Use, index_t Stride = 0>
  CK_HOST_DEVICE long_index_t OffsetOf(index_t form, index_t distance) const {
    long_index_t offset = starts_[form];
    if (Use == RowUse::Once) return offset;
    if constexpr (kRowRank > 1 && kInner != 0)
      return offset + uint32_t(distance) / kInner * argument_.forms[form].strides[kRowRank - 1];
    index_t position = kRowRank == 1 ? distance : lane + distance;
    CK_UNROLL_BOX
    for (index_t k = 0; k < kRowRank; ++k) {
      const index_t rest = k + 1 < kRowRank ? argument_.digits[k].divisor.Divide(position) : 0;
      const uint32_t digit = position - rest * argument_.digits[k].divisor.value;
      offset += digit * (k == 0 && Stride != 0 ? Stride : argument_.forms[form].strides[k]);
      position = rest;
    }
    return offset;
  }

  index_t lane;  // along the row
  bool has_row;
  long_index_t corners[kForms];  // of the tile
  ThreadGroupCrossingStore<kTileLanes, P, kTileTeams, Program::kThreads> tile = {};

 private:
  const Argument& argument_;
  long_index_t starts_[kForms];
};

}  // namespace ck
