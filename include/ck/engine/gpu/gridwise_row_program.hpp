// Runs a program that reduces rows, and may go on to use the results at each of their items.
//
// A team of threads takes a row, and runs the program over it once for each phase. A phase folds
// the reductions whose operands are known by then, and the last one stores. The compiler drops from
// each phase what it does not need. A row that fits stays in registers; a longer one is read again,
// from the cache.
#pragma once

#include "ck/engine/gpu/program_place.hpp"
#include "ck/engine/gpu/row_cursor.hpp"
#include "ck/engine/gpu/threadwise_box_transfer.hpp"
#include "ck/engine/operations/arithmetic.hpp"
#include "ck/engine/operations/logic.hpp"
#include "ck/platform/registers.hpp"
#include "ck/platform/thread.hpp"
#include "ck/utility/tuple_helper.hpp"

namespace ck {

/// `Phase` is the first that needs it. A store with a `Piece` is staged: it passes through shared
/// memory from `LdsStart` on, and is written that many items at a time.
template <typename T, index_t Tensor, index_t Form, BoxStep Step, RowUse Use, index_t Phase,
          index_t Piece = 0, index_t LdsStart = 0>
struct RowAccess : BoxAccess<T, Tensor, Form, Step, BoxStep::Any> {
  static constexpr RowUse kUse = Use;
  static constexpr index_t kPhase = Phase, kPiece = Piece, kLdsStart = LdsStart;
};

template <typename T, typename Functor, index_t Phase>
struct RowFold {
  using type = T;
  static constexpr index_t kPhase = Phase;

  CK_HOST_DEVICE static T Combine(const T& a, const T& b) {
    constexpr bool kIsMaximum = is_same_v<Functor, tensor_operation::array_wise::Maximum>;
    constexpr bool kIsMinimum = is_same_v<Functor, tensor_operation::array_wise::Minimum>;
    if constexpr (is_same_v<T, float> && (kIsMaximum || kIsMinimum)) {
      return platform::extreme_or_nan<kIsMaximum>(a, b);
    } else {
      T y;
      Functor{}(y, a, b);
      return y;
    }
  }
};

/// A Program has:
///   Argument                a RowArgument
///   kP, kK                  the items of a vector, and the vectors that a thread takes at once
///   kVectorsAlongRows       if not, each item of a vector is in a row of its own
///   kAcross, kAlong         a thread's number in its block is written, fastest first, in that many
///                           lanes across rows, in lanes along a row, and in teams. Powers of two.
///   kInnerLanes             if not 0, that many lanes cover all but the last digit of a position
///   kTileTeams              if not 0, a block takes a tile of rows: that many along the first
///                           digit of a row's number, and the rest along the second. Stores may be
///                           staged.
///   kIsResident             there is one round
///   kPhases                 that fold
///   kThreads, kMinBlocks
///   Loads, Stores, Folds    Accesses of RowAccess and of RowFold
///   static Run(place)       the work at one Place
/// A team reads a row before it writes it, so a tensor may be updated in place.
template <typename Program, typename Loads = typename Program::Loads,
          typename Stores = typename Program::Stores, typename Folds = typename Program::Folds>
class GridwiseRowProgram;

template <typename Program, typename... Loads, typename... Stores, typename... Folds>
class GridwiseRowProgram<Program, Accesses<Loads...>, Accesses<Stores...>, Accesses<Folds...>> {
 public:
  using Argument = typename Program::Argument;

  CK_HOST_DEVICE static void Run(const Argument& argument, index_t block) {
    GridwiseRowProgram thread(argument, block);
    platform::await_earlier_kernels();
    static_for<0, Program::kPhases, 1>{}([&](auto phase) { thread.template FoldRow<phase>(); });
    if (!kHasTile && !thread.at_.has_row) return;
    if constexpr ((... || (Stores::kUse != RowUse::Once)))
      thread.at_.ForEachRound(
          [&](index_t round, auto is_last) { thread.StoreItems(round, is_last); });
    if constexpr ((... || (Stores::kUse == RowUse::Once))) {
      if (thread.at_.lane == 0) thread.template StoreExactly<RowUse::Once>(thread.inputs_[0], 0, 0);
      thread.template WriteStaged<RowUse::Once>(0);
    }
  }

