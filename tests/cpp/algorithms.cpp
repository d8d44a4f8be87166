// The sequence algorithms, ordered loops, tile maps, and ck_tile's tuples and transforms.
#include "ck/tensor_operation/gpu/grid/block_to_ctile_map.hpp"
#include "ck_support.hpp"
#include "ck_tile/core.hpp"

template <index_t... Is>
using S = Sequence<Is...>;
template <index_t... Is>
using T = ck_tile::sequence<Is...>;
namespace tile = ck_tile;

struct Square {
  template <typename I>
  CK_HOST_DEVICE constexpr auto operator()(I i) const {
    return i * i;
  }
};

static_assert(is_same_v<sequence_gen<4, Square>::type, S<0, 1, 4, 9>>);
static_assert(is_same_v<tile::sequence_gen<3, Square>::type, T<0, 1, 4>>);
static_assert(is_same_v<sequence_merge<S<1>, S<>, S<2, 3>>::type, S<1, 2, 3>>);
static_assert(is_same_v<sequence_split<S<5, 6, 7>, 1>::left_type, S<5>>);
static_assert(is_same_v<tile::sequence_split<T<5, 6, 7>, 1>::right_type, T<6, 7>>);
static_assert(is_same_v<sequence_reverse<S<5, 6, 7>>::type, S<7, 6, 5>>);
static_assert(is_same_v<sequence_sort<S<3, 1, 3, 0>, math::less<index_t>>::type, S<0, 1, 3, 3>>);
static_assert(is_same_v<sequence_sort<S<3, 1, 3, 0>, math::less<index_t>>::sorted2unsorted_map,
                        S<3, 1, 0, 2>>);
static_assert(is_same_v<sequence_sort<S<>, math::less<index_t>>::type, S<>>);
static_assert(
    is_same_v<tile::sequence_unique_sort<T<3, 1, 3, 1>, tile::less<>, tile::equal<>>::type,
              T<1, 3>>);
static_assert(is_same_v<sequence_map_inverse<const S<2, 0, 1>>::type, S<1, 2, 0>>);
static_assert(is_valid_sequence_map<T<1, 0>>::value && !is_valid_sequence_map<S<1, 1>>::value);
static_assert(reduce_on_sequence(S<2, 3, 4>{}, math::multiplies{}, Number<1>{}) == 24);
static_assert(reduce_on_sequence(T<2, 3>{}, tile::minus<>{}, tile::number<9>{}) == 4);
static_assert(reduce_on_sequence(S<>{}, math::plus<index_t>{}, Number<7>{}) == 7);
static_assert(math::multiplies{}(2, 1.5) == 3.0);
static_assert(inclusive_scan_sequence(S<2, 3, 4>{}, math::plus<index_t>{}, I1) == S<3, 6, 10>{});
static_assert(tile::exclusive_scan_sequence(T<2, 3, 4>{}, tile::plus<>{}, tile::number<0>{}) ==
              T<0, 2, 5>{});
static_assert(reverse_inclusive_scan_sequence(S<2, 3, 4>{}, math::multiplies{}, I1) ==
              S<24, 12, 4>{});
static_assert(reverse_exclusive_scan_sequence(S<2, 3, 4>{}, math::multiplies{}, I1) ==
              S<12, 4, 1>{});
static_assert(transform_sequences(math::maximize<index_t>{}, S<1, 5>{}, S<2, 4>{}) == S<2, 5>{});
static_assert(tile::merge_sequences(T<1>{}, tile::arithmetic_sequence_gen<4, 0, -2>::type{}) ==
              T<1, 4, 2>{});
static_assert(sequence_any_of(S<0, 2>{}, Square{}) && !sequence_all_of(S<0, 2>{}, Square{}));

struct TwoHalves {
  half_t real, imaginary;
};
static_assert(alignof(vector_type<TwoHalves, 2>) == 2 * alignof(vector_type<half_t, 2>));
static_assert(alignof(vector_type<TwoHalves, 64>) == 2 * alignof(vector_type<half_t, 64>));

template <typename Lengths, typename Coefficients, typename = void>
constexpr bool can_embed = false;
template <typename Lengths, typename Coefficients>
constexpr bool can_embed<Lengths, Coefficients,
                         std::void_t<decltype(make_embed_transform(Lengths{}, Coefficients{}))>> =
    true;
static_assert(can_embed<MultiIndex<2>, MultiIndex<2>> && !can_embed<MultiIndex<2>, MultiIndex<1>>);

KERNEL_TEST(lambdas_generate_and_transform_sequences) {
  CHECK(generate_sequence([](auto i) { return i + I1; }, Number<3>{}) == S<1, 2, 3>{});
  CHECK(generate_sequence_v2([](auto i) { return i; }, tile::number<2>{}) == T<0, 1>{});
  CHECK(transform_sequences([](index_t x) { return -x; }, T<1, 2>{}) == T<-1, -2>{});
}

KERNEL_TEST(ordered_loops_pass_indices_in_the_order_of_the_lengths) {
  const index_t expected[] = {0, 100, 10, 110, 20, 120, 1, 101, 11, 111, 21, 121};
  index_t n = 0;
  const auto visit = [&](auto index) {
    CHECK(100 * index[I0] + 10 * index[I1] + index[I2] == expected[n++ % 12]);
  };
  static_ford<S<2, 3, 2>, S<2, 1, 0>>{}(visit);
  ford<S<2, 3, 2>, S<2, 1, 0>>{}(visit);
  index_t digits = 0;
  const auto append = [&](auto index) { digits = 10 * digits + 2 * index[I0] + index[I1]; };
  static_ford<S<2, 2, 1>, S<1, 2, 0>>{}(append);
  ford<S<2, 2, 1>, S<1, 2, 0>>{}(append);
  CHECK(n == 24 && digits == 2130213);
}

