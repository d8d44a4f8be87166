// The box that each GPU thread takes of a pass, and the way that threads are spread over the pass.
#pragma once

#include <optional>

#include "ck/engine/gpu/box_program_argument.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// It shapes a kernel's source, so it depends on no length but that of a short inner axis.
struct Box {
  struct Side {
    std::size_t axis;
    int items = 1;
    bool is_whole_axis = false;
  };

  struct Steps {
    ck::BoxStep p, q;
  };

  Steps steps_of(const Value& access) const;

  /// For a guard that depends only on a whole axis p, as in a stack on the last axis: a bit for
  /// each place at which it holds.
  std::optional<unsigned> pattern_of(const Value& value) const;

  /// Whether the value is any other guard that may differ between the places of a box.
  bool is_cut_by(const Value& value) const;

  Side p;  ///< along the first store's inner axis
  Side q;
  bool transposes = false;   ///< a main access has q as its inner axis
  bool has_vectors = false;  ///< they are all aligned, so a box's items are neighbours
  int min_blocks = 4;        ///< more, where few registers suffice
  bool is_heavy = false;     ///< instructions limit it as much as memory does
};

/// Orders the axes of `pass` by its first store, and adds two of length 1.
Box choose_box(Pass& pass, const std::vector<Placement>& placements);

/// Whether the vectors of an access are aligned, if it is contiguous along its box as `steps` say.
bool vectors_are_aligned(const Pass& pass, const Box& box, const Value& access, Box::Steps steps,
                         const std::vector<Placement>& placements);

/// If a Gather reads whole aligned vectors along p: the Index value in its offset. The rest of the
/// offset is the same all along p.
std::optional<int> find_row_index(const Pass& pass, const Box& box, const Value& gather,
                                  const std::vector<Placement>& placements);

/// How threads cover a pass: each digit of a thread's number moves some positions along an axis.
struct ThreadMap {
  struct Digit {
    std::size_t axis;
    int64_t count;
    int64_t step;
  };

  std::vector<Digit> digits;  ///< fastest first
  Digit repeat{0, 1, 0};      ///< one that each thread counts through itself
  int64_t p_step = 1;         ///< the positions between a box's items
  int64_t q_step = 1;
};

/// Without vectors, a box's items are spread out so that a warp still reads neighbours together.
ThreadMap map_threads(const Pass& pass, const Box& box);

}  // namespace pyck::fused
