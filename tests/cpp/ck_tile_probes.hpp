// Kernels that report what ck_tile computes, for test_ck_tile_vectors.py to compare.
#pragma once

#include <type_traits>

#include "check.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/ops/permute.hpp"

using namespace ck_tile;

/// For each row of `ps_ys`, writes X, X at y = 0, R and the register.
template <typename Encoding>
__global__ void map_kernel(const index_t* ps_ys, index_t rows, index_t* out) {
  constexpr auto d = make_static_tile_distribution(Encoding{});
  using D = decltype(d);
  auto write = [&](const auto& values) {
    for (index_t i = 0; i != values.size(); ++i) *out++ = values[i];
  };
  for (index_t row = 0; row < rows; ++row) {
    array<index_t, D::NDimP + D::NDimY> both;
    array<index_t, D::NDimP> ps;
    array<index_t, D::NDimY> ys;
    for (index_t k = 0; k != D::NDimP; ++k) both[k] = ps[k] = *ps_ys++;
    for (index_t k = 0; k != D::NDimY; ++k) both[D::NDimP + k] = ys[k] = *ps_ys++;
    write(make_tensor_adaptor_coordinate(d.get_ps_ys_to_xs_adaptor(), both).get_bottom_index());
    write(d.calculate_index(ps));
    write(d.calculate_rs_index_from_ps_index(ps));
    *out++ = d.get_ys_to_d_descriptor().calculate_offset(ys);
  }
}

template <typename E>
void probe_map() {
  const check::Buffer<index_t> ps_ys(check::receive<index_t>());
  const index_t rows = ps_ys.size() / (E::NDimP + E::NDimY);
  const check::Buffer<index_t> out(rows * (2 * E::NDimX + E::NDimR + 1), -1);
  check::launch(map_kernel<E>, 1, 1, ps_ys.data(), rows, out.data());
  check::send(out.Fetch());
}

template <typename Tile>
__device__ void write_registers(const Tile& tile, typename Tile::DataType* registers) {
  constexpr index_t kSize = Tile::get_thread_buffer_size();
  for (index_t r = 0; r < kSize; ++r) {
    registers[get_thread_id() * kSize + r] = tile.get_thread_buffer()[r];
  }
}

struct Placement {
  index_t lengths[2], strides[2], origin[2], threads;
};

template <typename Encoding, typename Pads, index_t Promise>
__global__ void window_kernel(Placement at, const float* src, float* dst, float* registers) {
  constexpr auto d = make_static_tile_distribution(Encoding{});
  auto window_on = [&](auto* data) {
    const auto view = make_naive_tensor_view<address_space_enum::global>(
        data, make_tuple(at.lengths[0], at.lengths[1]), make_tuple(at.strides[0], at.strides[1]),
        number<Promise>{}, number<1>{});
    return make_tile_window(pad_tensor_view(view, d.get_lengths(), Pads{}), d.get_lengths(),
                            {at.origin[0], at.origin[1]}, d);
  };
  const auto tile = load_tile(window_on(src));
  write_registers(tile, registers);
  store_tile(window_on(dst), tile);
}

/// Loads a window, and stores it through the same window on a buffer of -1. Sends both results.
template <typename Encoding, typename Pads, index_t Promise>
void probe_window() {
  using Tile = static_distributed_tensor<float, tile_distribution<Encoding>>;
  const Placement at = check::receive<Placement>()[0];
  const check::Buffer<float> src(check::receive<float>()), dst(src.size(), -1);
  const check::Buffer<float> registers(at.threads * Tile::get_thread_buffer_size(), -1);
  check::launch(window_kernel<Encoding, Pads, Promise>, 1, at.threads, at, src.data(), dst.data(),
                registers.data());
  check::send(registers.Fetch());
  check::send(dst.Fetch());
}

template <typename T, typename Encoding, index_t Threads>
__global__ void __launch_bounds__(Threads) transpose_kernel(const T* src, T* dst, T* registers) {
  constexpr auto d = make_static_tile_distribution(Encoding{});
  constexpr auto lengths = d.get_lengths();
  constexpr auto m = lengths[number<0>{}];
  constexpr auto n = lengths[number<1>{}];
  T* lds = reinterpret_cast<T*>(ck::platform::dynamic_shared_memory());
  for (index_t i = get_thread_id(); i < m * n; i += get_block_size()) lds[i] = src[i];
  block_sync_lds();

  const auto view = make_naive_tensor_view_packed<address_space_enum::lds>(
      lds, lengths, number<DS_READ_TR_SIZE() / index_t{sizeof(T)}>{});
  const auto tile = load_tile_transpose(make_tile_window(view, lengths, {0, 0}, d));
  write_registers(tile, registers);
  const auto out = make_naive_tensor_view_packed(dst, make_tuple(n, m));
  store_tile(make_tile_window(out, make_tuple(n, m), {0, 0}), tile);
}

/// Transposes one tile through shared memory. Sends each thread's registers, and the stored tile.
template <typename T, typename Encoding, index_t Threads>
void probe_transpose() {
  using Tile = static_distributed_tensor<T, tile_distribution<Encoding>>;
  const check::Buffer<T> src(check::receive<T>()), dst(src.size(), T{});
  const check::Buffer<T> registers(Threads * Tile::get_thread_buffer_size(), T{});
  ck::platform::launch(transpose_kernel<T, Encoding, Threads>, {1, Threads, src.size() * sizeof(T)},
                       nullptr, src.data(), dst.data(), registers.data());
  check::send(registers.Fetch());
  check::send(dst.Fetch());
}

/// Sends the launch's numbers, and the permuted input, which may be empty.
template <typename T, index_t BlockSize, index_t MaxRanks>
void probe_permute() {
  using Kernel = GenericPermute<GenericPermuteProblem<T, BlockSize, MaxRanks>>;
  const auto shape = check::receive<index_t>(), perm = check::receive<index_t>();
  const check::Buffer<T> src(check::receive<T>()), dst(src.size(), T{});
  GenericPermuteHostArgs h{src.data(), dst.data(), static_cast<index_t>(shape.size()), {}, {}};
  for (index_t i = 0; i < h.kMaxRanks; ++i) {
    h.shape[i] = i < h.rank ? shape[i] : -7;
    h.perm[i] = i < h.rank ? perm[i] : -7;
  }

  const typename Kernel::Kargs kargs = Kernel::MakeKargs(h);
  CHECK(kargs.p_src == src.data() && kargs.p_dst == dst.data());
  const dim3 grid = Kernel::GridSize(h);
  std::vector<int64_t> numbers{
      Kernel::TotalElements(h), grid.x, grid.y, grid.z, Kernel::BlockSize(), kargs.num_elements};
  for (index_t length : kargs.perm_length) numbers.push_back(length);
  for (index_t stride : kargs.perm_stride) numbers.push_back(stride);
  check::send(numbers);

  if (src.size() == kargs.num_elements) {
    launch_kernel({}, make_kernel(Kernel{}, grid, Kernel::BlockSize(), 0, kargs));
  }
  check::send(dst.Fetch());
}
