#include "backends/cpu/link_functions.hpp"

#include "backends/cpu/links.hpp"
#include "backends/engine_types.hpp"
#include "ck/engine/cpu/chain_links.hpp"
#include "ck/engine/operations/operations.hpp"

namespace pyck::cpu {
namespace {

template <Operation Op>
struct FunctorOf;
#define PYCK_ROW(functor, ...)         \
  template <>                          \
  struct FunctorOf<Operation::functor> \
      : std::type_identity<ck::tensor_operation::array_wise::functor> {};
PYCK_OPERATIONS(PYCK_ROW)
#undef PYCK_ROW

template <Link Row>
auto make_action() {
  using namespace ck::links;
  using Kind = Link::Kind;
  using T = engine_t<Row.chunk>;
  using Item = engine_t<Row.items>;
  using X =
      std::conditional_t<Row.reach == Link::Reach::One, Item,
                         std::conditional_t<Row.reach == Link::Reach::All, Uniform<Item>, Spread>>;
  using Functor = typename FunctorOf<Row.op>::type;
  if constexpr (Row.kind == Kind::Load && Row.op != Operation::Cast) {
    return Load<T, OfPairs<X, Row.op == Operation::HighHalf>>{};
  } else if constexpr (Row.kind == Kind::Load) {
    return Load<T, X>{};
  } else if constexpr (Row.kind == Kind::Store) {
    return Store<T, X, Then::GoOn>{};
  } else if constexpr (Row.kind == Kind::LastStore || Row.kind == Kind::LastStreamingStore) {
    return Store<T, X, (Row.kind == Kind::LastStore ? Then::End : Then::EndStreaming)>{};
  } else if constexpr (info(Row.op).operands == 1) {
    return Change<T, Functor>{};
  } else if constexpr (Row.op == Operation::Where) {
    return Select<T, X, Row.kind == Kind::ApplySwapped>{};
  } else {
    return Combine<T, X, Functor, Row.kind == Kind::ApplySwapped>{};
  }
}

template <Link Row>
constexpr ck::ChainLink::Function function_of =
    ck::links::run<engine_t<Row.chunk>, decltype(make_action<Row>())>;

constexpr auto functions = []<std::size_t... Rows>(std::index_sequence<Rows...>) {
  return std::array{function_of<links[Rows]>...};
}(std::make_index_sequence<links.size()>{});

}  // namespace

ck::ChainLink::Function find_link_function(int row) { return functions[row]; }

}  // namespace pyck::cpu
