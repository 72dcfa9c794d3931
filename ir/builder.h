// Makes ops, with their types inferred and checked.

#ifndef GRAFT_IR_BUILDER_H_
#define GRAFT_IR_BUILDER_H_

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/loop.h"
#include "graft/ir/module.h"

namespace graft {

// A value, or a number that becomes a constant of the type that the op needs.
// It also notes the caller's line, which an operator could not otherwise learn.
struct Operand {
  enum Kind : uint8_t { kValue, kInteger, kReal };

  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Value value, Caller caller = Caller())
      : kind(kValue), value(value), caller(caller) {}
  template <std::integral T>
  Operand(T number, Caller caller = Caller())
      : kind(kInteger), integer(number), caller(caller) {}
  template <std::floating_point T>
  Operand(T number, Caller caller = Caller())
      : kind(kReal), real(number), caller(caller) {}
  // NOLINTEND(google-explicit-constructor)

  Kind kind;
  Value value;
  absl::int128 integer = 0;
  double real = 0;
  Caller caller;
};

// Maps a region's arguments to the values that it returns.
using RegionBody =
    absl::FunctionRef<std::vector<Value>(absl::Span<const Value> arguments)>;

// What a loop works on; ir/loop.h gives the meaning.
struct LoopSpec {
  std::vector<LoopDim> dims = {};
  std::vector<Value> inputs = {};
  std::vector<Value> outputs = {};
  std::vector<Value> initial_values = {};
  std::function<std::vector<Value>(absl::Span<const Value>)> combiner = {};
};

// The builder keeps its first error. From then on it makes nothing and returns
// null values, so a chain of calls needs one check, at its end. The tensor ops
// are free functions, in ir/tensor_ops.h.
class Builder {
 public:
  // Starts a new program, whose ops take their locations from the C++ caller.
  Builder();
  // Appends to a function's body, at the location given to set_location.
  explicit Builder(Function& function);
  // Inserts before `op`, at its location.
  explicit Builder(Op& op);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  // ---- Whole programs.

  // Adds the next input. `type` is as in "f32[N, 768]", "f32[?]" or "f32[*]".
  Value Input(absl::string_view name, absl::string_view type,
              Caller caller = Caller());
  Value Input(absl::string_view name, const Type& type,
              Caller caller = Caller());
  // Adds the next output.
  void Output(absl::string_view name, Value value, Caller caller = Caller());
  // Ends the function with a return of the outputs.
  absl::Status FinishFunction();
  // Ends and verifies the program that Builder() started.
  absl::StatusOr<Module> Finish() &&;

  // ---- Any op.

  // Null on an error. Facts about sizes that the op needs and that can't be
  // proved become the function's requirements.
  Op* Create(OpSpec spec);
  // Create, for an op with one result.
  Value Make(OpSpec spec);
  // An elementwise op, with numbers made constants and NumPy's broadcasting.
  Value Elementwise(Opcode opcode, absl::Span<const Operand> operands,
                    Attributes attributes = {});
  // Builds a region, with its return, for an op that is created next.
  std::unique_ptr<Block> Region(absl::Span<const Type> arguments,
                                RegionBody body);

  // ---- Values from nothing.

  // A tensor whose data is part of the program.
  Value Constant(Tensor value);
  // A scalar. A number that an integer type can't hold is an error.
  Value Constant(ElementType element, const Operand& number);
  // A tensor of any shape whose elements all equal `scalar`.
  Value Full(const Type& type, const Operand& scalar);
  // Each element is its own position along `dimension`.
  Value Iota(const Type& type, int dimension, Caller caller = Caller());
  // The value of a size or an index, as a scalar.
  Value IndexValue(const Index& index, ElementType element = ElementType::kI64,
                   Caller caller = Caller());
  // Fresh random numbers at each call: in [low, high), or normal.
  Value Uniform(const Type& type, const Operand& low, const Operand& high);
  Value Normal(const Type& type, const Operand& mean, const Operand& deviation);
  // Returns the RNG's counter, then advances it by `delta`.
  Value RngGetAndUpdateState(const Type& type, int64_t delta,
                             Caller caller = Caller());
  // Reads a type whose symbols are the inputs'.
  Type ParseType(absl::string_view text, Caller caller = Caller());

  // ---- Loops and buffers.

  // A dimension over [lower, upper), with a new variable named after `stem`.
  LoopDim Dim(Iterator iterator, absl::string_view stem, const Index& lower,
              const Index& upper, const Index& step = 1);
  // Returns the output tensors, then the accumulators.
  std::vector<Value> Loop(const LoopSpec& spec, RegionBody body,
                          Caller caller = Caller());
  // Lets a computed integer scalar be used in indices and loop bounds.
  Index ToIndex(Value scalar, Caller caller = Caller());
  // A new buffer.
  Value Alloc(const Type& type, Attributes attributes = {},
              Caller caller = Caller());
  // These read and write one element of a buffer.
  Value Load(Value buffer, std::vector<Index> at, Caller caller = Caller());
  void Store(const Operand& value, Value buffer, std::vector<Index> at);

  // ---- State.

  // The first error, if any.
  const absl::Status& status() const { return status_; }
  bool ok() const { return status_.ok(); }
  // Records an error at the current location, unless there is one already.
  void Fail(const absl::Status& error);

  // Where ops are being added.
  Function& function() const { return *function_; }
  Block& block() const { return *block_; }
  // Ops go before `before`, or at the block's end if that is null.
  void SetInsertionPoint(Block& block, Op* before = nullptr);
  // The ops on either side of that point, if any. None is before it on an
  // error.
  Op* next() const { return before_; }
  Op* previous() const {
    if (!ok()) return nullptr;
    return before_ != nullptr ? before_->previous() : block_->back();
  }
  // The location that new ops get.
  const Location& location() const { return location_; }
  void set_location(Location location) { location_ = std::move(location); }
  // Moves the location to the caller's line, if Builder() made this builder.
  Builder& At(Caller caller);
  // Called with each op that is made.
  void set_listener(std::function<void(Op&)> listener) {
    listener_ = std::move(listener);
  }

 private:
  void Attach(Function& function);
  void Detach();

  std::unique_ptr<Module> own_module_;
  Function* function_ = nullptr;
  Builder* outer_ = nullptr;
  Block* block_ = nullptr;
  Op* before_ = nullptr;
  Location location_;
  absl::Status status_;
  std::vector<Value> outputs_;
  std::function<void(Op&)> listener_;
};

}  // namespace graft

#endif  // GRAFT_IR_BUILDER_H_
