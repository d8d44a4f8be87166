// Which tile of a matrix each block takes.
#pragma once

#include "ck/tensor_description/tensor_adaptor.hpp"

namespace ck {

/// Walks bands of M01 tile rows, column by column; the last band may be lower. Block numbers wrap
/// at the grid size.
template <index_t MPerBlock, index_t NPerBlock, typename CGridDesc_M_N = void>
struct BlockToCTileMap_M00_N0_M01Adapt {
  constexpr BlockToCTileMap_M00_N0_M01Adapt() = default;

  CK_HOST_DEVICE constexpr BlockToCTileMap_M00_N0_M01Adapt(index_t M, index_t N, index_t M01 = 8)
      : BlockToCTileMap_M00_N0_M01Adapt(Tiles{math::integer_divide_ceil(M, MPerBlock),
                                              math::integer_divide_ceil(N, NPerBlock), M01}) {}

  template <typename Desc, index_t = Desc::GetNumOfDimension()>
  CK_HOST_DEVICE constexpr BlockToCTileMap_M00_N0_M01Adapt(const Desc& desc, index_t M01 = 8)
      : BlockToCTileMap_M00_N0_M01Adapt(desc.GetLength(Number<0>{}), desc.GetLength(Number<1>{}),
                                        M01) {}

  CK_HOST_DEVICE static constexpr index_t CalculateGridSize(index_t M, index_t N) {
    return math::integer_divide_ceil(M, MPerBlock) * math::integer_divide_ceil(N, NPerBlock);
  }

  template <typename Desc>
  CK_HOST_DEVICE static constexpr index_t CalculateGridSize(const Desc& desc) {
    return CalculateGridSize(desc.GetLength(Number<0>{}), desc.GetLength(Number<1>{}));
  }

  template <typename Desc>
  CK_HOST_DEVICE constexpr bool CheckValidity(const Desc&) const {
    return true;
  }

  template <typename CTileIdx, typename CTileDim>
  CK_HOST_DEVICE constexpr bool ValidCTileIndex(const CTileIdx&, const CTileDim&) const {
    return true;
  }

  template <typename TopIdx>
  CK_HOST_DEVICE constexpr auto CalculateBottomIndex(const TopIdx& idx_top) const {
    index_t block = idx_top[Number<0>{}];
    block -= grid_size_.Divide(block) * grid_size_.value;
    const index_t band = band_size_.Divide(block);
    const index_t in_band = block - band * band_size_.value;
    const auto height = band < whole_bands_ ? band_height_ : last_band_height_;
    const index_t column = height.Divide(in_band);
    return make_multi_index(band * band_height_.value + in_band - column * height.value, column);
  }

 private:
  struct Tiles {
    index_t rows, columns, band_height;
  };

  CK_HOST_DEVICE constexpr explicit BlockToCTileMap_M00_N0_M01Adapt(const Tiles& tiles)
      : grid_size_(tiles.rows * tiles.columns),
        band_height_(math::max(1, math::min(tiles.band_height, tiles.rows))),
        last_band_height_(tiles.rows % band_height_.value),
        band_size_(band_height_.value * tiles.columns),
        whole_bands_(tiles.rows / band_height_.value) {}

  Divisor<index_t> grid_size_, band_height_, last_band_height_, band_size_;
  index_t whole_bands_ = 0;
};

}  // namespace ck
