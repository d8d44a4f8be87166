// The host side of namespace ck_tile, and its kernels as upstream's examples launch them.
#include "ck_tile/core.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/ops/batched_transpose.hpp"
#include "ck_tile/ops/permute.hpp"
#include "ck_tile/ops/reduce.hpp"
// Last, so that the others must bring in all that they promise.
#include "check.hpp"

using ck_tile::fp8_t;
using ck_tile::HostTensor;
using ck_tile::index_t;
using ck_tile::sequence;

template <typename... Words>
auto parsed(Words... words) {
  ck_tile::ArgParser parser;
  parser.insert("n", "1", "a count").insert("list", "", "numbers").insert("n", "2", "again");
  std::string texts[] = {"program", words...};
  std::vector<char*> argv;
  for (std::string& text : texts) argv.push_back(text.data());
  const bool result = parser.parse(static_cast<int>(argv.size()), argv.data());
  return std::make_tuple(result, parser);
}

TEST(arg_parser) {
  const auto [result, parser] = parsed("-n=5000000000.5", "-list=3,-4,,a=b");
  CHECK(result && parser.get_uint64("n") == 5000000000 && parser.get_double("n") == 5000000000.5);
  CHECK(parser.get_int_vec("list") == std::vector<index_t>{3, -4, 0, 0});
  CHECK(parser.get_string_vec("list", ",,") == std::vector<std::string>{"3,-4", "a=b"});
  CHECK_THROWS(std::out_of_range, parser.get_str("m"));
  CHECK(std::get<1>(parsed()).get_int("n") == 1 &&
        std::get<1>(parsed()).get_int_vec("list").empty());
  for (const char* word : {"-n=t", "-n=true", "-n=-2"})
    CHECK(std::get<1>(parsed(word)).get_bool("n"));
  for (const char* word : {"-n=f", "-n=false", "-n=0"})
    CHECK(!std::get<1>(parsed(word)).get_bool("n"));
  for (const char* word : {"n=1", "-n", "-n=", "-m=1", "-?", "", "--n=1"})
    CHECK(!std::get<0>(parsed(word)));
}

TEST(fills_repeat_from_their_seed) {
  HostTensor<float> x({500}), y({500});
  const int seed = 7;
  ck_tile::FillUniformDistribution<float>{-3, 3, seed}(x);
  std::mt19937 engine(seed);
  CHECK(x(0) == std::uniform_real_distribution<float>(-3, 3)(engine));
  ck_tile::FillUniformDistributionIntegerValue<float>{-3, 3, seed}(y.begin(), y.end());
  y.ForEach(
      [&](auto& self, auto i) { CHECK(self.get_length(0) == 500 && self(i) == std::round(x(i))); });
  ck_tile::FillUniformDistribution<float>{-3, 3, std::nullopt}(y);
  CHECK(x.mData != y.mData);
}

TEST(eight_bit_floats_convert_and_compare) {
  using ck_tile::check_err;
  const auto of = [](float x) { return std::vector{ck_tile::type_convert<fp8_t>(x)}; };
  CHECK(ck_tile::bit_cast<uint8_t>(of(1)[0]) == 0x40 &&
        ck_tile::type_convert<float>(of(-1e9f)[0]) == -240);
  CHECK(ck_tile::type_convert<float>(ck_tile::type_convert<ck_tile::bf8_t>(2.7)) == 2.5);
  auto* const usual = std::cerr.rdbuf(nullptr);
  CHECK(check_err(of(16), of(18)) && !check_err(of(16), of(20)) &&
        check_err(of(16), of(20), "", 2));
  CHECK(check_err(of(0.04f), of(-0.04f)) && !check_err(of(0.04f), of(-0.04f), "", 1, 0.01));
  CHECK(!check_err(of(NAN), of(NAN)));
  const std::vector<ck_tile::fp32_t> infinite{INFINITY};
  CHECK(!check_err(infinite, infinite) && check_err(infinite, infinite, "", 0, 0, true));
  std::cerr.rdbuf(usual);
}

TEST(tensors_of_eight_bit_floats_convert_and_print_by_value) {
  using namespace ck_tile;
  HostTensor<half_t> halves({2});
  halves(1) = 3;
  const HostTensor<fp8_t> narrow(halves);
  std::ostringstream text;
  LogRange(LogRangeAsType<float>(text, narrow, " ") << ';', narrow, " ");
  CHECK(text.str() == "0 3;0 3" && narrow.CopyAsType<int>()(1) == type_convert<int>(halves(1)));
}

