// ck_tile's vocabulary, windows and transposing load, with the places where it departs from
// upstream.
#include <type_traits>

#include "check.hpp"
#include "ck_tile/core.hpp"

using namespace ck_tile;

template <typename X, typename Y>
constexpr bool same = std::is_same_v<remove_cvref_t<X>, Y>;

static_assert(sizeof(half_t) == 2 && sizeof(bf16_t) == 2 && sizeof(fp8_t) == 1 &&
              sizeof(bf8_t) == 1);
static_assert(same<decltype(number<7>{} * number<2>{} - number<4>{}), number<10>>);
static_assert(same<bool_constant<true>, constant<true>> && number<3>{} + 1 == 4);
static_assert(same<decltype(integer_divide_ceil(number<7>{}, number<2>{})), number<4>>);
static_assert(integer_divide_ceil(INT32_MAX, 256) == 1 << 23);
static_assert(dim3(5).x == 5 && dim3(5).y == 1 && dim3().z == 1);

using List = sequence<4, 5, 6>;
static_assert(List::size() == 3 && List::at(1) == 5 && List{}[2] == 6);
static_assert(same<decltype(List{}[number<1>{}]), number<5>>);
static_assert(List::front() == 4 && List::back() == 6 && List::reverse() == sequence<6, 5, 4>{});
static_assert(List::pop_front() == sequence<5, 6>{} && List::pop_back() == sequence<4, 5>{});
static_assert(List::push_front(number<1>{}) == sequence<1>::push_back(List{}));
static_assert(List::push_back(number<1>{}) == sequence<1>::push_front(List{}));
static_assert(List::extract(sequence<2, 0>{}) == sequence<6, 4>{} && List{} != sequence<4, 5>{});

static_assert(array<index_t, 4>{3, 2} == multi_index<4>{3, 2, 2, 2});
static_assert(array<index_t, 2>{}[1] == 0 && thread_buffer<float, 3>{}(number<2>{}) == 0);

// As a host function, a kernel, and the constant evaluator each see it.
CK_TILE_HOST_DEVICE constexpr index_t use_containers() {
  auto mixed = make_tuple(1, number<2>{}, 3.5);
  mixed.at<0>() += mixed[number<1>{}];
  const auto squares = generate_tuple([](auto i) { return i * i; }, number<4>{});
  static_assert(same<decltype(squares.get<3>()), number<9>> && decltype(mixed)::size() == 3);
  index_t digits = mixed.get<0>() + squares.get<0>();
  static_for<1, 7, 2>{}([&](auto i) { digits = 10 * digits + i; });
  return digits;
}
static_assert(use_containers() == 3135);
KERNEL_TEST(containers_work_in_a_kernel) { CHECK(use_containers() == 3135); }

TEST(make_tuple_is_not_ambiguous_for_types_shared_with_ck_or_std) {
  const auto values = make_tuple(half_t(1.5f), std::true_type{});
  CHECK(values.get<0>() == 1.5f && values.get<1>());
}

__global__ void numbers_kernel(index_t* out) {
  CHECK(get_block_size() == 192 && get_grid_size() == 2 && get_warp_size() == 64);
  out[get_block_id() * 192 + get_thread_id()] = 100 * get_warp_id() + get_lane_id();
}
TEST(a_wave_is_64_threads) {
  const check::Buffer<index_t> out(384, -1);
  check::launch(numbers_kernel, 2, 192, out.data());
  const auto numbers = out.Fetch();
  for (index_t i = 0; i < 384; ++i) CHECK(numbers[i] == i % 192 / 64 * 100 + i % 64);
}

template <typename Hs, typename PMajor, typename PMinor, typename YMajor, typename YMinor>
using Encoding = tile_distribution_encoding<sequence<>, Hs, PMajor, PMinor, YMajor, YMinor>;

using Halves = DefaultTranspose<half_t>;
using Quad = Halves::QuadInputEncoding<16>;

static_assert(Halves::transpose_dims == sequence<1, 0>{} && Halves::group_func(7) == 7);
static_assert(DS_READ_TR_SIZE() == 8 && LaneGroupTransposeTraits<fp8_t, 32>::kleadDimT == 8);
static_assert(Quad::NDimX == 2 && Quad::NDimP == 1 && Quad::NDimY == 1 && Quad::NDimR == 0);
static_assert(Quad::hs_lengthss_[number<1>{}] == sequence<1, 4, 4>{} &&
              Quad::ys_to_rhs_minor_[0] == 2);

