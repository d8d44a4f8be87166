// The instances behind pyck.ck. Row 0 tells Python what the other rows are.
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "backends/port/ck/kernels.hpp"
#include "backends/port/ck/transfers.hpp"
#include "backends/port/port.hpp"

namespace pyck::port {
namespace {

struct TextBuffer {
  char* data;
  std::size_t capacity;
};

/// One line of functor names, then one line of numbers for each row, led by its family.
void write_catalogue(const void* bytes, stream_t) {
  std::ostringstream text;
  const auto line = [&](const char* family, auto... fields) {
    ((text << '\n' << family), ..., (text << ' ' << static_cast<std::uint64_t>(fields)));
  };
  text << kFunctorNames;
  for (const auto& row : elementwise_instances) {
    line("elementwise", row.in, row.out, row.inputs, row.width);
  }
  for (const auto& row : transfer_instances) {
    line("transfer", row.transfer, row.rows, row.columns, row.src.dim, row.src.width, row.dst.dim,
         row.dst.width, row.memory_op, row.invalid_as_nan, row.displacement, row.column_major,
         row.swizzle, row.selector);
  }
  const auto buffer = unpack<TextBuffer>(bytes);
  if (text.str().size() >= buffer.capacity) throw std::length_error("the catalogue does not fit");
  std::strcpy(buffer.data, text.str().c_str());
}

template <std::size_t... Rows>
constexpr auto make_launchers(std::index_sequence<Rows...>) {
  return std::array{&write_catalogue, &launch_elementwise<Rows>...};
}

void launch(std::int32_t instance, const void* argument, stream_t stream) {
  static constexpr auto launchers =
      make_launchers(std::make_index_sequence<elementwise_instances.size()>{});
  const auto row = static_cast<std::size_t>(instance);
  if (row < launchers.size()) return launchers[row](argument, stream);
  launch_transfer_row(row - launchers.size(), argument, stream);
}

}  // namespace
}  // namespace pyck::port

const pyck_backend* pyck_get_backend() { return pyck::port::table<pyck::port::launch>(); }
