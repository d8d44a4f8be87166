// How GridwiseTileProgram moves a thread's column of each tensor between memory and registers.
#pragma once

#include "ck/engine/gpu/threadwise_box_transfer.hpp"
#include "ck/engine/gpu/tile_program_argument.hpp"
#include "ck/platform/registers.hpp"
#include "ck/platform/thread.hpp"

namespace ck {

/// A program's use of a form: a load, a store, an index or a guard.
/// `Halo` more rows are loaded below a column, for the taps of a stencil that lie there.
/// A load that is `Checked` may lie in padding, outside the tensor.
template <typename T, index_t Tensor, index_t Form, index_t Walk, TileRoute Route, index_t Halo = 0,
          bool Checked = false>
struct TileAccess {
  using type = T;
  static constexpr index_t kTensor = Tensor, kForm = Form, kWalk = Walk, kHalo = Halo;
  static constexpr TileRoute kRoute = Route;
  static constexpr bool kChecked = Checked;
};

/// Where a block's tile lies, and a thread's column in it.
template <index_t NumWalks>
struct TileColumn {
  long_index_t tile_at[NumWalks];  ///< each walk's value at the tile's first row, where p is 0
  long_index_t at[NumWalks];       ///< and at the column's first item
  index_t tile_p, tile_width, tile_rows;
  index_t p, row;  ///< within the tile
  index_t rows;    ///< at most 0 for a thread outside the job
};

/// Tells in 32 bits whether a form is valid at some distance from its first value.
class ValidWindow {
 public:
  CK_HOST_DEVICE ValidWindow(long_index_t first, long_index_t limit)
      : begin_(Clamped(-first)), count_(Clamped(limit - first) - begin_) {}

  CK_HOST_DEVICE bool Holds(index_t distance) const {
    return static_cast<uint32_t>(distance) - begin_ < count_;
  }

 private:
  CK_HOST_DEVICE static uint32_t Clamped(long_index_t x) {
    return static_cast<uint32_t>(x < -kMaxTileReach  ? -kMaxTileReach
                                 : x > kMaxTileReach ? kMaxTileReach
                                                     : x);
  }

  uint32_t begin_, count_;
};

namespace detail {
CK_HOST_DEVICE index_t bytes_past(const char* address, index_t alignment) {
  return static_cast<index_t>(reinterpret_cast<uintptr_t>(address) & (alignment - 1));
}

template <typename T>
CK_HOST_DEVICE T load_item(const char* address) {
  return bit_cast<T>(platform::load<platform::bits_t<sizeof(T)>>(address));
}

template <typename T>
CK_HOST_DEVICE void store_item(char* address, const T& item) {
  platform::store(address, bit_cast<platform::bits_t<sizeof(T)>>(item));
}
}  // namespace detail

/// Up to Q rows of a load. Those past the end of the column repeat its last.
template <typename Access, index_t Q>
class ColumnLoad {
 public:
  using T = typename Access::type;

  CK_HOST_DEVICE T operator()(index_t q) const {
    if constexpr (Access::kRoute == TileRoute::Staged) {
      return detail::load_item<T>(staged_ + (q < last_ ? q : last_) * index_t{sizeof(T)});
    } else {
      return items_[q % kCount];
    }
  }

  /// Whether the rows that Read takes are all inside the tensor, or all outside it.
  template <typename Argument, typename Column>
  CK_HOST_DEVICE static bool IsUniform(const Argument& argument, const Column& column) {
    if (!Access::kChecked || Access::kRoute != TileRoute::Direct) return true;
    const TileForm& form = argument.forms[Access::kForm];
    const long_index_t first = form.base + column.at[Access::kWalk];
    const long_index_t last = first + (math::min(Q, column.rows) - 1 + Access::kHalo) *
                                          argument.walks[Access::kWalk].q_stride;
    return (first < 0) == (last < 0) && (first < form.limit) == (last < form.limit);
  }