// Validation answers false where upstream fails to compile.
static_assert(!Halves::ValidationTraits<Halves::QuadOutputEncoding<16>>::value);
static_assert(Halves::ValidationTraits<
                  Encoding<tuple<>, tuple<>, tuple<>, sequence<>, sequence<>>>::LaneGroupSize == 0);

// Any size but 2 bytes validates as 1 byte does.
static_assert(
    same<DefaultTranspose<float>::QuadInputEncoding<32>, Halves::Quad8<32>::InputEncoding>);

// Validation does not ask that an encoding be well formed: here nothing owns the 3.
static_assert(Halves::ValidationTraits<
              Encoding<tuple<sequence<3, 4>, sequence<1, 4, 4>>, tuple<sequence<2, 1, 2>>,
                       tuple<sequence<0, 1, 1>>, sequence<2>, sequence<2>>>::value);

// A factor of 1 needs no owner.
using Unowned = Encoding<tuple<sequence<1, 4, 1>>, tuple<sequence<1>>, tuple<sequence<1>>,
                         sequence<>, sequence<>>;
static_assert(make_static_tile_distribution(Unowned{}).calculate_index({3})[0] == 3);

using Copied = tile_distribution<tile_distribution_encoding<
    sequence<1, 1, 1, 2>, tuple<sequence<2, 2, 2, 2>>, tuple<sequence<0>, sequence<1>>,
    tuple<sequence<3>, sequence<0>>, sequence<1, 1, 1>, sequence<1, 2, 3>>>;
static_assert(Copied::get_num_of_dimension_x() == 1 && Copied::get_num_of_dimension_p() == 2 &&
              Copied::get_num_of_dimension_y() == 3 && Copied::get_num_of_dimension_r() == 4);
static_assert(make_naive_tensor_view_packed(static_cast<float*>(nullptr), make_tuple(2, 3))
                  .get_tensor_descriptor()
                  .calculate_offset({1, 1}) == 4);

// No limit of 10: one P reads 18 bits in reverse, and there are 11 Y's.
template <index_t... Bits, index_t... Ys>
constexpr auto bit_reversal(ck::Sequence<Bits...>, ck::Sequence<Ys...>) {
  return Encoding<tuple<sequence<(0 * Bits + 2)...>, sequence<(0 * Ys + 1)...>>,
                  tuple<sequence<(0 * Bits + 1)...>>, tuple<sequence<(17 - Bits)...>>,
                  sequence<(0 * Ys + 2)...>, sequence<Ys...>>{};
}
using Long = decltype(bit_reversal(ck::detail::iota_t<18>{}, ck::detail::iota_t<11>{}));
static_assert(make_static_tile_distribution(Long{}).calculate_index({3})[0] == 3 << 16);

template <typename T, typename E>
using WindowOf = decltype(make_tile_window(
    make_naive_tensor_view_packed(static_cast<T*>(nullptr), make_tuple(1, 1)),
    tile_distribution<E>::get_lengths(), {0, 0}, tile_distribution<E>{}));

template <typename Window, typename = void>
constexpr bool can_transpose = false;
template <typename Window>
constexpr bool can_transpose<Window, std::void_t<decltype(load_tile_transpose(Window{}))>> = true;

static_assert(can_transpose<WindowOf<half_t, Quad>> && can_transpose<WindowOf<uint16_t, Quad>>);
static_assert(!can_transpose<WindowOf<fp8_t, Quad>>);
static_assert(!can_transpose<WindowOf<half_t, Halves::QuadOutputEncoding<16>>>);

std::vector<uint16_t> numbered(index_t count) {
  std::vector<uint16_t> values;
  for (index_t i = 1; i <= count; ++i) values.push_back(static_cast<uint16_t>(i));
  return values;
}

// A 7 x 21 matrix in global memory, column-major, padded, with no promise of vectors. One quad on
// 64 threads: each group of 16 holds a copy.
__global__ void odd_view_kernel(const uint16_t* matrix) {
  constexpr auto lengths = make_tuple(number<4>{}, number<16>{});
  const auto view = make_naive_tensor_view<address_space_enum::global>(matrix, make_tuple(7, 21),
                                                                       make_tuple(1, 7));
  const auto tile =
      load_tile_transpose(make_tile_window(pad_tensor_view(view, lengths, sequence<1, 1>{}),
                                           lengths, {4, 16}, tile_distribution<Quad>{}));
  for (index_t r = 0; r < 4; ++r) {
    const index_t row = 4 + r, column = 16 + get_thread_id() % 16;
    CHECK(tile.get_thread_buffer()[r] == (row < 7 && column < 21 ? 1 + row + 7 * column : 0));
  }
}
TEST(the_transposing_load_takes_any_view_and_reads_padding_as_zero) {
  const check::Buffer<uint16_t> matrix(numbered(7 * 21));
  check::launch(odd_view_kernel, 1, 64, matrix.data());
}

