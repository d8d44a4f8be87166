// The fixed instances of GridwiseBoxProgram.
#include <type_traits>
#include <utility>

#include "backends/cuda/program_instances.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/engine_types.hpp"
#include "ck/engine/gpu/gridwise_box_program.hpp"
#include "ck/engine/operations/operations.hpp"
#include "ck/platform/launch.hpp"

namespace pyck::cuda {
namespace {

namespace array_wise = ck::tensor_operation::array_wise;
using ck::BoxStep;

template <typename Item, int P>
struct Fill {
  using Argument = ck::BoxArgument<kFixedProgramDigits, 3, 1, 1>;
  static constexpr int kP = P, kQ = 1, kCheckedForms = 2, kMinBlocks = 12;
  using Loads = ck::Accesses<>;
  using Stores = ck::Accesses<ck::BoxAccess<Item, 0, 2, BoxStep::Item, BoxStep::Any>>;

  template <typename Place>
  CK_HOST_DEVICE static void Run(const Place& place) {
    place.template Store<0>(place.template Scalar<Item>(0));
  }
};

template <typename From, typename Arithmetic, typename To, int P, int Q>
struct Scale {
  using Argument = ck::BoxArgument<kFixedProgramDigits, 4, 2, 1>;
  static constexpr int kP = P, kQ = Q, kCheckedForms = 3, kMinBlocks = Q == 1 ? 10 : 8;
  using Loads = ck::Accesses<ck::BoxAccess<From, 0, 2, Q == 1 ? BoxStep::Item : BoxStep::Any,
                                           Q == 1 ? BoxStep::Any : BoxStep::Item>>;
  using Stores = ck::Accesses<ck::BoxAccess<To, 1, 3, BoxStep::Item, BoxStep::Any>>;

  template <typename Place>
  CK_HOST_DEVICE static void Run(const Place& place) {
    Arithmetic x, product;
    To y;
    array_wise::Cast{}(x, place.template Load<0>());
    array_wise::Multiply{}(product, x, place.template Scalar<Arithmetic>(0));
    array_wise::Cast{}(y, product);
    place.template Store<0>(y);
  }
};

template <std::size_t Row>
void launch_row(const void* erased, ck::platform::stream_t stream) {
  constexpr ProgramInstance kInstance = program_instances[Row];
  constexpr ProgramBox kBox = box_of(kInstance);
  using To = engine_t<kInstance.to>;
  using Program =
      std::conditional_t<kInstance.kind == ProgramInstance::Kind::Fill, Fill<To, kBox.p>,
                         Scale<engine_t<kInstance.from>, engine_t<arithmetic_type(kInstance.from)>,
                               To, kBox.p, kBox.q>>;
  typename Program::Argument argument;
  ck::platform::copy_bytes(&argument, erased, sizeof argument);
  const ck::index_t blocks = (argument.grid.threads - 1) / ck::kBoxProgramBlockSize + 1;
  ck::platform::launch(ck::kernel_box_program<Program>,
                       {blocks, ck::kBoxProgramBlockSize, 0, kStartsEarly}, stream, argument);
}

template <std::size_t... Rows>
constexpr auto make_program_launchers(std::index_sequence<Rows...>) {
  return std::array{&launch_row<Rows>...};
}

}  // namespace

void launch_program(int row, const void* argument, void* stream) {
  static constexpr auto launchers =
      make_program_launchers(std::make_index_sequence<program_instances.size()>{});
  launchers.at(row)(argument, static_cast<ck::platform::stream_t>(stream));
}

}  // namespace pyck::cuda