  /// Requires: the column has rows; and IsUniform, unless Q is 1.
  template <typename Argument, typename Column>
  CK_HOST_DEVICE void Read(const Argument& argument, const Column& column) {
    const TileForm& form = argument.forms[Access::kForm];
    const long_index_t offset = form.base + column.at[Access::kWalk];
    char* const lowest = argument.tensors[Access::kTensor].lowest;
    char* const first = lowest + offset;
    last_ = column.rows - 1 + Access::kHalo;
    if constexpr (Access::kRoute == TileRoute::Staged) {
      const index_t down = column.row * index_t{sizeof(T)};
      staged_ = platform::dynamic_shared_memory() + form.lds +
                staged_column_start(argument.grid.width.value, form.pitch, column.p) +
                detail::bytes_past(first - down, kTileChunkBytes) + down;
    } else {
      // A read in padding may give any value, so one outside the tensor takes its lowest item.
      const index_t stride = argument.walks[Access::kWalk].q_stride;
      auto is_inside = [&](index_t q) {
        return !Access::kChecked || math::is_within(offset + q * stride, form.limit);
      };
      const char* const from =
          platform::in_global_memory(platform::computed_once(is_inside(0) ? first : lowest));
      const index_t step = is_inside(0) ? stride : 0;
      CK_UNROLL_BOX
      for (index_t i = 0; i < kCount; ++i) {
        const index_t q = i <= Access::kHalo || i < last_ ? i : last_;
        items_[i] = detail::load_item<T>(Q > 1          ? from + long_index_t{q} * step
                                         : is_inside(q) ? first + q * stride
                                                        : lowest);
      }
    }
  }

 private:
  static constexpr index_t kCount = Access::kRoute == TileRoute::Direct ? Q + Access::kHalo : 1;

  T items_[kCount];
  const char* staged_;
  index_t last_;
};

/// A block copies the aligned chunks that cover each column of its tile into shared memory.
/// No byte outside the tensor is read.
template <typename Access>
struct TileLoad {
  template <typename Argument, typename Column>
  CK_HOST_DEVICE static void ListColumn(const Argument& argument, const Column& column) {
    if (Access::kRoute != TileRoute::Staged || column.row != 0 || column.rows <= 0) return;
    const TileForm& form = argument.forms[Access::kForm];
    Table(form)[column.p] = form.base + column.at[Access::kWalk];
  }

  /// Requires: a barrier since every column was listed.
  template <typename Argument, typename Column>
  CK_HOST_DEVICE static void Start(const Argument& argument, const Column& column) {
    using T = typename Access::type;
    if (Access::kRoute != TileRoute::Staged) return;
    const TileForm& form = argument.forms[Access::kForm];
    const char* const tensor = argument.tensors[Access::kTensor].lowest;
    const index_t bytes = column.tile_rows * index_t{sizeof(T)};
    const long_index_t span = form.limit - 1 + index_t{sizeof(T)};
    const index_t count = column.tile_width * form.chunks_per_run.value;
    CK_UNROLL(1)
    for (index_t i = platform::thread_id(); i < count; i += platform::block_size()) {
      const index_t p = form.chunks_per_run.Divide(i);
      const index_t along = (i - p * form.chunks_per_run.value) * kTileChunkBytes;
      const long_index_t start = Table(form)[p];
      const index_t from_start = along - detail::bytes_past(tensor + start, kTileChunkBytes);
      if (from_start >= bytes) continue;
      const long_index_t offset = start + from_start;
      char* const to = platform::dynamic_shared_memory() + form.lds +
                       staged_column_start(argument.grid.width.value, form.pitch, p) + along;
      if (offset >= 0 && offset + kTileChunkBytes <= span) {
        platform::start_copy_to_shared(to, tensor + offset);
      } else {
        CK_UNROLL(1)
        for (index_t at = 0; at < kTileChunkBytes; at += sizeof(T)) {
          if (math::is_within(offset + at, form.limit))
            detail::store_item(to + at, detail::load_item<T>(tensor + offset + at));
        }
      }
    }
  }

 private:
  CK_HOST_DEVICE static long_index_t* Table(const TileForm& form) {
    return reinterpret_cast<long_index_t*>(platform::dynamic_shared_memory() + form.lds);
  }
};

/// Up to Q rows of a store. A staged one lies in shared memory as it will in the tensor, modulo a
/// chunk, and the block then writes it in whole sectors.
template <typename Access, index_t Q>
class ColumnStore {
 public:
  using T = typename Access::type;

  CK_HOST_DEVICE T& operator()(index_t q) { return items_[q]; }

  template <typename Argument, typename Column>
  CK_HOST_DEVICE void Write(const Argument& argument, const Column& column) const {
    const TileForm& form = argument.forms[Access::kForm];
    if constexpr (Access::kRoute == TileRoute::Staged) {
      const uint32_t first = platform::computed_once(
          StagedCorner(argument, column) + column.row * form.pitch + column.p * kItemBytes);
      ForRows(column.rows, [&](index_t q) {
        detail::store_item(platform::dynamic_shared_memory() + (first + q * form.pitch), items_[q]);
      });
    } else {
      char* const first = platform::in_global_memory(platform::computed_once(
          argument.tensors[Access::kTensor].lowest + form.base + column.at[Access::kWalk]));
      const index_t stride = argument.walks[Access::kWalk].q_stride;
      ForRows(column.rows,
              [&](index_t q) { detail::store_item(first + long_index_t{q} * stride, items_[q]); });
    }
  }

