// The laws of transforms, descriptors, coordinates, adaptors, the curve and the tile map.
#include <type_traits>

#include "ck/engine/descriptors/strided_digits.hpp"
#include "ck/tensor_description/cluster_descriptor.hpp"
#include "ck/tensor_description/tensor_space_filling_curve.hpp"
#include "ck/tensor_operation/gpu/grid/block_to_ctile_map.hpp"
#include "ck_support.hpp"

template <typename T>
inline constexpr bool kIsPlainValue =
    std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T>;

/// An update from any index to any other gives what calculating afresh gives.
template <typename Transform>
__host__ __device__ void check_updates(const Transform& transform) {
  static_assert(kIsPlainValue<Transform>);
  using Lower = MultiIndex<Transform::GetNumOfLowerDimension()>;
  // One past each end too, where a coordinate may pause.
  const auto lengths = transform.GetUpperLengths() + 2;
  const index_t count = unpack([](auto... n) { return (1 * ... * n); }, lengths);
  for (index_t pair = 0; pair < count * count; ++pair) {
    const auto from = nth_index(lengths, pair / count) - 1,
               to = nth_index(lengths, pair % count) - 1;
    Lower before, after, difference;
    transform.CalculateLowerIndex(before, from);
    transform.CalculateLowerIndex(after, to);
    Lower lower = before;
    transform.UpdateLowerIndex(difference, to - from, lower, to, I0);
    CHECK(equal(lower, after) && equal(difference, after - before));
  }
}

template <typename Two, typename Three, typename Four>
__host__ __device__ void check_every_transform(Two two, Three three, Four four) {
  const auto lengths = make_tuple(three, two, four);
  check_updates(make_pass_through_transform(four));
  check_updates(make_pad_transform(four, two, three));
  check_updates(make_left_pad_transform(four, two));
  check_updates(make_right_pad_transform(four, two));
  check_updates(make_embed_transform(make_tuple(two, three), make_tuple(I0 - four, three)));
  check_updates(make_merge_transform(lengths));
  check_updates(make_merge_transform_v1_carry_check(lengths));
  check_updates(make_merge_transform_v2_magic_division(lengths));
  check_updates(make_merge_transform_v3_division_mod(lengths));
  check_updates(make_unmerge_transform(make_tuple(two, three), true_type{}));
  check_updates(make_freeze_transform(three));
  check_updates(make_insert_transform(three));
  check_updates(make_slice_transform(four, I1, three));
  check_updates(make_vectorize_transform(four, three));
  check_updates(make_modulo_transform(three, four * two));
  check_updates(make_xor_with_modulo_transform(make_tuple(three * two, four)));
  check_updates(make_xor_transform(make_tuple(three, four)));
}

KERNEL_TEST(updates_with_run_time_lengths) { check_every_transform(2, 3, 4); }
KERNEL_TEST(updates_with_static_lengths) { check_every_transform(I2, Number<3>{}, Number<4>{}); }

KERNEL_TEST(transforms_that_upstream_cannot_compile) {
  static_assert(!Xor<Tuple<int, int>, true>::IsLinearTransform());
  CHECK(
      equal(make_naive_tensor_descriptor_packed(make_tuple(3, I2)).GetLengths(), Sequence<3, 2>{}));
  const auto aligned = make_naive_tensor_descriptor_aligned(make_tuple(2, 3, 5), 4);
  CHECK(aligned.CalculateOffset(make_multi_index(1, 1, 1)) == 33);
  CHECK(aligned.GetElementSpaceSize() == 45);
}

/// The windows of three that slide over a padded image of 4 x 5, whose rows repeat.
template <typename Four, typename Five>
CK_HOST_DEVICE constexpr auto windows(Four rows, Five columns) {
  constexpr Number<3> kThree;
  constexpr auto kEach = make_tuple(Sequence<0>{}, Sequence<1>{});
  const auto padded = transform_tensor_descriptor(
      make_naive_tensor_descriptor_packed(make_tuple(rows, columns)),
      make_tuple(make_modulo_transform(rows, rows * I2), make_pad_transform(columns, I1, I1)),
      kEach, kEach);
  const auto slid = transform_tensor_descriptor(
      padded,
      make_tuple(make_pass_through_transform(rows * I2),
                 make_embed_transform(make_tuple(columns, kThree), Sequence<1, 1>{})),
      kEach, make_tuple(Sequence<1>{}, Sequence<2, 0>{}));
  return transform_tensor_descriptor(
      slid,
      make_tuple(make_merge_transform_v1_carry_check(make_tuple(rows * I2, columns)),
                 make_pass_through_transform(kThree)),
      make_tuple(Sequence<1, 2>{}, Sequence<0>{}), kEach);
}

