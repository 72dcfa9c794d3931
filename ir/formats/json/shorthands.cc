#include "graft/ir/formats/json/shorthands.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graft/ir/formats/json/arguments.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"

namespace graft::formats {
namespace {

using Results = absl::StatusOr<std::vector<Value>>;

bool Matches(const Type& declared, const Type& actual) {
  if (declared.WithShape(actual.shape) != actual) return false;
  if (declared.shape == actual.shape) return true;
  if (!declared.shape.is_ranked()) return IsOpen(declared);
  return actual.shape.is_ranked() &&
         std::equal(declared.dims().begin(), declared.dims().end(),
                    actual.dims().begin(), actual.dims().end(),
                    [](const Index& a, const Index& b) {
                      return a == b || a.Uses(Scope::kOpenSize);
                    });
}

// Checks results that were made without the types that the node declares.
Results Checked(Scope& scope, const std::vector<Type>& declared,
                std::vector<Value> results) {
  GRAFT_RETURN_IF_ERROR(scope.builder().status());
  if (!declared.empty() && declared.size() != results.size()) {
    return scope.location().Annotate(Invalid("the op has ", results.size(),
                                             " result(s), but 'type' gives ",
                                             declared.size()));
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    if (Matches(declared[i], results[i].type())) continue;
    return scope.location().Annotate(
        Invalid("the result is ", results[i].type().ToString(),
                ", but 'type' says ", declared[i].ToString()));
  }
  return results;
}

// True if the ranks differ, or a 1 must stretch, in all but the `last` sizes.
// Unstretched, the op's result has the shape `own`. A node that declares that,
// as a printed one does, leaves a 1 alone if the other size is required to
// be 1.
bool NeedsBroadcast(const OpSpec& op, const Shape& own, const Shape& other,
                    int last = 0) {
  if (own.rank() != other.rank()) return true;
  const Function& function = op.operands[0].block()->function();
  const bool declares_own = op.types.size() == 1 && op.types[0].shape == own;
  for (int i = 0; i < own.rank() - last; ++i) {
    const Index& a = own.dims()[i];
    const Index& b = other.dims()[i];
    if ((a == Index(1)) == (b == Index(1))) continue;
    if (!declares_own || !function.Requires({Requirement::kEqual, a, b}))
      return true;
  }
  return false;
}

bool ElementwiseNeedsBroadcast(const OpSpec& op) {
  const Shape* first = nullptr;
  for (const Value operand : op.operands) {
    if (operand.rank() == 0) continue;
    if (first == nullptr) first = &operand.shape();
    if (NeedsBroadcast(op, *first, operand.shape())) return true;
  }
  return false;
}

Value BroadcastSolve(const OpSpec& op) {
  const Attributes& attributes = op.attributes;
  SolveOptions options{.left_side = attributes.GetBool("left_side"),
                       .lower = attributes.GetBool("lower"),
                       .unit_diagonal = attributes.GetBool("unit_diagonal")};
  const std::string& transpose = attributes.GetString("transpose_a");
  if (transpose == "TRANSPOSE") options.transpose_a = SolveOptions::kTranspose;
  if (transpose == "ADJOINT") options.transpose_a = SolveOptions::kAdjoint;
  return TriangularSolve(op.operands[0], op.operands[1], options);
}

Value ReduceByName(Builder& builder, absl::string_view name, const OpSpec& op,
                   Value x, std::vector<int64_t> axes, ReducedDims keep) {
  if (name == "sum") return Sum(x, std::move(axes), keep);
  if (name == "max") return Max(x, std::move(axes), keep);
  if (name == "min") return Min(x, std::move(axes), keep);
  if (name == "mean") return Mean(x, std::move(axes), keep);
  const Opcode combiner = FindOp(op.attributes.GetString("combiner"))->opcode;
  const Value reduced = ReduceWith(combiner, x, std::move(axes), keep);
  if (op.operands.size() == 1) return reduced;
  return builder.Elementwise(combiner, {op.operands[1], reduced});
}

// The position of a loop's first accumulator among its operands.
size_t FirstAccumulator(const OpSpec& loop) {
  const auto size = static_cast<int64_t>(loop.operands.size());
  const auto count = [&](absl::string_view name) {
    return std::clamp<int64_t>(loop.attributes.GetInt(name), 0, size);
  };
  return std::min(count("inputs") + count("outputs"), size);
}

// (accumulators..., contributions...) for the operands from `first` on.
std::vector<Type> CombinerTypes(const OpSpec& op, size_t first) {
  std::vector<Type> types;
  for (int copy = 0; copy < 2; ++copy) {
    for (size_t i = first; i < op.operands.size(); ++i) {
      types.push_back(op.operands[i].type());
    }
  }
  return types;
}

// Of a scatter, a select_and_scatter or a sort, which work on pairs of
// elements.
std::vector<Type> ElementPairTypes(const OpSpec& op) {
  const bool is_sort = op.opcode == Opcode::kSort;
  const size_t count = op.operands.size() / (is_sort ? 1 : 2);
  std::vector<Type> types(2 * count);
  for (size_t i = 0; i < types.size(); ++i) {
    const size_t operand = is_sort ? i / 2 : i % count;
    const bool is_of_source =
        op.opcode == Opcode::kSelectAndScatter && !op.regions.empty();
    types[i] = Type::Scalar(op.operands[is_of_source ? 1 : operand].element());
  }
  return types;
}

}  // namespace

Results CreateWithBroadcasts(Scope& scope, OpSpec op) {
  const OpInfo& info = InfoOf(op.opcode);
  const bool well_formed =
      std::ssize(op.operands) == info.operands.most && op.regions.empty();
  if (well_formed && info.Has(kElementwise) && ElementwiseNeedsBroadcast(op)) {
    const std::vector<Operand> operands(op.operands.begin(), op.operands.end());
    return Checked(
        scope, op.types,
        {scope.builder().Elementwise(op.opcode, operands, op.attributes)});
  }
  if (well_formed && op.opcode == Opcode::kTriangularSolve &&
      NeedsBroadcast(op, op.operands[1].shape(), op.operands[0].shape(), 2)) {
    return Checked(scope, op.types, {BroadcastSolve(op)});
  }
  if (std::none_of(op.types.begin(), op.types.end(), IsOpen)) {
    return scope.Create(std::move(op));
  }
  const std::vector<Type> declared = std::exchange(op.types, {});
  if (well_formed && info.Has(kElementwise) && info.Has(kNeedsType)) {
    op.types = {op.operands[0].type().WithElement(declared[0].element)};
  }
  GRAFT_ASSIGN_OR_RETURN(std::vector<Value> results,
                         scope.Create(std::move(op)));
  return Checked(scope, declared, std::move(results));
}

Results CreateReduction(Scope& scope, absl::string_view name,
                        const OpSpec& op) {
  const auto fault = [&](absl::string_view message) {
    return scope.location().Annotate(Invalid(name, message));
  };
  const bool has_initial_value = name == "reduce" && op.operands.size() == 2 &&
                                 op.operands[1].type().is_scalar();
  if (op.operands.size() != 1 && !has_initial_value) {
    return fault(
        name == "reduce"
            ? " with a combiner takes a tensor, and perhaps a scalar"
            : " takes one argument; of two, use add, maximum or minimum");
  }
  Value x = op.operands[0];
  const bool keep = op.attributes.GetBool("keep_dims");
  const bool all = !op.attributes.Has("dimensions");
  if (!x.shape().is_ranked()) {
    if (keep || !all) {
      return fault(
          " of an unranked tensor gives a scalar, so it takes neither "
          "'dimensions' nor 'keep_dims'");
    }
    x = Flatten(x);
  }
  std::vector<int64_t> axes = op.attributes.GetInts("dimensions");
  if (all) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  GRAFT_RETURN_IF_ERROR(scope.builder().status());
  return Checked(scope, op.types,
                 {ReduceByName(scope.builder(), name, op, x, std::move(axes),
                               keep ? kKeepDims : kDropDims)});
}

Results CreateMatMul(Scope& scope, const OpSpec& op) {
  if (op.operands.size() != 2)
    return scope.location().Annotate(Invalid("matmul takes two arguments"));
  return Checked(scope, op.types, {MatMul(op.operands[0], op.operands[1])});
}

Results CreateIndexing(Scope& scope, const IndexingShorthand& shorthand,
                       const OpSpec& op) {
  if (std::ssize(op.operands) != shorthand.arguments) {
    return scope.location().Annotate(
        Invalid(shorthand.name,
                FindOp(shorthand.name) ? " with no regions" : "", " takes ",
                shorthand.arguments, " argument(s), not ", op.operands.size()));
  }
  return Checked(scope, op.types, {shorthand.build(op)});
}

void AddNamedCombiner(Builder& builder, OpSpec& loop) {
  const OpInfo* combiner = FindOp(loop.attributes.GetString("combiner"));
  if (combiner == nullptr) return;
  loop.attributes.Erase("combiner");
  loop.regions.push_back(builder.Region(
      CombinerTypes(loop, FirstAccumulator(loop)),
      [&](absl::Span<const Value> arguments) {
        std::vector<Value> combined(arguments.size() / 2);
        for (size_t i = 0; i < combined.size(); ++i) {
          combined[i] =
              builder.Make({combiner->opcode,
                            {arguments[i], arguments[combined.size() + i]}});
        }
        return combined;
      }));
}

std::vector<Type> NextRegionTypes(const OpSpec& op, bool has_combiner) {
  if (op.opcode == Opcode::kScatter || op.opcode == Opcode::kSelectAndScatter ||
      op.opcode == Opcode::kSort) {
    return ElementPairTypes(op);
  }
  if (op.opcode == Opcode::kReduce || op.opcode == Opcode::kReduceWindow) {
    return CombinerTypes(op, op.operands.size() / 2);
  }
  if (op.opcode == Opcode::kWhile || op.opcode == Opcode::kRepeat) {
    return TypesOf(op.operands);
  }
  if (!InfoOf(op.opcode).Has(kLoop)) return {};
  const size_t buffers = FirstAccumulator(op);
  if (!op.regions.empty()) return CombinerTypes(op, buffers);
  std::vector<Type> types = TypesOf(op.operands);
  for (size_t i = 0; i < buffers; ++i) types[i].is_buffer = true;
  if (has_combiner) types.resize(buffers);
  return types;
}

}  // namespace graft::formats
