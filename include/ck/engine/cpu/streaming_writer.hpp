// Writes runs of any alignment to memory as whole cache lines, with streaming stores.
#pragma once

#include "ck/engine/cpu/prefetcher.hpp"

namespace ck {

/// A streaming store skips the read that an ordinary store makes first, but only for a whole line.
/// So the part line at the end of a run is kept in a slot, until a later run carries on from it.
/// The one at the start of a run that carries on nothing is kept too, for the run that ends there.
/// Part lines that find no partner are stored in the ordinary way, some time after being
/// prefetched.
class StreamingWriter {
 public:
  static constexpr index_t kLine = platform::kCacheLineBytes;

  static constexpr long_index_t GetScratchBytes(long_index_t slots) {
    return slots * (2 * (kLine + sizeof(char*)) + kHintsPerSlot * sizeof(uint16_t));
  }

  /// `scratch` is aligned to a line.
  StreamingWriter(index_t slots, char* scratch)
      : slots_(slots),
        tails_(scratch),
        heads_(tails_ + slots * kLine),
        ends_(reinterpret_cast<char**>(heads_ + slots * kLine)),
        starts_(ends_ + slots),
        hints_(reinterpret_cast<uint16_t*>(starts_ + slots)) {
    for (index_t slot = 0; slot < slots; ++slot) ends_[slot] = starts_[slot] = nullptr;
    for (index_t hint = 0; hint < slots * kHintsPerSlot; ++hint) hints_[hint] = 0;
  }

  /// Writes run r of `staged` to `dst + runs.starts[r]`, through slot `first_slot + r`.
  /// Requires: a line's worth of bytes before and after each staged run may be read.
  [[gnu::flatten]] Prefetcher Write(index_t first_slot, const StagedRuns runs, const char* staged,
                                    char* dst, Prefetcher ahead) {
    char* tail = tails_ + first_slot * kLine;
    char** end = ends_ + first_slot;
    for (const long_index_t start : runs.starts) {
      WriteRun(dst + start, staged, runs.bytes, tail, *end++, ahead);
      staged += runs.pitch;
      tail += kLine;
    }
    return ahead;
  }

  /// Writes all that is still held, and orders the streaming stores before what follows.
  void Finish() {
    for (index_t slot = 0; slot < slots_; ++slot) ReleaseTail(slot);
    for (index_t slot = 0; slot < slots_; ++slot) ReleaseHead(slot);
    for (index_t i = 0; i < math::min(deferred_count_, kDeferred); ++i) Store(deferred_[i]);
    platform::finish_streaming_stores();
  }

 private:
  using Vector = platform::simd_t<platform::kSimdBytes>;

  struct PartLine {
    char bytes[kLine];
    char* line;
    index_t begin, end;
  };

  static constexpr index_t kDeferred = 16;
  static constexpr index_t kHintsPerSlot = 8;

  static index_t PlaceInLine(const char* p) { return reinterpret_cast<uintptr_t>(p) % kLine; }

  template <typename F>
  static void ForEachVector(F f) {
    static_for<0, kLine, platform::kSimdBytes>{}(f);
  }

  void WriteRun(char* dst, const char* staged, index_t bytes, char* tail, char*& tail_end,
                Prefetcher& ahead) {
    char* const end = dst + bytes;
    // A run that was pulled back starts before the end of the one that it carries on from.
    const uintptr_t done = reinterpret_cast<uintptr_t>(tail_end) - reinterpret_cast<uintptr_t>(dst);
    const bool carries_on = done < static_cast<uintptr_t>(bytes);
    if (carries_on) {
      dst += done;
      staged += done;
    } else if (PlaceInLine(dst) != 0 || PlaceInLine(tail_end) != 0) {
      Restart(&tail_end - ends_, dst, staged);
    }
    tail_end = end;

    const index_t head = PlaceInLine(dst);
    dst -= head;
    staged -= head;
    if (head != 0) {
      if (carries_on && end - dst >= kLine) {
        Join(tail, staged, head,
             [&](index_t k, Vector v) { platform::store_streaming(dst + k, v); });
      } else if (carries_on) {
        Join(tail, staged, head, [&](index_t k, Vector v) { platform::store(tail + k, v); });
        return;
      }
      dst += kLine;
      staged += kLine;
    }
    for (; end - dst >= kLine; dst += kLine, staged += kLine) {
      ForEachVector(
          [&](auto k) { platform::store_streaming(dst + k, platform::load<Vector>(staged + k)); });
    }
    ahead.Advance();
    if (dst != end) {
      ForEachVector([&](auto k) { platform::store(tail + k, platform::load<Vector>(staged + k)); });
    }
  }

