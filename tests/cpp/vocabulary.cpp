// Constants, lists, loops, integer maths and scalars.
#include <type_traits>

#include "ck_support.hpp"

using S = Sequence<4, 7, 9>;

static_assert(is_a<Number<-1>>(I1 - I2) && is_a<Number<1>>(Number<7>{} % Number<3>{}));
static_assert(is_a<LongNumber<6>>(LongNumber<3>{} * I2) && is_a<index_t>(I2 + 1));
static_assert(is_known_at_compile_time<const Tuple<Number<1>, S, Tuple<>>>::value);
static_assert(!is_known_at_compile_time<Tuple<Number<1>, index_t>>::value);
static_assert(int(AddressSpaceEnum::Vgpr) == 4 && int(InMemory::Add) == 3);

static_assert(S::Size() == 3 && is_a<Number<7>>(S{}[I1]) && is_a<index_t>(S{}[1]));
static_assert(S::Front() == 4 && S::Back() == 9 && S::Reverse() == Sequence<9, 7, 4>{});
static_assert(S::PushFront(I1).PushBack(Sequence<2, 3>{}) == Sequence<1, 4, 7, 9, 2, 3>{});
static_assert(S::PopFront().PopBack() == Sequence<7>{} && S::Extract(I2, I0) == Sequence<9, 4>{});
static_assert(S::Modify(I1, I0) == Sequence<4, 0, 9>{});
static_assert(S::ReorderGivenNew2Old(Sequence<1, 2, 0>{}) == Sequence<7, 9, 4>{});
static_assert(S::ReorderGivenOld2New(Sequence<1, 2, 0>{}) == Sequence<9, 4, 7>{});
static_assert((S{} * I2 - S{}) / Sequence<2, 3, 2>{} % Number<3>{} == Sequence<2, 2, 1>{});
static_assert(arithmetic_sequence_gen<1, 8, 3>::type{} == Sequence<1, 4, 7>{});
static_assert(arithmetic_sequence_gen<3, 0, -2>::type{} == Sequence<3, 1>{});
static_assert(arithmetic_sequence_gen<3, 3, 1>::type{} == Sequence<>{});
static_assert(merge_sequences(S{}, Sequence<>{}, uniform_sequence_gen_t<2, 5>{}) ==
              Sequence<4, 7, 9, 5, 5>{});
static_assert(is_a<Tuple<Number<4>, Number<7>, Number<9>>>(sequence_to_tuple_of_number(S{})));

static_assert(is_a<Tuple<int, Number<2>, float>>(concat_tuple(make_tuple(1), make_tuple(I2, 3.f))));
static_assert(is_same_v<tuple_element_t<1, Tuple<int, const float&>>, const float&>);
static_assert(is_same_v<MultiIndex<2>, Tuple<index_t, index_t>>);
static_assert(equal(2 * make_multi_index(1, 2, 3) + S{} - make_tuple(1, I1, 1),
                    Sequence<5, 10, 14>{}));
static_assert(equal(to_multi_index(S{}) * S{} + make_zero_multi_index<3>(),
                    Sequence<16, 49, 81>{}));

static_assert(is_a<Number<3>>(math::integer_divide_ceil(Number<5>{}, I2)));
static_assert(math::integer_divide_ceil(INT32_MAX, 2) == 1 << 30);
static_assert(math::integer_divide_floor(5, 2) == 2 && math::integer_least_multiple(9, 4) == 12);
static_assert(is_a<Number<6>>(math::gcd(Number<12>{}, Number<18>{})) && math::lcm(4, 6, 5) == 60);
static_assert(math::min(3, I2, 5) == 2 && is_a<Number<2>>(math::max(I1, I2)));

static_assert(NumericLimits<int8_t>::Min() == -128 && NumericLimits<uint8_t>::Max() == 255);
static_assert(NumericLimits<int32_t>::Lowest() == INT32_MIN);
static_assert(NumericLimits<float>::Max() == __FLT_MAX__);
static_assert(NumericLimits<double>::Min() == __DBL_MIN__);
static_assert(sizeof(half_t) == 2 && std::is_trivially_copyable_v<half_t>);
static_assert(!is_integral_v<bhalf_t> && !is_same_v<bhalf_t, half_t>);
static_assert(is_same_v<vector_type<float, 1>::type, float> && sizeof(half8_t) == 16);
static_assert(is_same_v<vector_type_maker_t<int8x4_t, 2>, vector_type<int8_t, 8>>);

KERNEL_TEST(tuples_hold_values_and_references) {
  Tuple<int, float, Tuple<int>> zeros;
  CHECK(zeros[I0] == 0 && zeros[I1] == 0 && zeros[I2][I0] == 0);

  int a = 0, b = 0, c = 5, d = 6;
  tie(a, b) = make_tuple(1, I2);
  CHECK(a == 1 && b == 2);
  tie(a, b) = tie(c, d);
  CHECK(a == 5 && b == 6);

  auto squares = generate_tuple([](auto i) { return i * i + 0; }, Number<4>{});
  squares(I0) = 100;
  squares += Sequence<1, 1, 1, 1>{};
  CHECK(unpack([](auto... x) { return (x + ...); }, squares) == 118);
  generate_tie([&](auto i) -> auto& { return squares(i); }, I2) = make_tuple(7, 8);
  CHECK(squares[I0] == 7 && squares[I1] == 8 && squares[I2] == 5);
}

