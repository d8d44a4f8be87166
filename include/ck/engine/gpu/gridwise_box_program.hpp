// Runs a program at each index of a job of any rank, over any number of tensors in any layouts.
//
// It is GridwiseElementwise's scheme with descriptors lowered to linear forms: each thread takes a
// box of P x Q items, and each tensor is read or written in vectors along whichever axis suits it.
// Lengths and strides are run-time values, so one instance serves every size.
#pragma once

#include "ck/engine/gpu/program_place.hpp"
#include "ck/engine/gpu/threadwise_box_transfer.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/thread_group.hpp"
#include "ck/utility/tuple_helper.hpp"

namespace ck {

/// A Program has:
///   Argument              a BoxArgument
///   kP, kQ                the box's lengths
///   kCheckedForms         a box is whole if the forms before this one are valid all over it
///   kMinBlocks            the blocks that a multiprocessor must have registers for
///   Loads, Stores         Accesses of BoxAccess
///   static Run(place)     the work at one Place
/// A thread reads its box, or a row of it, before it writes it, so a tensor may be updated in
/// place.
template <typename Program, typename Loads = typename Program::Loads,
          typename Stores = typename Program::Stores>
class GridwiseBoxProgram;

template <typename Program, typename... Loads, typename... Stores>
class GridwiseBoxProgram<Program, Accesses<Loads...>, Accesses<Stores...>> {
 public:
  using Argument = typename Program::Argument;

  CK_HOST_DEVICE static void Run(const Argument& argument, index_t block) {
    const long_index_t thread =
        long_index_t{block} * kBoxProgramBlockSize + get_thread_local_1d_id();
    platform::await_earlier_kernels();
    if (thread >= argument.grid.threads) return;
    Corner corner;
    if (argument.grid.narrow) {
      FindCorner(argument, static_cast<index_t>(thread), corner);
    } else {
      FindCorner(argument, thread, corner);
    }

    bool is_whole = true;
    CK_UNROLL_BOX
    for (index_t f = 0; f < Program::kCheckedForms; ++f) {
      is_whole &=
          math::is_within(corner[f] - argument.forms[f].whole_first, argument.forms[f].whole_count);
    }
    constexpr detail::iota_t<sizeof...(Loads)> kLoads;
    constexpr detail::iota_t<sizeof...(Stores)> kStores;
    auto advance = [&](index_t& repeats_left) {
      CK_UNROLL_BOX
      for (index_t f = 0; f < kForms; ++f) corner[f] += argument.forms[f].repeat_step;
      return --repeats_left > 0;
    };
    index_t repeats_left = argument.grid.repeats;
    while (is_whole && RunWhole(argument, corner, kLoads, kStores)) {
      if (!advance(repeats_left)) return;
    }
    do {
      RunRows(argument, corner, kLoads, kStores);
    } while (advance(repeats_left));
  }

 private:
  static constexpr index_t P = Program::kP, Q = Program::kQ;
  static constexpr index_t kForms = sizeof(Argument::forms) / sizeof(typename Argument::Form);

  /// Each form's value at the first place of a box or a row.
  using Corner = long_index_t[kForms];

  /// One index of the job, as the program sees it.
  template <bool Whole, typename Inputs, typename Outputs>
  struct Place : ProgramPlace<Argument, Whole> {
    template <index_t K>
    CK_HOST_DEVICE auto Load() const {
      return inputs(Number<K>{})(p, q);
    }

    template <index_t K, typename T>
    CK_HOST_DEVICE void Store(const T& value) const {
      outputs(Number<K>{})(p, q) = value;
    }

    CK_HOST_DEVICE long_index_t Index(index_t form) const {
      const BoxForm& steps = this->argument.forms[form];
      return corner[form] + p * steps.p_step + q * steps.q_step;
    }

    /// Requires: it is one of the checked forms, or the same all over a box.
    CK_HOST_DEVICE bool IsValid(index_t form) const {
      const long_index_t limit = this->argument.forms[form].limit;
      if (form >= Program::kCheckedForms) return math::is_within(corner[form], limit);
      return Whole || math::is_within(Index(form), limit);
    }

    /// For a guard that depends on p alone: it has a bit for each p.
    CK_HOST_DEVICE bool IsIn(uint32_t pattern) const { return pattern >> p & 1; }

    /// As Gather at Index(form) + shift. Requires: in a whole box that is contiguous along p, in
    /// aligned vectors; the form stays inside the tensor; and the shift does not depend on p.
    template <typename T>
    CK_HOST_DEVICE T GatherInRow(index_t tensor, index_t form, long_index_t shift) const {
      if (!Whole) return this->template Gather<T>(tensor, Index(form) + shift);
      constexpr index_t kItem = sizeof(T);
      constexpr index_t kWidth = BoxVectors(P, 1, BoxStep::Item, BoxStep::Any, kItem).width;
      const BoxTensor& from = this->argument.tensors[tensor];
      const long_index_t start = corner[form] + q * this->argument.forms[form].q_step;
      const bool is_inside = math::is_within(start + shift, from.limit - (P - 1) * kItem);
      // The places of a vector all make the same load, which the compiler then makes once.
      return platform::load<RawVector<T, kWidth>>(from.lowest +
                                                  (is_inside ? start + shift : start) +
                                                  p / kWidth * kWidth * kItem)[p % kWidth];
    }

