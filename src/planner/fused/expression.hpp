// A fused job, as the caller states it: a graph of arrays, arithmetic and changes of index.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/operations.hpp"
#include "ck/engine/descriptors/dynamic_descriptor.hpp"

namespace pyck::fused {

/// Limits on a job. Past one, building or planning throws std::invalid_argument.
inline constexpr int kMaxArrays = 64;  ///< inputs and outputs together
inline constexpr int kMaxScalars = 256;
inline constexpr int kMaxNodes =
    4096;  ///< also after a node is counted once for each way it is read
inline constexpr int kMaxDepth = 1024;
/// The parts of a join run apart, so a job with one may have this many times the arrays, scalars
/// and nodes.
inline constexpr int kJoinAllowance = 128;

/// What a reduction gives, beside the plain fold of its operation.
enum class Statistic : std::uint8_t {
  Fold,
  Position,    ///< of the first minimum or maximum, or the first NaN, in row-major order
  Deviations,  ///< the sum of the squares of the items' distances from their mean
};

/// Strided memory. A plan serves any memory with these strides whose address is the same modulo 32.
struct Array {
  DataType type;
  std::uintptr_t address;
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> strides;  ///< in bytes
  bool is_new = false;                ///< allocated for this job, which matters only to its speed
};

/// Each method that adds a node returns its number. Arrays and scalars are numbered separately, in
/// the order in which they are added; inputs and outputs share the arrays' numbers.
/// All throw std::invalid_argument if their operands do not fit together.
class Expression {
 public:
  static constexpr int kNoFill = -1;

  int input(Array array);

  /// A value that is given when the plan runs. It, and arithmetic on scalars alone, fits any shape.
  int scalar(DataType type);

  /// The operands have one shape: broadcast them with `reindex` first.
  int apply(Operation op, DataType result, const std::vector<int>& operands);

  /// Reads `node` through one stage of transforms. Requires: valid indices end inside their arrays.
  /// Positions that a pad rejects take the value of `fill`, a node of the same type made of
  /// scalars.
  int reindex(int node, ck::DynamicStage stage, int fill = kNoFill);

  /// Reduces the axes whose bits are set, which keep a length of 1.
  /// Requires: together they have two positions or more.
  int reduce(int node, Operation op, Statistic statistic, std::uint64_t axes);

  /// Requires: the parts are not empty, and differ only in their lengths along `axis`.
  int concatenate(const std::vector<int>& parts, int axis);

  /// Reads `node` along `axis` at `indices`, which have the result's shape: as many of their axes
  /// as are needed stand in for that one. An index outside the axis gives any value.
  int take(int node, int indices, int axis);

  /// The Int64 numbers from 0 up to `length`.
  int count(std::int64_t length);

  /// Writes `node` to `array`, seen through `stages` (lowest first). Writes to padding are dropped.
  /// Requires: the same type. Planning throws unless the stages are one-to-one.
  void store(int node, Array array, std::vector<ck::DynamicStage> stages = {});

  /// Makes the whole job a ck::ScatterAdd of float32 or float64 values at Int64 indices. Each array
  /// has three axes; the indices' first and last may be broadcast. Requires: the expression is
  /// empty, and so is no array; and the sums overlap nothing.
  void scatter_add(Array values, Array indices, Array sums);
  bool is_scatter() const { return is_scatter_; }

  struct Node {
    enum class Kind { Input, Scalar, Apply, Reindex, Reduce, Concat, Take, Count } kind;
    DataType type;
    bool is_scalar = false;
    std::vector<std::int64_t> lengths = {};
    int depth = 0;
    int slot = 0;  ///< of the array, the scalar or the stage; or the axis of a Concat or a Take
    Operation op = Operation::Cast;
    std::vector<int> operands = {};  ///< for Reindex: the node, and then the fill if any
    bool only_moves = true;          ///< its items are those of its inputs and scalars
    bool reduces = false;            ///< it or a node under it
    Statistic statistic = Statistic::Fold;
    std::uint64_t reduced = 0;
    std::vector<std::int64_t> ends = {};  ///< of a Concat's parts
  };

  struct Store {
    int node;
    int array;
    std::vector<std::int64_t> lengths;
    std::vector<ck::DynamicStage> stages;
  };

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Array>& arrays() const { return arrays_; }
  const std::vector<ck::DynamicStage>& stages() const { return stages_; }
  const std::vector<Store>& stores() const { return stores_; }

 private:
  int add(Node node);
  int add(Array array);
  const Node& at(int node) const;

  std::vector<Node> nodes_;
  std::vector<Array> arrays_;
  std::vector<ck::DynamicStage> stages_;
  std::vector<Store> stores_;
  int scalar_count_ = 0;
  bool is_scatter_ = false;
};

}  // namespace pyck::fused
