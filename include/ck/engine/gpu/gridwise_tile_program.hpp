// Runs a program at each index of a job whose tensors need not be aligned, or agree in layout.
//
// A block takes a tile of a matrix. The matrix's rows walk the result's inner axes flat, whatever
// their lengths, and its columns walk one more axis. A thread takes part of one column, so it finds
// its place once, and then each form moves by a fixed stride. Neighbouring threads read
// neighbouring items; a tensor that is contiguous down the columns, and the result, pass through
// shared memory in aligned vectors.
#pragma once

#include "ck/engine/gpu/program_place.hpp"
#include "ck/engine/gpu/tile_program_transfers.hpp"
#include "ck/utility/tuple_helper.hpp"

namespace ck {

/// A Program has:
///   Argument              a TileArgument
///   kQ                    the rows that a thread takes at once
///   kMinBlocks            the blocks of kMaxTileThreads that a multiprocessor has registers for
///   Loads, Stores         Accesses of TileAccess
///   static Run(place)     the work at one Place
/// A block reads all that it writes before it writes it, so a tensor may be updated in place.
template <typename Program, typename Loads = typename Program::Loads,
          typename Stores = typename Program::Stores>
class GridwiseTileProgram;

template <typename Program, typename... Loads, typename... Stores>
class GridwiseTileProgram<Program, Accesses<Loads...>, Accesses<Stores...>> {
 public:
  using Argument = typename Program::Argument;

  CK_HOST_DEVICE static void Run(const Argument& argument, index_t block) {
    constexpr bool kStagesLoads = (... || (Loads::kRoute == TileRoute::Staged));
    constexpr bool kStagesStores = (... || (Stores::kRoute == TileRoute::Staged));
    Column column = FindColumn(argument, block);
    if constexpr (kStagesLoads) {
      (TileLoad<Loads>::ListColumn(argument, column), ...);
      platform::synchronise_block();
    }
    platform::await_earlier_kernels();
    (TileLoad<Loads>::Start(argument, column), ...);

    Inputs<Q> inputs;
    auto read_rows = [&] {
      if (column.rows <= 0 ||
          !(Q == 1 || (... && ColumnLoad<Loads, Q>::IsUniform(argument, column))))
        return false;
      Read(argument, column, inputs, EachLoad{});
      return true;
    };
    bool has_rows = read_rows();
    if constexpr (kStagesLoads) {
      platform::finish_copies_to_shared();
      platform::synchronise_block();
    }
    while (has_rows && Compute<Q, true>(argument, column, inputs, EachStore{})) {
      MoveDown(argument, column, Q);
      has_rows = read_rows();
    }
    // Rows are left only if a shortcut did not hold, or a load crosses an end of its tensor.
    CK_UNROLL(1)
    for (; column.rows > 0; MoveDown(argument, column, 1)) {
      Inputs<1> row;
      Read(argument, column, row, EachLoad{});
      Compute<1, false>(argument, column, row, EachStore{});
    }

    if constexpr (kStagesStores) platform::synchronise_block();
    (ColumnStore<Stores, 1>::WriteTile(argument, column), ...);
  }

 private:
  static constexpr index_t Q = Program::kQ;
  static constexpr index_t kWalks = sizeof(Argument::walks) / sizeof(TileWalk);
  using EachLoad = detail::iota_t<sizeof...(Loads)>;
  using EachStore = detail::iota_t<sizeof...(Stores)>;

  using Column = TileColumn<kWalks>;
  template <index_t Rows>
  using Inputs = Tuple<ColumnLoad<Loads, Rows>...>;

  /// One index of the job, as the program sees it.
  template <bool TakesShortcuts, typename In, typename Out>
  struct Place : ProgramPlace<Argument, TakesShortcuts> {
    /// `Down` rows below this one.
    template <index_t K, index_t Down = 0>
    CK_HOST_DEVICE auto Load() const {
      return inputs(Number<K>{})(q + Down);
    }

    template <index_t K, typename T>
    CK_HOST_DEVICE void Store(const T& value) const {
      outputs(Number<K>{})(q) = value;
    }