KERNEL_TEST(tile_maps_of_groups) {
  const auto desc = make_naive_tensor_descriptor_packed(make_tuple(300, 250));  // 5 x 4 tiles
  using Desc = decltype(desc);
  const BlockToCTileMap_M00_N00_M01_N01<64, 64, Desc, true> checked(desc, 2, 3);
  CHECK(checked.CalculateGridSize(desc) == 36 && checked.CheckValidity(desc));
  index_t block = 0;
  ford<S<3, 2, 2, 3>>{}([&](auto d) {
    const auto found = checked.CalculateBottomIndex(make_multi_index(block++));
    const index_t row = 2 * d[I0] + d[I2], column = 3 * d[I1] + d[Number<3>{}];
    CHECK(equal(found, make_multi_index(row, column)));
    CHECK(checked.ValidCTileIndex(found, make_tuple(5, 4)) == (row < 5 && column < 4));
  });
  const BlockToCTileMap_M00_N0_M01<64, 64, Desc> ragged(desc, 2), whole(desc, 5);
  CHECK(!ragged.CheckValidity(desc) && whole.CheckValidity(desc) &&
        ragged.CalculateGridSize(desc) == 24);
  CHECK(equal(ragged.CalculateBottomIndex(make_multi_index(11)), S<3, 1>{}));
  CHECK(ragged.ValidCTileIndex(make_tuple(9, 9), make_tuple(5, 4)));

  const BlockToCTileMap_KSplit_M00_N0_M01Adapt<64, 64, Desc> split(desc, 4, 3);
  CHECK(split.CalculateGridSize(desc) == 60 && split.CheckValidity(desc));
  CHECK(equal(split.CalculateBottomIndex(make_multi_index(46)), S<2, 2, 1>{}));
  CHECK(equal(split.CalculateBottomIndex(make_multi_index(60 + 38)), S<1, 4, 2>{}));
}

KERNEL_TEST(tuples_bind_tie_and_apply) {
  auto values = tile::make_tuple(2, 1.5, tile::number<4>{});
  auto& [count, share, fixed] = values;
  count += 1;
  static_assert(remove_cvref_t<decltype(fixed)>::value == 4);
  CHECK(tile::apply([](auto a, auto b, auto c) { return a * b * c; }, values) == 18);
  index_t whole = 0;
  double part = 0;
  tile::tie(whole, part) = tile::make_tuple(count, share);
  tile::apply([](auto& a, auto& b) { b += a; }, tile::tie(whole, part));
  CHECK(whole == 3 && part == 4.5 && fixed == 4);
}

KERNEL_TEST(ck_tiles_factories_make_cks_transforms) {
  const auto lower = [](const auto& transform, tile::multi_index<2> upper) {
    tile::multi_index<2> result;
    transform.calculate_lower_index(result, upper);
    return result;
  };
  const auto sides = tile::make_tuple(8, tile::number<4>{});
  CHECK(lower(tile::make_merge_transform(sides), {14, 0}) == tile::multi_index<2>{3, 2});
  CHECK(lower(tile::make_unmerge_transform(T<8, 4>{}), {3, 2})[0] == 14);
  CHECK(lower(tile::make_embed_transform(sides, tile::make_tuple(-1, 10)), {3, 2})[0] == 17);
  CHECK(lower(tile::make_xor_transform(sides), {7, 1}) == tile::multi_index<2>{7, 2});
  CHECK(lower(tile::make_slice_transform(9, 2, 5), {1, 0})[0] == 3);
  const auto pad = tile::make_pad_transform(4, tile::number<1>{}, 2, tile::bool_constant<false>{});
  CHECK(pad.get_upper_lengths().template at<0>() == 7);
  CHECK(!pad.is_valid_upper_index_mapped_to_valid_lower_index(tile::multi_index<1>{5}));
}

// A (2, 3, 4) array as a matrix whose rows merge its outer and inner axes, after a column of
// padding.
__global__ void transformed_view_kernel(const index_t* array) {
  const auto view = tile::transform_tensor_view(
      tile::make_naive_tensor_view_packed(array, tile::make_tuple(2, 3, 4)),
      tile::make_tuple(tile::make_merge_transform(tile::make_tuple(2, 4)),
                       tile::make_left_pad_transform(3, 1)),
      tile::make_tuple(T<0, 2>{}, T<1>{}), tile::make_tuple(T<0>{}, T<1>{}));
  using Columns = tile::tile_distribution_encoding<T<>, tile::tuple<T<6>, T<4>>, tile::tuple<T<2>>,
                                                   tile::tuple<T<0>>, T<1>, T<0>>;
  constexpr auto kDistribution = tile::make_static_tile_distribution(Columns{});
  const auto loaded = tile::load_tile(
      tile::make_tile_window(view, kDistribution.get_lengths(), {1, 0}, kDistribution));
  const index_t column = tile::get_thread_id() - 1;
  for (index_t row = 1; row < 7; ++row) {
    CHECK(loaded.get_thread_buffer()[row - 1] ==
          (column < 0 ? 0 : 100 + row / 4 * 12 + column * 4 + row % 4));
  }
}
TEST(a_tile_loads_through_a_transformed_view) {
  std::vector<index_t> values;
  for (index_t i = 0; i < 24; ++i) values.push_back(100 + i);
  const check::Buffer<index_t> array(values);
  check::launch(transformed_view_kernel, 1, 4, array.data());
}
