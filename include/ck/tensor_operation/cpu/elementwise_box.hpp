// What GridwiseElementwise does on a CPU: one thread takes a block's whole box, and calls the
// functor in plain loops over consecutive elements.
#pragma once

#include "ck/tensor_operation/cpu/descriptor_tile.hpp"

namespace ck::detail {

struct Box {
  long_index_t row, column;
  index_t rows, columns;
};

/// In place of a tile map, it gives each block a box whose size suits a CPU.
class HostTileMap {
 public:
  /// The rows merge several axes, of which the fastest has `inner_rows`.
  HostTileMap(index_t rows, index_t columns, index_t inner_rows, bool is_transposing)
      : columns_(columns), is_transposing_(is_transposing) {
    // A box that stays within that axis has strides, and needs no tables.
    const bool is_large = inner_rows >= 32 && long_index_t{inner_rows} * columns >= 4096;
    rows_ = is_large ? inner_rows : rows;
    matrices_ = is_large ? rows / inner_rows : 1;
    // A transposed box is long along the source, so that what it prefetches is mostly its own.
    const index_t area = is_transposing ? 1 << 15 : 1 << 14;
    const index_t widest = is_transposing ? area / math::max(1, math::min(rows_, 256)) : area;
    width_ = static_cast<index_t>(even_part(columns, widest));
    height_ = static_cast<index_t>(even_part(rows_, area / width_));
    down_ = math::integer_divide_ceil(rows_, height_);
    across_ = math::integer_divide_ceil(columns, width_);
  }

  index_t GetGridSize() const { return matrices_ * down_ * across_; }

  /// Block numbers wrap at the grid size.
  Box GetBox(index_t block) const {
    const index_t matrix = block / (down_ * across_) % matrices_, tile = block % (down_ * across_);
    const index_t row = (is_transposing_ ? tile % down_ : tile / across_) * height_;
    const index_t column = (is_transposing_ ? tile / down_ : tile % across_) * width_;
    return {matrix * rows_ + row, column, math::min(height_, rows_ - row),
            math::min(width_, columns_ - column)};
  }

 private:
  index_t matrices_, rows_, columns_;  // There are `rows_` in each matrix.
  index_t height_, width_, down_, across_;
  bool is_transposing_;
};

template <typename Op, typename Pointers, typename = void>
inline constexpr bool has_run_form = false;
template <typename Op, typename... Pointers>
inline constexpr bool has_run_form<Op, Tuple<Pointers...>,
                                   decltype(declval<const Op&>().ApplyToRun(0, Pointers{}...))> =
    true;

/// `Pointers`, `Descs`, `Widths` and `VectorDims` have an entry for each output, and then for each
/// input. It gives the bytes that a thread for each part of the box would give.
///
/// A functor may have `ApplyToRun(count, outputs..., inputs...)`, which then replaces the loop.
template <typename Op, index_t NumOutputs, typename Pointers, typename Descs, typename Widths,
          typename VectorDims>
class ElementwiseBox {
 public:
  [[gnu::noinline]] static void Run(const Op& op, const Pointers& pointers, const Descs& descs,
                                    const Box& box) {
    ElementwiseBox(op, pointers, descs, box).RunPart(box);
  }

 private:
  static constexpr index_t kTensors = Pointers::Size();
  using EachTensor = static_for<0, kTensors, 1>;
  using Outputs = iota_t<NumOutputs>;
  using Inputs = typename arithmetic_sequence_gen<NumOutputs, kTensors, 1>::type;

  template <index_t K>
  using Data = remove_cv_t<remove_pointer_t<tuple_element_t<K, Pointers>>>;

  template <index_t... Ks>
  static constexpr index_t ItemBytes(Sequence<Ks...>) {
    return (0 + ... + sizeof(Data<Ks>));
  }
  template <index_t... Ks>
  static constexpr bool AreSeparable(Sequence<Ks...>) {
    return (is_separable<remove_cvref_t<tuple_element_t<Ks, Descs>>>() && ...);
  }

  /// The elements that each tensor can stage. With the tables, they fit a small stack.
  static constexpr index_t kStagedArea =
      math::max(1, (kTensors <= 3 ? 65536 : 32768) / ItemBytes(iota_t<kTensors>{}));
  /// Shorter rows are joined in the staging area, so that the functor's loop is long.
  static constexpr index_t kShortRow = 32;

  struct Placement {
    TileLayout Layout() const { return {rows.axis, columns.axis}; }

