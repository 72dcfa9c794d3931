// The state of a running function, and the meanings of the ops that run in it.

#ifndef GRAFT_IR_INTERPRETER_FRAME_H_
#define GRAFT_IR_INTERPRETER_FRAME_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/interpreter/memory.h"
#include "graft/ir/signature.h"
#include "graft/ir/status.h"

namespace graft::interpreter {

using Data = std::vector<Datum>;

class Frame;

// Watches a run, for debugging.
class Observer {
 public:
  virtual ~Observer() = default;

  // The ops of its regions, or of its callee, run between these two.
  virtual void Before(const Op& op) = 0;
  // It may give the op other results.
  virtual absl::Status After(const Op& op, Frame& frame) = 0;
};

// What all the frames of one run share.
class Machine {
 public:
  Machine(const Module& module, GlobalValues saved)
      : module_(&module), saved_(std::move(saved)) {}

  const Module& module() const { return *module_; }
  absl::StatusOr<Data> Call(const Function& function, const Data& arguments);
  // The global's buffer, which must have that type.
  absl::StatusOr<Datum> GlobalBuffer(absl::string_view name, const Type& type);
  GlobalValues SaveGlobals() const;

  Observer* observer = nullptr;
  Clock clock;
  bool in_kernel = false;
  int depth = 0;  // Of the blocks that are running.

 private:
  const Module* module_;
  GlobalValues saved_;
  std::map<std::string, Datum, std::less<>> globals_;
};

class Frame {
 public:
  Frame(Machine& machine, Sizes sizes)
      : machine_(&machine), sizes_(std::move(sizes)) {}

  Machine& machine() const { return *machine_; }
  // An error starts with the location of the innermost op that failed.
  absl::Status Run(const Op& op);
  absl::StatusOr<Data> Run(const Block& block, const Data& arguments = {});

  // ---- Values.

  const Datum& operator[](Value value) const { return values_.at(value); }
  Data operator[](absl::Span<const Value> values) const;
  const Tensor& Operand(const Op& op, int i = 0) const {
    return (*this)[op.operand(i)].tensor;
  }
  void Set(Value value, Datum datum) { values_[value] = std::move(datum); }
  // These give the op its results, or pass the error on.
  absl::Status Yield(const Op& op, absl::StatusOr<Tensor> result);
  absl::Status Yield(const Op& op, absl::StatusOr<Datum> result);
  absl::Status Yield(const Op& op, absl::StatusOr<Data> results);

  // ---- Indices.

  // The value of a variable or of a run-time index, to be assigned to.
  int64_t& Binding(const Index& name) {
    return sizes_.symbols[name.AsAtom()->name];
  }
  absl::StatusOr<int64_t> Evaluate(const Index& index) const;
  absl::StatusOr<std::vector<int64_t>> Evaluate(
      const std::vector<Index>& indices) const;
  // True if each expression is at least 0.
  absl::StatusOr<bool> Holds(const std::vector<Index>& conditions) const;
  absl::StatusOr<std::vector<int64_t>> ResultDims(const Op& op) const {
    return sizes_.DimsOf(op.result().shape());
  }
  // Visits each of the op's lanes, or lane 0 if it has none.
  absl::Status ForEachLane(const Op& op,
                           absl::FunctionRef<absl::Status(int64_t)> visit);

 private:
  absl::Status CheckOperands(const Op& op);
  absl::Status Locate(const Op& op, const absl::Status& status);
  void ForgetOperands(const Op& op);

  Machine* machine_;
  Sizes sizes_;
  // Where in `sizes_` a name's value is. Comparing names would take longer.
  mutable absl::flat_hash_map<AtomPtr, const int64_t*> places_;
  absl::node_hash_map<Value, Datum> values_;
  bool error_is_located_ = false;
};

// A row of ops.inc that has no definition here fails the build.
namespace run {
#define GRAFT_OP(Name, ...) absl::Status Name(const Op& op, Frame& frame);
#include "graft/ir/ops.inc"
#undef GRAFT_OP
// Any row of elementwise_ops.inc.
absl::Status Elementwise(const Op& op, Frame& frame);
}  // namespace run

}  // namespace graft::interpreter

#endif  // GRAFT_IR_INTERPRETER_FRAME_H_
