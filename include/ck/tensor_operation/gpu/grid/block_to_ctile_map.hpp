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

/// The same tiles `KSplit` times over. An index is (split, tile row, tile column).
template <index_t MPerBlock, index_t NPerBlock, typename CGridDesc_M_N>
struct BlockToCTileMap_KSplit_M00_N0_M01Adapt {
  constexpr BlockToCTileMap_KSplit_M00_N0_M01Adapt() = default;

  CK_HOST_DEVICE constexpr BlockToCTileMap_KSplit_M00_N0_M01Adapt(const CGridDesc_M_N& desc,
                                                                  index_t M01 = 8,
                                                                  index_t KSplit = 1)
      : tiles_(desc, M01), tile_count_(Tiles::CalculateGridSize(desc)), splits_(KSplit) {}

  CK_HOST_DEVICE constexpr index_t CalculateGridSize(const CGridDesc_M_N& desc) const {
    return Tiles::CalculateGridSize(desc) * splits_;
  }

  CK_HOST_DEVICE constexpr bool CheckValidity(const CGridDesc_M_N&) const { return true; }

  template <typename CTileIdx, typename CTileDim>
  CK_HOST_DEVICE constexpr bool ValidCTileIndex(const CTileIdx&, const CTileDim&) const {
    return true;
  }

  template <typename TopIdx>
  CK_HOST_DEVICE constexpr auto CalculateBottomIndex(const TopIdx& idx_top) const {
    const auto tile = tiles_.CalculateBottomIndex(idx_top);
    return make_multi_index(tile_count_.Divide(index_t{idx_top[Number<0>{}]}) % splits_,
                            tile[Number<0>{}], tile[Number<1>{}]);
  }

 private:
  using Tiles = BlockToCTileMap_M00_N0_M01Adapt<MPerBlock, NPerBlock>;

  Tiles tiles_;
  Divisor<index_t> tile_count_;
  index_t splits_ = 1;
};

/// Walks groups of M01 x N01 tiles, row-major both among the groups and within each. The grid is
/// rounded up to whole groups, and block numbers wrap at its size. With DeviceCTileIndexCheck a
/// kernel must test each tile with ValidCTileIndex; without it the groups must divide the tiles.
template <index_t MPerBlock, index_t NPerBlock, typename CGridDesc_M_N,
          bool DeviceCTileIndexCheck = false>
struct BlockToCTileMap_M00_N00_M01_N01 {
  constexpr BlockToCTileMap_M00_N00_M01_N01() = default;

  CK_HOST_DEVICE constexpr BlockToCTileMap_M00_N00_M01_N01(const CGridDesc_M_N& desc,
                                                           index_t M01 = 1, index_t N01 = 1)
      : group_height_(M01),
        group_width_(N01),
        digits_(make_tuple(1, math::integer_divide_ceil(RowsOf(desc), M01),
                           math::integer_divide_ceil(ColumnsOf(desc), N01), M01, N01)) {}

  CK_HOST_DEVICE constexpr index_t CalculateGridSize(const CGridDesc_M_N& desc) const {
    return math::integer_least_multiple(RowsOf(desc), group_height_) *
           math::integer_least_multiple(ColumnsOf(desc), group_width_);
  }

  CK_HOST_DEVICE constexpr bool CheckValidity(const CGridDesc_M_N& desc) const {
    return DeviceCTileIndexCheck ||
           (RowsOf(desc) % group_height_ == 0 && ColumnsOf(desc) % group_width_ == 0);
  }

  template <typename CTileIdx, typename CTileDim>
  CK_HOST_DEVICE constexpr bool ValidCTileIndex(const CTileIdx& tile,
                                                const CTileDim& tile_counts) const {
    return !DeviceCTileIndexCheck ||
           (math::is_within(tile[Number<0>{}], tile_counts[Number<0>{}]) &&
            math::is_within(tile[Number<1>{}], tile_counts[Number<1>{}]));
  }

  template <typename TopIdx>
  CK_HOST_DEVICE constexpr auto CalculateBottomIndex(const TopIdx& idx_top) const {
    MultiIndex<5> digit;  // The first counts whole grids.
    digits_.CalculateLowerIndex(digit, idx_top);
    return make_multi_index(digit[Number<1>{}] * group_height_ + digit[Number<3>{}],
                            digit[Number<2>{}] * group_width_ + digit[Number<4>{}]);
  }

 private:
  CK_HOST_DEVICE static constexpr index_t RowsOf(const CGridDesc_M_N& desc) {
    return math::integer_divide_ceil(desc.GetLength(Number<0>{}), MPerBlock);
  }
  CK_HOST_DEVICE static constexpr index_t ColumnsOf(const CGridDesc_M_N& desc) {
    return math::integer_divide_ceil(desc.GetLength(Number<1>{}), NPerBlock);
  }

  index_t group_height_ = 1, group_width_ = 1;
  Merge_v2_magic_division<MultiIndex<5>> digits_;
};

/// The same, with groups that are one tile wide.
template <index_t MPerBlock, index_t NPerBlock, typename CGridDesc_M_N,
          bool DeviceCTileIndexCheck = false>
struct BlockToCTileMap_M00_N0_M01
    : BlockToCTileMap_M00_N00_M01_N01<MPerBlock, NPerBlock, CGridDesc_M_N, DeviceCTileIndexCheck> {
  constexpr BlockToCTileMap_M00_N0_M01() = default;

  CK_HOST_DEVICE constexpr BlockToCTileMap_M00_N0_M01(const CGridDesc_M_N& desc, index_t M01 = 1)
      : BlockToCTileMap_M00_N0_M01::BlockToCTileMap_M00_N00_M01_N01(desc, M01, 1) {}
};

}  // namespace ck