KERNEL_TEST(loops_go_in_order) {
  long digits = 0;
  static_for<7, 1, -2>{}([&](auto i) { digits = digits * 10 + decltype(i)::value; });
  static_for<3, 3, 1>{}([&](auto) { digits = -1; });
  CHECK(digits == 753);

  index_t next = 0;
  static_ford<Sequence<2, 3, 2>>{}([&](auto i) { CHECK(i[I0] * 6 + i[I1] * 2 + i[I2] == next++); });
  CHECK(next == 12);
}

TEST(host_code_can_pass_its_own_lambdas) {
  std::vector<index_t> seen;
  static_for<0, 2, 1>{}([&](auto i) { seen.push_back(i); });
  static_ford<Sequence<1, 2>>{}([&](auto i) { seen.push_back(2 + i[I1]); });
  const auto last_two = generate_tuple([&](auto i) { return seen.at(2 + i); }, I2);
  unpack([&](index_t a, index_t b) { seen.push_back(a + b); }, last_two);
  CHECK(seen == std::vector<index_t>{0, 1, 2, 3, 5});
}

KERNEL_TEST(magic_division_is_division) {
  constexpr auto seven = MagicDivision::CalculateMagicNumbers(Number<7>{});
  static_assert(is_known_at_compile_time<decltype(seven)>::value && seven[I1] == 3);
  CHECK(equal(MagicDivision::CalculateMagicNumbers(0u), Sequence<0, 0>{}));
  CHECK(equal(MagicDivision::CalculateMagicNumbers(1u << 31), Sequence<0, 0>{}));

  uint64_t state = 1;
  auto random = [&] { return uint32_t((state = state * 6364136223846793005u + 1) >> 33); };
  for (uint32_t i = 0; i < 20000; ++i) {
    const uint32_t near_power = (1u << (i / 3 % 30 + 1)) + i % 3 - 1;
    const uint32_t d = i < 90 ? near_power : math::max(1u, random() >> i % 31);
    const auto magic = MagicDivision::CalculateMagicNumbers(d);
    const uint32_t top = INT32_MAX, dividends[] = {0, d - 1, d, random(), top / d * d - 1, top};
    for (uint32_t n : dividends) {
      CHECK(MagicDivision::DoMagicDivision(n, magic[I0], magic[I1]) == n / d);
    }
  }
}

KERNEL_TEST(scalars_convert_as_ck_says) {
  CHECK(type_convert<int32_t>(-2.9f) == -2 && type_convert<int8_t>(half_t(7.75)) == 7);
  CHECK(bit_cast<uint16_t>(type_convert<bhalf_t>(1.99999f)) == 0x3fff);
  CHECK(bit_cast<uint16_t>(bf16_convert_rtn<bhalf_t>(1.99999f)) == 0x4000);
  CHECK(bit_cast<uint16_t>(type_convert<bhalf_t>(3.0)) == 0x4040);
  CHECK(NumericLimits<half_t>::Max() == 65504 && NumericLimits<half_t>::Lowest() == -65504);
  CHECK(bit_cast<uint16_t>(NumericLimits<bhalf_t>::Infinity()) == 0x7f80);
  CHECK(NumericLimits<half_t>::QuietNaN() != NumericLimits<half_t>::QuietNaN());
}

KERNEL_TEST(a_vector_has_one_storage_under_every_view) {
  vector_type<float, 8> vector;
  CHECK(vector.AsType<float>()[Number<7>{}] == 0);
  static_for<0, 8, 1>{}([&](auto i) { vector.AsType<float>()(i) = i; });
  vector.AsType<float2_t>()(I0) = vector.AsType<float2_t>()[Number<3>{}];

  const vector_type<float, 4> low(vector.AsType<float4_t>()[I0]);
  CHECK(equal(low.AsType<float>(), Sequence<6, 7, 2, 3>{}));
}

template <typename Y, typename X, bool Round>
__global__ void convert(const X* x, Y* y, index_t size) {
  for (index_t i = get_thread_local_1d_id(); i < size; i += get_block_size()) {
    if constexpr (Round) {
      y[i] = bf16_convert_rtn<Y>(x[i]);
    } else {
      y[i] = type_convert<Y>(x[i]);
    }
  }
}

template <typename Y, typename X, bool Round = false>
void reply_with_conversion() {
  const check::Buffer x(check::receive<X>());
  const check::Buffer<Y> y(x.size(), Y{});
  check::launch(convert<Y, X, Round>, 1, 256, x.data(), y.data(), x.size());
  check::send(y.Fetch());
}

SERVICE(conversions) {
  reply_with_conversion<float, half_t>();
  reply_with_conversion<float, bhalf_t>();
  reply_with_conversion<half_t, float>();
  reply_with_conversion<half_t, double>();
  reply_with_conversion<bhalf_t, float, true>();
}