 private:
  static constexpr index_t P = Program::kP, K = Program::kK, kLast = Program::kPhases;
  static constexpr index_t kRows = Program::kVectorsAlongRows ? 1 : P;  // of a thread
  static constexpr index_t kRowRank = Argument::kRowRank;
  static constexpr index_t kAcross = Program::kAcross, kAlong = Program::kAlong;
  static constexpr index_t kWarp = platform::kLanesPerWarp;
  static constexpr index_t kInner = Program::kInnerLanes;
  static constexpr bool kHasTile = Program::kTileTeams != 0;

  template <RowUse Use>
  static constexpr index_t kRunItems = Use == RowUse::Once || !kHasTile ? 1 : K * kAlong / kInner;

  template <typename Access>
  using Transfer =
      conditional_t<Access::kUse == RowUse::Checked, ThreadwiseBoxTransfer_Items<Access, P>,
                    ThreadwiseBoxTransfer_Vectors<Access, P, 1>>;
  using Inputs = Tuple<Transfer<Loads>...>;
  using Outputs = Tuple<Transfer<Stores>...>;

  template <typename Fold>
  struct Folded {
    typename Fold::type items[kRows];
  };

  template <typename F, index_t... Ks, typename... Each>
  CK_HOST_DEVICE static void ForEach([[maybe_unused]] F f, Sequence<Ks...>, Each... each) {
    (f(Number<Ks>{}, each), ...);
  }

  /// Calls `f(number, one of the list)`.
  template <typename... Each, typename F>
  CK_HOST_DEVICE static void ForEach(F f) {
    ForEach(f, detail::iota_t<sizeof...(Each)>{}, Each{}...);
  }

  /// One index of the job, as the program sees it in a phase.
  template <index_t Phase, bool TakesShortcuts>
  struct Place : ProgramPlace<Argument, TakesShortcuts> {
    template <index_t N>
    CK_HOST_DEVICE auto Load() const {
      return inputs(Number<N>{})(p, 0);
    }

    template <index_t N, typename T>
    CK_HOST_DEVICE void Store(const T& value) const {
      if constexpr (Phase == kLast) outputs(Number<N>{})(p, 0) = value;
    }

    template <index_t N, index_t InPhase, typename T>
    CK_HOST_DEVICE T Reduce(const T& value) const {
      if constexpr (InPhase < Phase) return thread.folded_(Number<N>{}).items[p % kRows];
      if constexpr (InPhase == Phase) operands(Number<N>{}) = value;
      return value;
    }

    template <index_t Form, RowUse Use>
    CK_HOST_DEVICE long_index_t Index() const {
      const bool moves = Use != RowUse::Once || !Program::kVectorsAlongRows;
      return thread.at_.template OffsetOf<Use>(Form, distance) +
             (moves ? p * this->argument.forms[Form].p_step : 0);
    }

    template <index_t Form, RowUse Use>
    CK_HOST_DEVICE bool IsValid() const {
      return math::is_within(Index<Form, Use>(), this->argument.forms[Form].limit);
    }

    GridwiseRowProgram& thread;
    Inputs& inputs;
    Outputs& outputs;
    Tuple<typename Folds::type...>& operands;
    index_t distance, p;
  };

  CK_HOST_DEVICE GridwiseRowProgram(const Argument& argument, index_t block)
      : argument_(argument), at_(argument, block) {}

  template <typename Access>
  CK_HOST_DEVICE long_index_t OffsetOf(index_t distance) const {
    constexpr bool kIsDense = Program::kVectorsAlongRows && Access::kPStep == BoxStep::Item;
    return at_.template OffsetOf<Access::kUse, kIsDense ? P * sizeof(typename Access::type) : 0>(
        Access::kForm, distance);
  }

  /// What is the same all along a row is read in phase 0, before any thread writes.
  template <index_t Phase, bool Keeps = Program::kIsResident>
  CK_HOST_DEVICE void Read(Inputs& inputs, index_t distance) const {
    ForEach<Loads...>([&](auto n, auto access) {
      using Access = decltype(access);
      if constexpr (Access::kUse == RowUse::Once || Keeps ? Access::kPhase == Phase
                                                          : Access::kPhase <= Phase) {
        const BoxForm& form = argument_.forms[Access::kForm];
        const char* const tensor = argument_.tensors[Access::kTensor].lowest;
        if constexpr (Access::kUse == RowUse::Checked) {
          inputs(n).Read(tensor, OffsetOf<Access>(distance), form, P);
        } else {
          inputs(n).Read(tensor + OffsetOf<Access>(distance), form);
        }
      }
    });
  }