    const Corner& corner;
    Inputs& inputs;
    Outputs& outputs;
    index_t p, q;
  };

  CK_HOST_DEVICE static void FindCorner(const Argument& argument, index_t thread, Corner& corner) {
    uint32_t values[kForms];
    CK_UNROLL_BOX
    for (index_t f = 0; f < kForms; ++f) values[f] = static_cast<uint32_t>(argument.forms[f].base);
    CK_UNROLL_BOX
    for (index_t k = 0; k < kUnrolledDigits; ++k) {
      if (k == argument.grid.rank) break;
      const Divisor<index_t>& count = argument.digits[k].divisor;
      const index_t rest = count.Divide(thread);
      const uint32_t digit = thread - rest * count.value;
      CK_UNROLL_BOX
      for (index_t f = 0; f < kForms; ++f)
        values[f] += digit * static_cast<uint32_t>(argument.forms[f].strides[k]);
      thread = rest;
    }
    CK_UNROLL_BOX
    for (index_t f = 0; f < kForms; ++f) corner[f] = static_cast<index_t>(values[f]);
  }

  CK_HOST_DEVICE static void FindCorner(const Argument& argument, long_index_t thread,
                                        Corner& corner) {
    CK_UNROLL_BOX
    for (index_t f = 0; f < kForms; ++f) corner[f] = argument.forms[f].base;
    CK_UNROLL(1)
    for (index_t k = 0; k < argument.grid.rank; ++k) {
      const BoxDigit& digit = argument.digits[k];
      const long_index_t rest = argument.grid.threads >> 31 == 0
                                    ? digit.divisor.Divide(static_cast<index_t>(thread))
                                    : Divisor<long_index_t>(digit.count).Divide(thread);
      CK_UNROLL_BOX
      for (index_t f = 0; f < kForms; ++f)
        corner[f] += (thread - rest * digit.count) * argument.forms[f].strides[k];
      thread = rest;
    }
  }

  template <typename Access>
  CK_HOST_DEVICE static char* AddressOf(const Argument& argument, const Corner& corner) {
    return argument.tensors[Access::kTensor].lowest + corner[Access::kForm];
  }

  /// Returns false, having written nothing, if a shortcut in the arithmetic did not hold.
  template <index_t... Ls, index_t... Ss>
  CK_HOST_DEVICE static bool RunWhole(const Argument& argument, const Corner& corner,
                                      Sequence<Ls...>, Sequence<Ss...>) {
    Tuple<ThreadwiseBoxTransfer_Vectors<Loads, P, Q>...> inputs;
    Tuple<ThreadwiseBoxTransfer_Vectors<Stores, P, Q>...> outputs;
    (inputs(Number<Ls>{}).Read(AddressOf<Loads>(argument, corner), argument.forms[Loads::kForm]),
     ...);
    ReciprocalDivision division;
    CK_UNROLL_BOX
    for (index_t i = 0; i < P * Q; ++i) {
      Program::Run(Place<true, decltype(inputs), decltype(outputs)>{
          {argument, division, true}, corner, inputs, outputs, i % P, i / P});
    }
    if (!division.IsExact()) return false;
    (outputs(Number<Ss>{})
         .Write(AddressOf<Stores>(argument, corner), argument.forms[Stores::kForm]),
     ...);
    return true;
  }

  template <index_t... Ls, index_t... Ss>
  CK_HOST_DEVICE static void RunRows(const Argument& argument, const Corner& first, Sequence<Ls...>,
                                     Sequence<Ss...>) {
    Corner corner;
    CK_UNROLL_BOX
    for (index_t f = 0; f < kForms; ++f) corner[f] = first[f];
    ReciprocalDivision division;
    index_t count = 0;
    CK_UNROLL_BOX
    for (index_t p = 0; p < P; ++p)
      count += corner[0] + p * argument.forms[0].p_step < argument.forms[0].limit;

    CK_UNROLL(1)
    for (index_t q = 0; q < Q; ++q) {
      if (count == 0 || corner[1] >= argument.forms[1].limit) return;
      Tuple<ThreadwiseBoxTransfer_Items<Loads, P>...> inputs;
      Tuple<ThreadwiseBoxTransfer_Items<Stores, P>...> outputs;
      (inputs(Number<Ls>{})
           .Read(argument.tensors[Loads::kTensor].lowest, corner[Loads::kForm],
                 argument.forms[Loads::kForm], count),
       ...);
      CK_UNROLL_BOX
      for (index_t p = 0; p < P; ++p) {
        Program::Run(Place<false, decltype(inputs), decltype(outputs)>{
            {argument, division, p < count}, corner, inputs, outputs, p, 0});
      }
      (outputs(Number<Ss>{})
           .Write(AddressOf<Stores>(argument, corner), argument.forms[Stores::kForm], count),
       ...);
      CK_UNROLL_BOX
      for (index_t f = 0; f < kForms; ++f) corner[f] += argument.forms[f].q_step;
    }
  }
};

template <typename Program>
__global__ void __launch_bounds__(kBoxProgramBlockSize, Program::kMinBlocks)
    kernel_box_program(const __grid_constant__ typename Program::Argument argument) {
  GridwiseBoxProgram<Program>::Run(argument, get_block_1d_id());
}

}  // namespace ck