TEST(the_references_move_axes_and_refuse_what_does_not_fit) {
  HostTensor<int> x({1, 2, 1, 3}), y({1, 1, 3, 2}), back(x.get_lengths());
  std::iota(x.begin(), x.end(), 0);
  ck_tile::reference_batched_transpose<int>(x, y);
  ck_tile::reference_batched_transpose<int>(y, back, "NHWC", "NCHW");
  CHECK(y.mData == std::vector<int>{0, 3, 1, 4, 2, 5} && back.mData == x.mData);
  CHECK(reference_permute(x, {3, 0, 1, 2}).mData == y.mData);
  CHECK_THROWS(std::invalid_argument, reference_permute(x, {0, 1, 1, 2}));
  CHECK_THROWS(std::invalid_argument, reference_permute(x, y, {0, 1, 2, 3}));
  CHECK_THROWS(std::invalid_argument, ck_tile::reference_batched_transpose(x, y, "NCHW", "NCHW"));
}

template <typename Kernel, typename HostArgs>
void launch(const HostArgs& args) {
  const dim3 grid = Kernel::GridSize(args);
  constexpr dim3 block = Kernel::BlockSize();
  ck_tile::launch_kernel(
      ck_tile::stream_config{},
      ck_tile::make_kernel<block.x, 1>(Kernel{}, grid, block, 0, Kernel::MakeKargs(args)));
}

TEST(generic_permute_of_eight_bit_floats) {
  HostTensor<fp8_t> x(std::vector<index_t>{5, 7, 33, 3}), y(std::vector<index_t>{33, 5, 3, 7});
  ck_tile::FillUniformDistributionIntegerValue<fp8_t>{-15, 15, 1}(x);
  ck_tile::DeviceMem from(x.get_element_space_size_in_bytes()), to(from.GetBufferSize());
  from.ToDevice(x.data());
  launch<ck_tile::GenericPermute<ck_tile::GenericPermuteProblem<fp8_t>>>(
      ck_tile::GenericPermuteHostArgs{
          from.GetDeviceBuffer(), to.GetDeviceBuffer(), 4, {5, 7, 33, 3}, {2, 0, 3, 1}});
  to.FromDevice(y.data());
  CHECK(y.mData == reference_permute(x, {2, 0, 3, 1}).mData);
}

struct TransposeArgs : ck_tile::BatchedTransposeHostArgs {};

template <typename T, typename BlockTile, typename ThreadTile>
void check_nchw_to_nhwc(index_t n, index_t c, index_t h, index_t w) {
  using Problem =
      ck_tile::BatchedTransposeProblem<T, BlockTile, sequence<8, 8>, ThreadTile, true, false>;
  using Pipeline = ck_tile::BatchedTransposePipeline<Problem>;
  static_assert(std::is_same_v<typename Pipeline::Problem, Problem>);
  HostTensor<T> x({n, c, h, w}, {c * h * w, h * w, w, 1}), y({n, h, w, c}), expected(y.mDesc);
  ck_tile::FillUniformDistribution<T>{-99.f, 99.f}(x);
  ck_tile::DeviceMem from(x.get_element_space_size_in_bytes()), to(from.GetBufferSize());
  from.ToDevice(x.data());
  TransposeArgs args{{from.GetDeviceBuffer(), to.GetDeviceBuffer(), n, c, h * w, 0}};
  args.dim_stride = args.height * args.width;
  args.dim_block_h = BlockTile::at(0);
  args.dim_block_w = BlockTile::at(1);
  launch<ck_tile::BatchedTransposeKernel<Pipeline>>(args);
  to.FromDevice(y.data());
  ck_tile::reference_batched_transpose<T>(x, expected);
  CHECK(ck_tile::check_err(y, expected, "transpose", 0, 0));
}

TEST(batched_transpose_in_upstreams_form) {
  check_nchw_to_nhwc<ck_tile::fp32_t, sequence<16, 16>, sequence<1, 1>>(2, 35, 3, 7);
  check_nchw_to_nhwc<ck_tile::fp16_t, sequence<16, 16>, sequence<1, 1>>(1, 32, 4, 8);
  check_nchw_to_nhwc<ck_tile::int8_t, sequence<64, 32>, sequence<8, 4>>(3, 131, 5, 9);
}
