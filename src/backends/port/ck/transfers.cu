// The instances of the threadwise transfers.
#include "backends/port/ck/transfers.hpp"

namespace pyck::port {
namespace {

template <std::size_t... Rows>
constexpr auto make_launchers(std::index_sequence<Rows...>) {
  return std::array{&launch_transfer<Rows>...};
}

}  // namespace

void launch_transfer_row(std::size_t row, const void* bytes, stream_t stream) {
  make_launchers(std::make_index_sequence<std::size(transfer_instances)>{}).at(row)(bytes, stream);
}

}  // namespace pyck::port