  /// Requires: a barrier since every column was written.
  template <typename Argument, typename Column>
  CK_HOST_DEVICE static void WriteTile(const Argument& argument, const Column& column) {
    if (Access::kRoute != TileRoute::Staged) return;
    const TileGrid& grid = argument.grid;
    const TileForm& form = argument.forms[Access::kForm];
    const index_t stride = argument.walks[Access::kWalk].q_stride;
    char* const corner =
        platform::in_global_memory(platform::computed_once(Corner(argument, column)));
    const char* const staged =
        platform::dynamic_shared_memory() + platform::computed_once(StagedCorner(argument, column));

    // Rows that follow each other in both memories are one run.
    const index_t row_bytes = column.tile_width * index_t{sizeof(T)};
    const bool is_one_run = stride == row_bytes && form.pitch == row_bytes;
    const index_t runs = is_one_run ? 1 : column.tile_rows;
    const index_t bytes = is_one_run ? column.tile_rows * row_bytes : row_bytes;
    const bool overlaps = grid.p_advance < grid.width.value;
    const bool yields_head = overlaps && column.tile_p > 0;
    const bool yields_tail = overlaps && column.tile_p + column.tile_width < grid.p_length;

    // A run is a head, up to its first sector; whole chunks; and a tail.
    const index_t corner_past = detail::bytes_past(corner, kTileSectorBytes);
    auto head_of = [&](index_t run) {
      return -(corner_past + run * stride) & (kTileSectorBytes - 1);
    };
    auto copy = [&](auto bits, index_t run, index_t at) {
      platform::store(corner + (run * stride + at),
                      platform::load<decltype(bits)>(staged + (run * form.pitch + at)));
    };
    auto share = [](index_t count, auto work) {
      CK_UNROLL(1)
      for (index_t i = platform::thread_id(); i < count; i += platform::block_size()) work(i);
    };

    const index_t last = (yields_tail ? grid.p_advance * kItemBytes : bytes) - kTileChunkBytes;
    share(runs * form.chunks_per_run.value, [&](index_t i) {
      const index_t run = form.chunks_per_run.Divide(i), head = head_of(run);
      const index_t along = (i - run * form.chunks_per_run.value) * kTileChunkBytes;
      if (along + (yields_tail ? 0 : head) <= last)
        copy(platform::bits_t<kTileChunkBytes>{}, run, head + along);
    });
    if (((corner_past | bytes | (is_one_run ? 0 : stride)) & (kTileSectorBytes - 1)) == 0) return;
    constexpr uint32_t kHeadItems = kTileSectorBytes / kItemBytes;
    constexpr uint32_t kTailItems = kTileChunkBytes / kItemBytes;
    share(yields_head ? 0 : runs * kHeadItems, [&](index_t i) {
      const index_t run = i / kHeadItems, at = i % kHeadItems * kItemBytes;
      if (at < head_of(run) && at < bytes) copy(platform::bits_t<kItemBytes>{}, run, at);
    });
    share(yields_tail ? 0 : runs * kTailItems, [&](index_t i) {
      const index_t run = i / kTailItems, head = head_of(run);
      const index_t at = head + ((bytes - head) & -kTileChunkBytes) + i % kTailItems * kItemBytes;
      if (head <= bytes && at < bytes) copy(platform::bits_t<kItemBytes>{}, run, at);
    });
  }

 private:
  static constexpr index_t kItemBytes = sizeof(T);

  /// The usual case has a loop of its own, or the compiler would branch around each row's work.
  template <typename F>
  CK_HOST_DEVICE static void ForRows(index_t rows, F f) {
    if (rows >= Q) {
      CK_UNROLL_BOX
      for (index_t q = 0; q < Q; ++q) f(q);
    } else {
      CK_UNROLL_BOX
      for (index_t q = 0; q < Q - 1; ++q) {
        if (q < rows) f(q);
      }
    }
  }

  template <typename Argument, typename Column>
  CK_HOST_DEVICE static char* Corner(const Argument& argument, const Column& column) {
    return argument.tensors[Access::kTensor].lowest + argument.forms[Access::kForm].base +
           column.tile_at[Access::kWalk] + long_index_t{column.tile_p} * index_t{sizeof(T)};
  }

  template <typename Argument, typename Column>
  CK_HOST_DEVICE static uint32_t StagedCorner(const Argument& argument, const Column& column) {
    return argument.forms[Access::kForm].lds +
           detail::bytes_past(Corner(argument, column), kTileChunkBytes);
  }

  T items_[Q];
};

}  // namespace ck