// Two-byte elements in the quads of one-byte ones. The default policy would refuse them.
__global__ void policy_kernel(const uint16_t* matrix) {
  using Policy = DefaultTranspose<fp8_t>;
  using D = tile_distribution<Policy::QuadInputEncoding<16>>;
  const auto view = make_naive_tensor_view_packed(matrix, D::get_lengths());
  const auto tile =
      load_tile_transpose<remove_cvref_t<decltype(view)>, decltype(D::get_lengths()), D, 1, Policy>(
          make_tile_window(view, D::get_lengths(), {0, 0}, D{}));
  static_assert(
      same<decltype(tile.get_tile_distribution())::DstrEncode, Policy::QuadOutputEncoding<16>>);
  for (index_t r = 0; r < 8; ++r)
    CHECK(tile.get_thread_buffer()[r] == 1 + 16 * r + get_thread_id());
}
TEST(a_policy_decides_both_the_check_and_the_result) {
  const check::Buffer<uint16_t> matrix(numbered(8 * 16));
  check::launch(policy_kernel, 1, 16, matrix.data());
}

// 4 x 32, as 2 waves of 4 lanes with 2 runs of 8 each.
using Rows = Encoding<tuple<sequence<2, 2>, sequence<4, 8>>, tuple<sequence<1>, sequence<2>>,
                      tuple<sequence<1>, sequence<0>>, sequence<1, 2>, sequence<0, 1>>;

template <address_space_enum Space>
__global__ void copy_kernel(const uint16_t* src, uint16_t* dst, index_t columns, long_index_t pitch,
                            index_t first) {
  constexpr auto d = make_static_tile_distribution(Rows{});
  auto window_on = [&](auto* data) {
    const auto view = make_tensor_view<Space>(
        data, make_naive_tensor_descriptor(make_tuple(7, columns), make_tuple(pitch, 1),
                                           number<8>{}, number<1>{}));
    return make_tile_window(pad_tensor_view(view, make_tuple(4, 64), sequence<1, 1>{}),
                            d.get_lengths(), {9, 9});
  };
  auto from = make_tile_window(window_on(src), {0, first}, d);
  auto to = make_tile_window(window_on(dst), d);
  to.set_window_origin(from.get_window_origin());
  for (index_t step = 0; step < 2; ++step) {
    store_tile(to, load_tile(from));
    move_tile_window(from, {4, 0});
    move_tile_window(to, {4, 0});
  }
}

TEST(a_promise_of_vectors_never_changes_values) {
  for (auto kernel :
       {copy_kernel<address_space_enum::global>, copy_kernel<address_space_enum::generic>}) {
    for (index_t skip : {0, 1}) {
      for (index_t pitch : {48, 43}) {
        for (index_t columns : {40, 29, 24}) {
          for (index_t first : {0, 3, 8}) {
            const auto values = numbered(skip + 7 * pitch);
            const check::Buffer<uint16_t> src(values), dst(values.size(), 0);
            check::launch(kernel, 1, 8, src.data() + skip, dst.data() + skip, columns, pitch,
                          first);
            auto expected = values;
            for (index_t i = 0; i < src.size(); ++i) {
              const index_t column = (i - skip) % pitch;
              if (column < first || column >= first + 32 || column >= columns) expected[i] = 0;
            }
            CHECK(dst.Fetch() == expected);
          }
        }
      }
    }
  }
}

TEST(a_64_bit_stride_gives_64_bit_offsets) {
  const auto wide =
      make_naive_tensor_descriptor(make_tuple(9, 2), make_tuple(long_index_t{1} << 30, 1));
  CHECK(wide.calculate_offset({8, 1}) == (long_index_t{1} << 33) + 1);
}

TEST(a_distributed_tensor_starts_as_zeros_on_the_host) {
  auto tile = make_static_distributed_tensor<float>(make_static_tile_distribution(Rows{}));
  tile.get_thread_buffer()(number<3>{}) = 2;
  float sum = 0;
  static_for<0, 16, 1>{}([&](auto r) { sum += tile.get_thread_buffer()[r]; });
  CHECK(generate_tuple([&](auto r) { return tile.get_thread_buffer()[r]; }, number<4>{}).get<3>() ==
        2);
  CHECK(sum == 2 && tile.get_thread_buffer().size() == 16);
}