  template <index_t Phase>
  CK_HOST_DEVICE void ReadRound(index_t round, bool is_last) {
    CK_UNROLL_BOX
    for (index_t k = 0; k < K; ++k) Read<Phase>(inputs_[k], at_.DistanceOf(round, is_last, k));
  }

  template <index_t Phase>
  CK_HOST_DEVICE void FoldRow() {
    const auto for_each_fold = [](auto f) {
      ForEach<Folds...>([&](auto n, auto fold) {
        if constexpr (decltype(fold)::kPhase == Phase) f(n, fold);
      });
    };
    // A lane's first position is always in the row, so no fold needs an identity.
    using AllFolded = Tuple<Folded<Folds>...>;
    const auto add = [&](AllFolded& so_far, const AllFolded& more, bool is_first, bool counts) {
      for_each_fold([&](auto n, auto fold) {
        CK_UNROLL_BOX
        for (index_t r = 0; r < kRows; ++r) {
          auto& item = so_far(n).items[r];
          const auto both = fold.Combine(item, more[n].items[r]);
          item = is_first ? more[n].items[r] : counts ? both : item;
        }
      });
    };
    AllFolded of_lane{};
    at_.ForEachRound([&](index_t round, auto is_last) {
      ReadRound<Phase>(round, is_last);
      AllFolded of_round{};
      CK_UNROLL_BOX
      for (index_t k = 0; k < K; ++k) {
        AllFolded of_vector{};
        CK_UNROLL_BOX
        for (index_t p = 0; p < P; ++p) {
          Outputs outputs;
          Tuple<typename Folds::type...> operands{};
          ReciprocalDivision division;
          Program::Run(Place<Phase, false>{{argument_, division, true},
                                           *this,
                                           inputs_[k],
                                           outputs,
                                           operands,
                                           at_.DistanceOf(round, is_last, k),
                                           p});
          for_each_fold([&](auto n, auto fold) {
            auto& item = of_vector(n).items[p % kRows];
            item = p < kRows ? operands(n) : fold.Combine(item, operands(n));
          });
        }
        add(of_round, of_vector, k == 0, at_.IsInRow(round, is_last, k));
      }
      add(of_lane, of_round, round == 0, round == 0 || at_.IsInRow(round, is_last, 0));
    });
    for_each_fold([&](auto n, auto fold) { folded_(n) = FoldLanes<decltype(fold)>(of_lane(n)); });
  }

  /// Gives every lane the fold of its row's lanes.
  template <typename Fold>
  CK_HOST_DEVICE static Folded<Fold> FoldLanes(Folded<Fold> own) {
    constexpr index_t kTeam = kAcross * kAlong, kWarps = kTeam / kWarp;
    const uint32_t id = platform::thread_id();
    const auto exchange = [&](index_t lanes) {
      CK_UNROLL_BOX
      for (index_t step = kAcross; step < lanes; step *= 2) {
        CK_UNROLL_BOX
        for (auto& item : own.items)
          item = Fold::Combine(item, platform::exchange_lanes(item, (id ^ step) % kWarp));
      }
    };
    exchange(math::min(kTeam, kWarp));
    if constexpr (kWarps > 1) {
      // Each warp offers its results. The lanes of a row in a warp then share out the team's.
      constexpr index_t kOffers = Program::kThreads / kWarp * kAcross, kOfTeam = kWarps * kAcross;
      auto* const shared =
          reinterpret_cast<typename Fold::type*>(platform::dynamic_shared_memory());
      CK_UNROLL_BOX
      for (index_t r = 0; r < kRows; ++r) {
        if (id % kWarp < kAcross)
          shared[r * kOffers + id / kWarp * kAcross + id % kWarp] = own.items[r];
      }
      platform::synchronise_block();
      const auto* const offers = shared + id / kTeam * kOfTeam + id % math::min(kOfTeam, kWarp);
      CK_UNROLL_BOX
      for (index_t r = 0; r < kRows; ++r) {
        own.items[r] = offers[r * kOffers];
        CK_UNROLL_BOX
        for (index_t other = kWarp; other < kOfTeam; other += kWarp)
          own.items[r] = Fold::Combine(own.items[r], offers[r * kOffers + other]);
      }
      exchange(math::min(kOfTeam, kWarp));
      if constexpr (sizeof...(Folds) > 1) platform::synchronise_block();
    }
    return own;
  }