  /// Gives `put` the line that has `front`'s bytes before `split`, and `back`'s from there on.
  template <typename Put>
  static void Join(const char* front, const char* back, index_t split, Put put) {
    constexpr uint64_t kOnes = ~uint64_t{0};
    static constexpr uint64_t kMasks[16] = {kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, kOnes};
    const char* const masks = reinterpret_cast<const char*>(kMasks) + kLine - split;
    ForEachVector([&](auto k) {
      const auto mask = platform::load<Vector>(masks + k);
      put(k,
          (platform::load<Vector>(front + k) & mask) | (platform::load<Vector>(back + k) & ~mask));
    });
  }

  /// The slot whose head may be in the line of `p`: a hash table that forgets.
  uint16_t& HintFor(const char* p) const {
    const uint64_t hash = reinterpret_cast<uintptr_t>(p) / kLine * 0x9e3779b97f4a7c15 >> 32;
    return hints_[hash * (slots_ * kHintsPerSlot) >> 32];
  }

  /// Lets go of what a slot holds, and keeps the head of a run that starts at `dst`.
  [[gnu::noinline]] void Restart(index_t slot, char* dst, const char* staged) {
    ReleaseTail(slot);
    ReleaseHead(slot);
    if (PlaceInLine(dst) == 0) return;
    platform::copy_bytes(heads_ + slot * kLine, staged - PlaceInLine(dst), kLine);
    starts_[slot] = dst;
    HintFor(dst) = static_cast<uint16_t>(slot);
  }

  void ReleaseTail(index_t slot) {
    char* const end = ends_[slot];
    const index_t held = PlaceInLine(end);
    if (held == 0) return;
    const char* const tail = tails_ + slot * kLine;
    const index_t partner = HintFor(end);
    if (starts_[partner] != end) return Defer(end - held, tail, 0, held);
    Join(tail, heads_ + partner * kLine, held,
         [&](index_t k, Vector v) { platform::store_streaming(end - held + k, v); });
    starts_[partner] = nullptr;
  }

  void ReleaseHead(index_t slot) {
    char* const start = starts_[slot];
    if (!start) return;
    Defer(start - PlaceInLine(start), heads_ + slot * kLine, PlaceInLine(start), kLine);
    starts_[slot] = nullptr;
  }

  [[gnu::noinline]] void Defer(char* line, const char* bytes, index_t begin, index_t end) {
    platform::prefetch_to_write(line);
    PartLine& part = deferred_[deferred_count_ % kDeferred];
    if (deferred_count_++ >= kDeferred) Store(part);
    platform::copy_bytes(part.bytes, bytes, kLine);
    part.line = line;
    part.begin = begin;
    part.end = end;
  }

  static void Store(const PartLine& part) {
    platform::copy_bytes(part.line + part.begin, part.bytes + part.begin, part.end - part.begin);
  }

  index_t slots_;
  char* tails_;
  char* heads_;
  char** ends_;
  char** starts_;  // null where no head is held
  uint16_t* hints_;
  long_index_t deferred_count_ = 0;
  PartLine deferred_[kDeferred];
};

}  // namespace ck