using StaticWindows = decltype(windows(Number<4>{}, Number<5>{}));
static_assert(kIsPlainValue<StaticWindows> && kIsPlainValue<decltype(windows(4, 5))>);
static_assert(kIsPlainValue<TensorCoordinate_t<const StaticWindows>>);
static_assert(kIsPlainValue<TensorCoordinateStep_t<const StaticWindows>>);
static_assert(StaticWindows::IsKnownAtCompileTime() &&
              !decltype(windows(4, 5))::IsKnownAtCompileTime());
static_assert(is_a<Sequence<40, 3>>(StaticWindows{}.GetLengths()));
static_assert(is_a<LongNumber<20>>(StaticWindows{}.GetElementSpaceSize()));
static_assert(StaticWindows{}.CalculateOffset(Sequence<27, 2>{}) == 8);
static_assert(windows(4, 5).CalculateOffset(Sequence<27, 2>{}) == 8);
static_assert(StaticBuffer<kVgpr, float, StaticWindows{}.GetElementSpaceSize(), true>::Size() ==
              20);

template <typename Desc>
__host__ __device__ void check_moves(const Desc& desc) {
  auto coord = make_tensor_coordinate(desc, make_multi_index(0, 0));
  // A tour of every index, and of a margin round them, in strides that jump about.
  for (index_t n = 0; n < 44 * 5; ++n) {
    const auto to = nth_index(Sequence<44, 5>{}, n * 37) - Sequence<2, 1>{};
    move_tensor_coordinate(desc, coord, make_tensor_coordinate_step(desc, to - coord.GetIndex()));
    CHECK(equal(coord.GetHiddenIndex(), make_tensor_coordinate(desc, to).GetHiddenIndex()));

    const index_t column = to[I0] % 5 + to[I1] - 1;
    const bool inside = 0 <= to[I0] && to[I0] < 40 && 0 <= to[I1] && to[I1] < 3;
    CHECK(coordinate_has_valid_offset(desc, coord) == (inside && 0 <= column && column < 5));
    if (inside) CHECK(coord.GetOffset() == to[I0] / 5 % 4 * 5 + column);
  }
}

KERNEL_TEST(a_moved_coordinate_equals_a_new_one) {
  check_moves(windows(4, 5));
  check_moves(StaticWindows{});
}

KERNEL_TEST(sizes_do_not_wrap) {
  const auto lengths = make_tuple(65536, 65536);
  const auto strided = make_naive_tensor_descriptor(lengths, make_tuple(65536, 1));
  CHECK(strided.GetElementSpaceSize() == 1ll << 32 && strided.GetElementSize() == 1ll << 32);
  CHECK(make_naive_tensor_descriptor_packed(lengths).GetElementSpaceSize() == 1ll << 32);
  const auto adaptor =
      make_single_stage_tensor_adaptor(make_tuple(make_xor_transform(lengths)),
                                       make_tuple(Sequence<0, 1>{}), make_tuple(Sequence<0, 1>{}));
  CHECK(adaptor.GetElementSize() == 1ll << 32);
}

// In a constant expression, overflow would be an error.
CK_HOST_DEVICE constexpr index_t offset_after_overhang() {
  const auto desc = make_naive_tensor_descriptor(make_tuple(2, 8), make_tuple(1 << 30, 1));
  auto coord = make_tensor_coordinate(desc, make_multi_index(63, 5));
  for (index_t row = 63; row > 1; --row) {
    move_tensor_coordinate(desc, coord, make_tensor_coordinate_step(desc, make_multi_index(-1, 0)));
  }
  return coord.GetOffset();
}
static_assert(offset_after_overhang() == (1 << 30) + 5);

KERNEL_TEST(wide_descriptors_reach_past_32_bits) {
  const long_index_t side = 100000;
  const auto transposed = transform_tensor_descriptor(
      make_naive_tensor_descriptor_packed<long_index_t>(make_tuple(3, 100000, 100000)),
      make_tuple(make_merge_transform(make_tuple(side, side)), make_pass_through_transform(3)),
      make_tuple(Sequence<2, 1>{}, Sequence<0>{}), make_tuple(Sequence<0>{}, Sequence<1>{}));
  auto coord = make_tensor_coordinate(transposed, make_multi_index(7, 0));
  CHECK(coord.GetOffset() == 7 * side);

  const auto step = make_multi_index<long_index_t>(99999 * side, 2);
  move_tensor_coordinate(transposed, coord, make_tensor_coordinate_step(transposed, step));
  CHECK(coord.GetOffset() == 2 * side * side + 7 * side + 99999);
  CHECK(coordinate_has_valid_offset(transposed, coord));
}

