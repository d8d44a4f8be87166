// What the programs generated from upstream's transform, descriptor and curve vectors call.
#pragma once

#include "ck/tensor_description/cluster_descriptor.hpp"
#include "ck/tensor_description/tensor_space_filling_curve.hpp"
#include "ck/tensor_operation/gpu/grid/block_to_ctile_map.hpp"
#include "ck_support.hpp"

/// A case's numbers, which its checks take in turn.
class Numbers {
 public:
  __host__ __device__ explicit Numbers(const long_index_t* first) : next_(first) {}

  __host__ __device__ long_index_t Take() { return *next_++; }
  __host__ __device__ bool Are(long_index_t value) { return Take() == value; }

  template <typename List, index_t N = List::Size()>
  __host__ __device__ bool Are(const List& list) {
    return equal(list, TakeIndex<N>());
  }

  template <index_t N>
  __host__ __device__ MultiIndex<N> TakeIndex() {
    MultiIndex<N> index;
    static_for<0, N, 1>{}([&](auto k) { index(k) = static_cast<index_t>(Take()); });
    return index;
  }

 private:
  const long_index_t* next_;
};

template <typename Transform>
__host__ __device__ void check_transform(const Transform& transform, Numbers& numbers) {
  constexpr index_t kUpper = Transform::GetNumOfUpperDimension();
  MultiIndex<Transform::GetNumOfLowerDimension()> lower, difference;
  CHECK(numbers.Are(lower.Size()) && numbers.Are(transform.GetUpperLengths()));
  CHECK(numbers.Are(Transform::IsLinearTransform()));
  CHECK(numbers.Are(Transform::IsValidUpperIndexAlwaysMappedToValidLowerIndex()));
  for (auto points = numbers.Take(); points > 0; --points) {
    const auto upper = numbers.TakeIndex<kUpper>();
    transform.CalculateLowerIndex(lower, upper);
    CHECK(numbers.Are(lower));
    CHECK(numbers.Are(transform.IsValidUpperIndexMappedToValidLowerIndex(upper)));
  }
  for (auto updates = numbers.Take(); updates > 0; --updates) {
    const auto from = numbers.TakeIndex<kUpper>(), step = numbers.TakeIndex<kUpper>();
    transform.CalculateLowerIndex(lower, from);
    transform.UpdateLowerIndex(difference, step, lower, from + step, I0);
    CHECK(numbers.Are(difference) && numbers.Are(lower));
  }
}

__host__ __device__ inline void check_magic_division(uint32_t divisor, Numbers& numbers) {
  const auto magic = MagicDivision::CalculateMagicNumbers(divisor);
  CHECK(numbers.Are(magic[I0]) && numbers.Are(magic[I1]));
  for (auto dividends = numbers.Take(); dividends > 0; --dividends) {
    const auto dividend = static_cast<int32_t>(numbers.Take());
    CHECK(numbers.Are(MagicDivision::DoMagicDivision(dividend, magic[I0], magic[I1])));
  }
}

template <typename Desc>
__host__ __device__ void check_descriptor(const Desc& desc, Numbers& numbers) {
  constexpr index_t kRank = Desc::GetNumOfDimension();
  CHECK(numbers.Are(desc.GetLengths()) && numbers.Are(desc.GetElementSize()));
  CHECK(numbers.Are(desc.GetElementSpaceSize()) && numbers.Are(Desc::GetNumOfTransform()));
  CHECK(numbers.Are(Desc::GetNumOfHiddenDimension()) && numbers.Are(Desc::IsKnownAtCompileTime()));

  const bool invalid_offsets_bind = numbers.Take();
  auto check_position = [&](const auto& coord) {
    const bool is_valid = coordinate_has_valid_offset(desc, coord);
    CHECK(numbers.Are(is_valid));
    CHECK(numbers.Are(coord.GetOffset()) || !(is_valid || invalid_offsets_bind));
  };
  for (index_t n = 0; n < desc.GetElementSize(); ++n) {
    const auto coord = make_tensor_coordinate(desc, nth_index(desc.GetLengths(), n));
    CHECK(desc.CalculateOffset(coord.GetIndex()) == coord.GetOffset());
    check_position(coord);
  }
  for (auto walks = numbers.Take(); walks > 0; --walks) {
    auto coord = make_tensor_coordinate(desc, numbers.TakeIndex<kRank>());
    for (auto steps = numbers.Take(); steps > 0; --steps) {
      const auto step = make_tensor_coordinate_step(desc, numbers.TakeIndex<kRank>());
      move_tensor_coordinate(desc, coord, step);
      check_position(coord);
      CHECK(numbers.Are(coordinate_has_valid_offset_assuming_visible_index_is_valid(desc, coord)));
    }
    CHECK(numbers.Are(coord.GetIndex()));
  }
}

template <typename Adaptor>
__host__ __device__ void check_adaptor(const Adaptor& adaptor, Numbers& numbers) {
  const auto lengths = numbers.TakeIndex<Adaptor::GetNumOfTopDimension()>();
  CHECK(numbers.Are(adaptor.GetElementSize()));
  for (index_t n = 0; n < adaptor.GetElementSize(); ++n) {
    CHECK(numbers.Are(adaptor.CalculateBottomIndex(nth_index(lengths, n))));
  }
}

template <index_t MPerBlock, index_t NPerBlock>
__host__ __device__ void check_tile_map(index_t m, index_t n, index_t band, Numbers& numbers) {
  const BlockToCTileMap_M00_N0_M01Adapt<MPerBlock, NPerBlock> map(m, n, band);
  CHECK(numbers.Are(map.CalculateGridSize(m, n)));
  for (index_t block = 0, blocks = numbers.Take(); block < blocks; ++block) {
    CHECK(numbers.Are(map.CalculateBottomIndex(make_multi_index(block))));
  }
}

template <typename Curve>
__host__ __device__ void check_curve(Curve, Numbers& numbers) {
  constexpr index_t kCount = Curve::GetNumOfAccess();
  CHECK(numbers.Are(kCount) && numbers.Are(Curve::ScalarPerVector));
  static_for<0, kCount, 1>{}([&](auto n) { CHECK(numbers.Are(Curve::GetIndex(n))); });
  static_for<1, kCount, 1>{}([&](auto n) {
    CHECK(numbers.Are(Curve::GetForwardStep(n - I1)) && numbers.Are(Curve::GetBackwardStep(n)));
  });
  CHECK(numbers.Are(Curve::GetStepBetween(Number<kCount - 1>{}, I0)));
}