    template <index_t Form, index_t Walk, TileRoute Route>
    CK_HOST_DEVICE long_index_t Index() const {
      return this->argument.forms[Form].base + column.at[Walk] + Distance<Walk, Route>();
    }

    template <index_t Form, index_t Walk, TileRoute Route>
    CK_HOST_DEVICE bool IsValid() const {
      const TileForm& form = this->argument.forms[Form];
      const long_index_t first = form.base + column.at[Walk];
      return Route == TileRoute::Once
                 ? math::is_within(first, form.limit)
                 : ValidWindow(first, form.limit).Holds(Distance<Walk, Route>());
    }

    template <index_t Walk, TileRoute Route>
    CK_HOST_DEVICE index_t Distance() const {
      return Route == TileRoute::Once ? 0 : q * this->argument.walks[Walk].q_stride;
    }

    const Column& column;
    In& inputs;
    Out& outputs;
    index_t q;
  };

  CK_HOST_DEVICE static Column FindColumn(const Argument& argument, index_t block) {
    const TileGrid& grid = argument.grid;
    Column column{};
    index_t tile_q = 0;
    // Adds each walk's steps for the digits of `number`.
    auto walk = [&](index_t number, index_t begin, index_t end, long_index_t* at, auto also) {
      CK_UNROLL(1)
      for (index_t k = begin; k < end; ++k) {
        const index_t rest = grid.digits[k].count.Divide(number);
        const uint32_t digit = number - rest * grid.digits[k].count.value;
        CK_UNROLL_BOX
        for (index_t w = 0; w < kWalks; ++w) at[w] += digit * argument.walks[w].strides[k];
        also(grid.digits[k], digit);
        number = rest;
      }
    };
    walk(block, grid.p_rank, grid.rank, column.tile_at, [&](const TileDigit& steps, index_t digit) {
      column.tile_p += digit * steps.p_step;
      tile_q += digit * steps.q_step;
    });
    column.tile_width = math::min(grid.width.value, grid.p_length - column.tile_p);
    column.tile_rows = math::min(grid.bands * grid.band_rows, grid.q_length - tile_q);

    const index_t band = grid.width.Divide(platform::thread_id());
    column.p = platform::thread_id() - band * grid.width.value;
    column.row = band * grid.band_rows;
    if (column.p < column.tile_width)
      column.rows = math::min(grid.band_rows, column.tile_rows - column.row);
    CK_UNROLL_BOX
    for (index_t w = 0; w < kWalks; ++w)
      column.at[w] = column.tile_at[w] + long_index_t{column.row} * argument.walks[w].q_stride;
    walk(column.tile_p + column.p, 0, grid.p_rank, column.at, [](const TileDigit&, index_t) {});
    return column;
  }

  template <typename In, index_t... Ls>
  CK_HOST_DEVICE static void Read([[maybe_unused]] const Argument& argument,
                                  [[maybe_unused]] const Column& column,
                                  [[maybe_unused]] In& inputs, Sequence<Ls...>) {
    (inputs(Number<Ls>{}).Read(argument, column), ...);
  }

  /// Returns false, having written nothing, if a shortcut in the arithmetic did not hold.
  template <index_t Rows, bool TakesShortcuts, index_t... Ss>
  CK_HOST_DEVICE static bool Compute(const Argument& argument, const Column& column,
                                     Inputs<Rows>& inputs, Sequence<Ss...>) {
    Tuple<ColumnStore<Stores, Rows>...> outputs;
    ReciprocalDivision division;
    CK_UNROLL_BOX
    for (index_t q = 0; q < Rows; ++q) {
      Program::Run(Place<TakesShortcuts, Inputs<Rows>, decltype(outputs)>{
          {argument, division, q == 0 || q < column.rows}, column, inputs, outputs, q});
    }
    if (!division.IsExact()) return false;
    (outputs(Number<Ss>{}).Write(argument, column), ...);
    return true;
  }

  CK_HOST_DEVICE static void MoveDown(const Argument& argument, Column& column, index_t rows) {
    column.row += rows;
    column.rows -= rows;
    CK_UNROLL_BOX
    for (index_t w = 0; w < kWalks; ++w)
      column.at[w] += long_index_t{rows} * argument.walks[w].q_stride;
  }
};

}  // namespace ck