    DescriptorLine rows, columns;
    long_index_t first;
    bool is_staged;
  };

  enum class Next { Loops, OneByOne, SplitRows, SplitColumns };

  ElementwiseBox(const Op& op, const Pointers& pointers, const Descs& descs, const Box& whole)
      : op_(op), pointers_(pointers), descs_(descs), whole_(whole) {}

  void RunPart(Box box) {
    if constexpr (!AreSeparable(iota_t<kTensors>{})) {
      RunOneByOne(box);
    } else if (const Next next = Place(box); next == Next::Loops) {
      Stage<0>(box, pointers_);
    } else if (next == Next::OneByOne) {
      RunOneByOne(box);
    } else {
      const bool by_rows = next == Next::SplitRows;
      index_t& length = by_rows ? box.rows : box.columns;
      // The first part holds whole vectors, of the processor's and of any tensor's.
      constexpr index_t kWhole =
          unpack([](auto... widths) { return math::lcm(16, widths...); }, Widths{});
      const index_t total = length, half = total / 2;
      const index_t first = total > kWhole ? math::integer_least_multiple(half, kWhole) : half;
      length = first;
      RunPart(box);
      (by_rows ? box.row : box.column) += first;
      length = total - first;
      RunPart(box);
    }
  }

  /// Fills the placements. If loops can run, it trims the box to the part that is written.
  Next Place(Box& box) {
    Next next = Next::Loops;
    EachTensor{}([&](auto k) {
      if (next != Next::Loops) return;
      const auto first = CoordinateOf(k, box.row, box.column);
      Placement& place = places_[k];
      place.first = first.GetOffset();
      if (!coordinate_has_valid_offset_assuming_visible_index_is_valid(descs_[k], first)) {
        next = Next::OneByOne;
      } else if (!place.rows.template Follow<0>(descs_[k], first, box.rows)) {
        next = Next::SplitRows;
      } else if (!place.columns.template Follow<1>(descs_[k], first, box.columns)) {
        next = Next::SplitColumns;
      }
    });
    if (next != Next::Loops) return next;

    const Box written{box.row, box.column, places_[0].rows.valid, places_[0].columns.valid};
    bool is_plain = true;
    EachTensor{}([&](auto k) { is_plain &= IsPlain(k, written); });
    if (!is_plain) return Next::OneByOne;

    box = written;
    bool is_transposing = false, is_any_staged = false;
    for (const Placement& place : places_) {
      is_transposing |= box.rows > 1 && !place.columns.axis.HasStride(1) && place.rows.axis[1] == 1;
    }
    for (Placement& place : places_) {
      const bool is_in_place =
          IsOneRun(place, box) || (box.columns >= kShortRow && !is_transposing);
      place.is_staged = !place.columns.axis.HasStride(1) || !is_in_place;
      is_any_staged |= place.is_staged;
    }
    if (!is_any_staged || long_index_t{box.rows} * box.columns <= kStagedArea) return Next::Loops;
    const bool is_wide = is_transposing ? box.columns > box.rows : box.rows == 1;
    return is_wide ? Next::SplitColumns : Next::SplitRows;
  }

  static bool IsOneRun(const Placement& place, const Box& box) {
    return box.rows == 1 || place.rows.axis.HasStride(box.columns);
  }

  /// Whether the box holds only elements that tensor K really has, each at its own offset; and for
  /// an output, all of those.
  template <index_t K>
  bool IsPlain(Number<K> k, const Box& box) const {
    const auto& [rows, columns, first, is_staged] = places_[K];
    const bool covers = K < NumOutputs ? rows.valid == box.rows && columns.valid == box.columns
                                       : rows.valid >= box.rows && columns.valid >= box.columns;
    const auto is_in_vectors = [](const DescriptorLine& line, long_index_t start, index_t count) {
      return start % Widths::At(K) == 0 && line.IsInVectors(count, Widths::At(K));
    };
    return covers && !rows.has_holes && !columns.has_holes &&
           first + rows.least + columns.least >= 0 &&
           first + rows.most + columns.most < descs_[k].GetElementSpaceSize() &&
           (VectorDims::At(K) == 0
                ? is_in_vectors(rows, box.row - whole_.row, box.rows)
                : is_in_vectors(columns, box.column - whole_.column, box.columns));
  }