  template <bool TakesShortcuts>
  CK_HOST_DEVICE Outputs Compute(Inputs& inputs, index_t distance, index_t items,
                                 ReciprocalDivision& division) {
    Outputs outputs;
    Tuple<typename Folds::type...> operands{};
    CK_UNROLL_BOX
    for (index_t p = 0; p < items; ++p)
      Program::Run(Place<kLast, TakesShortcuts>{
          {argument_, division, true}, *this, inputs, outputs, operands, distance, p});
    return outputs;
  }

  template <RowUse Use>
  CK_HOST_DEVICE void Write(const Outputs& outputs, index_t distance) const {
    ForEach<Stores...>([&](auto n, auto access) {
      using Access = decltype(access);
      if constexpr (Access::kUse == Use && Access::kPiece == 0) {
        if (kHasTile && !at_.has_row) return;
        outputs[n].Write(argument_.tensors[Access::kTensor].lowest + OffsetOf<Access>(distance),
                         argument_.forms[Access::kForm]);
      }
    });
  }

  /// For vector `k` of a round.
  template <RowUse Use>
  CK_HOST_DEVICE void Stage(Outputs& outputs, [[maybe_unused]] index_t k) const {
    ForEach<Stores...>([&](auto n, auto access) {
      using Access = decltype(access);
      if constexpr (Access::kUse == Use && Access::kPiece != 0) {
        const index_t item = k * (kAlong / kInner) + uint32_t(at_.lane) / kInner;
        CK_UNROLL_BOX
        for (index_t p = 0; p < P; ++p)
          at_.tile.template Put<Access, kRunItems<Use>>(p, item, outputs(n)(p, 0));
      }
    });
  }

  template <RowUse Use>
  CK_HOST_DEVICE void WriteStaged([[maybe_unused]] index_t round) const {
    if constexpr ((... || (Stores::kUse == Use && Stores::kPiece != 0))) {
      platform::synchronise_block();
      ForEach<Stores...>([&](auto, auto access) {
        using Access = decltype(access);
        if constexpr (Access::kUse == Use && Access::kPiece != 0) {
          const auto& form = argument_.forms[Access::kForm];
          const index_t first = round * kRunItems<Use>;
          const long_index_t step = form.strides[kRowRank - 1];
          at_.tile.template Write<Access, kRunItems<Use>>(
              argument_.tensors[Access::kTensor].lowest + at_.corners[Access::kForm] + first * step,
              {form.p_step, form.strides[kRowRank], step},
              argument_.grid.row_length / kInner - first);
        }
      });
      if (!Program::kIsResident) platform::synchronise_block();
    }
  }

  template <RowUse Use>
  CK_HOST_DEVICE void StoreExactly(Inputs& inputs, index_t round, index_t k) {
    const index_t distance = (round * K + k) * kAlong;
    ReciprocalDivision division;
    Outputs outputs = Compute<false>(inputs, distance, Use == RowUse::Once ? kRows : P, division);
    Write<Use>(outputs, distance);
    Stage<Use>(outputs, k);
  }

  /// The round is computed without a branch, so that its items share the work on their row.
  CK_HOST_DEVICE void StoreItems(index_t round, bool is_last) {
    ReadRound<kLast>(round, is_last);
    Outputs outputs[K];
    ReciprocalDivision division;
    CK_UNROLL_BOX
    for (index_t k = 0; k < K; ++k) {
      outputs[k] = Compute<true>(inputs_[k], at_.DistanceOf(round, is_last, k), P, division);
      Stage<RowUse::Each>(outputs[k], k);
    }
    if (division.IsExact()) {
      CK_UNROLL_BOX
      for (index_t k = 0; k < K; ++k) {
        if (at_.IsInRow(round, is_last, k))
          Write<RowUse::Each>(outputs[k], (round * K + k) * kAlong);
      }
    } else {
      CK_UNROLL(1)
      for (index_t k = 0; k < K && at_.IsInRow(round, is_last, k); ++k) {
        Read<kLast, false>(inputs_[0], (round * K + k) * kAlong);
        StoreExactly<RowUse::Each>(inputs_[0], round, k);
      }
    }
    WriteStaged<RowUse::Each>(round);
  }

  const Argument& argument_;
  const RowCursor<Program> at_;
  Inputs inputs_[K] = {};
  Tuple<Folded<Folds>...> folded_ = {};
};

}  // namespace ck