KERNEL_TEST(strided_digits_pull_the_last_window_back) {
  StridedDigits<2, 3, index_t, long_index_t> digits;
  digits.Append(10, 4, {1, -3});
  digits.Append(5, 5, {77, 77});
  digits.Append(3, 1, {1ll << 33, 40});
  CHECK(digits.GetSize() == 9 && equal(digits.GetSpan(), make_tuple((1ll << 34) + 7, 99)));

  const index_t starts[] = {0, 4, 6};
  for (index_t n = 0; n < 9; ++n) {
    const long_index_t fast = starts[n % 3], slow = n / 3;
    CHECK(equal(digits(n), make_tuple(fast + (slow << 33), 18 - 3 * fast + 40 * slow)));
  }
}

TEST(strided_digits_count_without_dividing) {
  StridedDigits<1, 3, index_t, index_t> digits;
  for (index_t k = 1; k <= 3; ++k) digits.Append(7, k, {5 - 4 * k});
  index_t n = 0;
  digits.ForEach([&](const auto& offsets) { CHECK(equal(offsets, digits(n++))); });
  CHECK(n == 7 * 4 * 3);
}

KERNEL_TEST(chained_adaptors_compose) {
  const auto below = make_cluster_descriptor(Sequence<4, 6>{}, Sequence<1, 0>{});
  const auto middle =
      make_single_stage_tensor_adaptor(make_tuple(make_unmerge_transform(make_tuple(8, 3))),
                                       make_tuple(Sequence<0>{}), make_tuple(Sequence<1, 0>{}));
  const auto above = make_cluster_descriptor(make_tuple(3, 8));
  const auto all = chain_tensor_adaptors(below, middle, above);
  static_assert(kIsPlainValue<remove_cv_t<decltype(all)>> &&
                decltype(all)::GetNumOfTransform() == 3);
  CHECK(all.GetElementSize() == 24);
  for (index_t n = 0; n < 24; ++n) {
    const index_t thread = n % 8 * 3 + n / 8;
    CHECK(equal(all.CalculateBottomIndex(make_multi_index(n)), make_tuple(thread % 4, thread / 4)));
  }
}

KERNEL_TEST(a_snake_tiles_its_box_in_single_steps) {
  using Access = Sequence<1, 2, 1, 3>;
  using Curve = SpaceFillingCurve<Sequence<3, 4, 2, 9>, Sequence<2, 0, 3, 1>, Access>;
  index_t visits[3][2][2][3] = {};
  static_for<0, Curve::GetNumOfAccess(), 1>{}([&](auto n) {
    const auto i = Curve::GetIndex(n);
    CHECK(++visits[i[I0]][i[I1] / 2][i[I2]][i[Number<3>{}] / 3] == 1);
    if constexpr (decltype(n)::value > 0) {
      const auto back = Curve::GetBackwardStep(n);
      CHECK(equal(i + back, Curve::GetIndexTupleOfNumber(n - I1)));
      index_t distance = 0;
      static_for<0, 4, 1>{}(
          [&](auto k) { distance += math::max(back[k], -back[k]) / Access{}[k]; });
      CHECK(distance == 1);
    }
  });
  CHECK(Curve::GetNumOfAccess() == 36 && Curve::ScalarPerVector == 6);
}

KERNEL_TEST(the_tile_map_walks_bands_and_wraps) {
  using Map = BlockToCTileMap_M00_N0_M01Adapt<4, 8>;
  for (index_t n = 0; n < 7 * 4 * 8; ++n) {
    const auto shape = nth_index(Sequence<7, 4, 8>{}, n) + 1;
    const index_t rows = shape[I0], columns = shape[I1], band = shape[I2];
    const Map map(4 * rows - n % 4, 8 * columns - n % 8, band);
    CHECK(Map::CalculateGridSize(4 * rows - n % 4, 8 * columns - n % 8) == rows * columns);
    index_t block = 0;
    for (index_t top = 0; top < rows; top += band) {
      for (index_t column = 0; column < columns; ++column) {
        for (index_t row = top; row < math::min(rows, top + band); ++row, ++block) {
          const auto wrapped = make_multi_index(block + n % 3 * rows * columns);
          CHECK(equal(map.CalculateBottomIndex(wrapped), make_tuple(row, column)));
        }
      }
    }
  }
}