  /// Gives tensor K and those after it their staging areas, and then calls the functor.
  template <index_t K>
  [[gnu::noinline]] void Stage(const Box& box, Pointers starts) {
    if constexpr (K == kTensors) {
      bool is_one_run = true;
      for (const Placement& place : places_) is_one_run &= place.is_staged || IsOneRun(place, box);
      if (is_one_run) return ApplyToRun(box.rows * box.columns, starts, Outputs{}, Inputs{});
      for (index_t i = 0; i < box.rows; ++i) {
        Pointers row = starts;
        EachTensor{}([&](auto k) {
          row(k) += places_[k].is_staged ? i * box.columns : places_[k].rows.axis[i];
        });
        ApplyToRun(box.columns, row, Outputs{}, Inputs{});
      }
    } else {
      const Placement& place = places_[K];
      const auto data = pointers_[Number<K>{}] + place.first;
      const TileLayout packed{{box.columns}, {1}};
      Uninitialised<Data<K>[kStagedArea]> staging;
      starts(Number<K>{}) = place.is_staged ? staging.value : data;
      if (K >= NumOutputs && place.is_staged) {
        move_tile(data, place.Layout(), staging.value, packed, box.rows, box.columns);
      }
      Stage<K + 1>(box, starts);
      if constexpr (K < NumOutputs) {
        if (!place.is_staged) return;
        move_tile(staging.value, packed, data, place.Layout(), box.rows, box.columns);
      }
    }
  }

  template <index_t... Ys, index_t... Xs>
  [[gnu::flatten]] void ApplyToRun(index_t count, const Pointers starts, Sequence<Ys...>,
                                   Sequence<Xs...>) const {
    if constexpr (has_run_form<Op, Pointers>) {
      op_.ApplyToRun(count, starts[Number<Ys>{}]..., starts[Number<Xs>{}]...);
    } else {
      const Op op = op_;  // A copy, which no store can change.
      CK_INDEPENDENT_ITERATIONS
      for (index_t i = 0; i < count; ++i) {
        Tuple<Data<Ys>...> ys;
        op(ys(Number<Ys>{})..., std::as_const(starts[Number<Xs>{}][i])...);
        ((starts[Number<Ys>{}][i] = ys[Number<Ys>{}]), ...);
      }
    }
  }

  /// For any descriptors. An element takes its offset and validity from its vector's first scalar.
  [[gnu::noinline]] void RunOneByOne(const Box& box) const {
    for (long_index_t row = box.row; row < box.row + box.rows; ++row) {
      for (long_index_t column = box.column; column < box.column + box.columns; ++column) {
        ApplyAt(row, column, Outputs{}, Inputs{});
      }
    }
  }

  template <index_t... Ys, index_t... Xs>
  void ApplyAt(long_index_t row, long_index_t column, Sequence<Ys...>, Sequence<Xs...>) const {
    const auto locate = [&](auto k) -> tuple_element_t<decltype(k)::value, Pointers> {
      const bool is_down = VectorDims::At(k) == 0;
      const index_t lane = (is_down ? row - whole_.row : column - whole_.column) % Widths::At(k);
      const auto first = CoordinateOf(k, row - (is_down ? lane : 0), column - (is_down ? 0 : lane));
      const long_index_t offset = long_index_t{first.GetOffset()} + lane;
      const bool is_held =
          coordinate_has_valid_offset_assuming_visible_index_is_valid(descs_[k], first) &&
          0 <= offset && offset < descs_[k].GetElementSpaceSize();
      return is_held ? pointers_[k] + offset : nullptr;
    };
    const auto read = [](const auto* x) { return x ? *x : remove_cvref_t<decltype(*x)>{}; };
    const auto write = [](auto* y, const auto& value) {
      if (y) *y = value;
    };
    const Tuple<Data<Xs>...> xs(read(locate(Number<Xs>{}))...);
    Tuple<Data<Ys>...> ys;
    op_(ys(Number<Ys>{})..., xs[Number<Xs - NumOutputs>{}]...);
    (write(locate(Number<Ys>{}), ys[Number<Ys>{}]), ...);
  }

  template <index_t K>
  auto CoordinateOf(Number<K> k, long_index_t row, long_index_t column) const {
    using Index = typename remove_cvref_t<tuple_element_t<K, Descs>>::index_type;
    return make_tensor_coordinate(descs_[k], make_multi_index<Index>(row, column));
  }

  const Op& op_;
  const Pointers pointers_;
  const Descs& descs_;
  const Box whole_;
  Placement places_[kTensors];
};

}  // namespace ck::detail
