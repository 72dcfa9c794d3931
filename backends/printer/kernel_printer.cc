#include "graft/backends/printer/kernel_printer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "graft/backends/printer/literals.h"
#include "graft/backends/printer/operators.h"
#include "graft/backends/printer/polling.h"
#include "graft/ir/combiner.h"
#include "graft/ir/limits.h"
#include "graft/ir/loop.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

int CountOf(const Op& kernel, absl::string_view attribute) {
  return std::max(static_cast<int>(kernel.attributes().GetInt(attribute)), 1);
}

bool IsPrintable(const Type& type) {
  if (type.is_buffer) return true;
  return !IsComplex(type.element) &&
         (type.is_scalar() ||
          (type.rank() == 1 && type.dims()[0].is_constant()));
}

// The prelude's function for an elementwise op.
std::string FunctionOf(const Op& op) {
  const absl::string_view name = op.info().cpp_name;
  if (op.Has(kNeedsType)) {
    return absl::StrCat(name, "<", NameOf(op.result().element()), ">");
  }
  return absl::StrCat(name, op.attributes().GetString("comparison_direction"));
}

class KernelPrinter {
 public:
  KernelPrinter(const Op& kernel, const Dialect& dialect)
      : kernel_(kernel),
        dialect_(dialect),
        groups_(CountOf(kernel, "groups")),
        group_size_(CountOf(kernel, "group_size")),
        indices_(code_, kernel.attributes().GetBool("narrow_indices")),
        memory_(kernel, dialect, code_, indices_) {}

  absl::StatusOr<PrintedKernel> Print() && {
    result_.threads_per_block = groups_ * group_size_;
    if (result_.threads_per_block > 1 && !dialect_.has_grid) {
      Refuse(kernel_, "its blocks have several threads, as only CUDA's do");
    }
    PrintBlock(kernel_.region());
    memory_.Finish();
    GRAFT_RETURN_IF_ERROR(status_);
    GRAFT_RETURN_IF_ERROR(kernel_.location().Annotate(indices_.status()));
    result_.body = code_.text();
    result_.buffers = memory_.parameters();
    result_.stack_bytes = memory_.private_bytes();
    result_.sizes = indices_.parameters();
    return std::move(result_);
  }

 private:
  void PrintBlock(const Block& block) {
    for (const Op& op : block) {
      if (op.num_results() > 0 && !IsPrintable(op.result().type())) {
        Refuse(op, "its result is neither a real scalar nor a vector");
      }
      if (!status_.ok()) return;
      if (!PrintAsOperator(op)) PrintOp(op);
    }
  }

  // The result stays raw, and is wrapped only where a function takes it.
  bool PrintAsOperator(const Op& op) {
    if (!dialect_.has_operators) return false;
    const std::optional<std::string> expression =
        AsOperator(op, [&](Value value) { return UseRaw(value); });
    if (!expression) return false;
    const Type& type = op.result().type();
    const std::string name = NewName(op.result());
    code_.Line("const ", RawType(type), " ", name, " = ", *expression, ";");
    if (!type.is_scalar()) {
      raw_names_[op.result()] = name;
      names_[op.result()] = absl::StrCat(SourceType(type), "{", name, "}");
    }
    return true;
  }

  void PrintOp(const Op& op) {
    switch (op.opcode()) {
      case Opcode::kConstant:  // These are printed where they are used.
      case Opcode::kView:
      case Opcode::kGlobal:
      case Opcode::kReturn:
        return;
      case Opcode::kAlloc:
        return PrintAlloc(op);
      case Opcode::kLoad:
        if (op.num_operands() > 1)
          return Define(op, memory_.Gather(op, Use(op.operand(0))));
        return memory_.Load(op, DeclareResult(op));
      case Opcode::kStore:
        return memory_.Store(op, Use(op.operand(0)));
      case Opcode::kBroadcastInDim:
        return Define(op, UseAs(op.operand(0), op.result().type()));
      case Opcode::kExtractLane:
        return Define(op,
                      absl::StrCat("Lane(", Arguments(op), ", ",
                                   op.attributes().GetInt("position"), ")"));
      case Opcode::kShuffle:
        return Define(
            op,
            absl::StrCat("Shuffle<",
                         absl::StrJoin(op.attributes().GetInts("lanes"), ", "),
                         ">(", Arguments(op), ")"));
      case Opcode::kIndexValue:
        return PrintIndexValue(op);
      case Opcode::kBindIndex:
        return PrintBindIndex(op);
      case Opcode::kCheck:
        return PrintCheck(op);
      case Opcode::kWhen:
        return PrintWhen(op);
      case Opcode::kWhile:
        return PrintWhile(op);
      case Opcode::kCase:
      case Opcode::kIf:
        return PrintBranches(op);
      case Opcode::kReduce:
        return PrintAnyLane(op);
      case Opcode::kParallel:
      case Opcode::kFor:
        return PrintLoop(op);
      case Opcode::kBarrier:
        result_.has_barrier = dialect_.has_grid;
        if (dialect_.has_grid) code_.Line("Barrier();");
        return;
      case Opcode::kGroupReduce:
        return PrintGroupReduce(op);
      default:
        return PrintElementwise(op);
    }
  }

  void PrintElementwise(const Op& op) {
    if (!op.Has(kElementwise) || op.Has(kComposite) ||
        op.attributes().GetString("compare_type") == "TOTALORDER") {
      return Refuse(op, "no pass has lowered it");
    }
    Define(op, absl::StrCat(FunctionOf(op), "(", Arguments(op), ")"));
  }

  void PrintAlloc(const Op& op) {
    if (!op.attributes().GetBool("uninitialized") ||
        !op.result().shape().StaticDims()) {
      return Refuse(op, "it must be uninitialized and of a static shape");
    }
    memory_.Alloc(op);
  }

  void PrintIndexValue(const Op& op) {
    const Type& type = op.result().type();
    auto wrapped = [&](const Index& index) {
      return absl::StrCat("Convert<", NameOf(type.element), ">(",
                          indices_.type(), "(", indices_.Print(index), "))");
    };
    const Index& value = op.attributes().GetIndex("value");
    if (type.is_scalar()) return Define(op, wrapped(value));
    const Index& lane = op.attributes().GetIndex("lane");
    if (const std::optional<LaneRamp> ramp = LaneRamp::Of(value, lane)) {
      const std::string first = wrapped(ramp->first);
      return Define(op, absl::StrCat("Ramp<", LanesOf(type), ">(", first, ", ",
                                     wrapped(ramp->stride), ")"));
    }
    indices_.Generate(DeclareResult(op), type.element, lane,
                      [&] { return wrapped(value); });
  }

  void PrintBindIndex(const Op& op) {
    const ElementType element = op.operand(0).element();
    std::string value = Use(op.operand(0));
    const auto limit = [&](const char* function, int64_t bound) {
      value = absl::StrCat("Select(", function, "(", value, ", ",
                           NameOf(element), "(", bound, ")), ", NameOf(element),
                           "(", bound, "), ", value, ")");
    };
    if (ByteWidth(element) > 4) limit("CompareGT", kLargestRuntimeIndex);
    if (ByteWidth(element) > 4 && IsSigned(element))
      limit("CompareLT", -kLargestRuntimeIndex);
    indices_.Bind(op.attributes().GetIndex("variable"),
                  absl::StrCat("Convert<", indices_.type(), ">(", value, ")"));
  }

  void PrintCheck(const Op& op) {
    const Attributes& attributes = op.attributes();
    const bool has_lane = attributes.Has("lane");
    if (has_lane) indices_.OpenLoop({attributes.GetIndex("lane")});
    std::string applies = indices_.Condition(attributes.GetIndexes("where"));
    if (!applies.empty()) applies += " && ";
    const std::string holds = Condition(attributes.GetIndexes("that"));
    code_.Line("if (", applies, "!(", holds, ")) Fail(error, ",
               result_.checks.size(), ");");
    result_.checks.push_back(&op);
    if (has_lane) code_.Close();
  }

  void PrintWhen(const Op& op) {
    code_.Open(absl::StrCat(
        "if (", Condition(op.attributes().GetIndexes("where")), ")"));
    PrintBlock(op.region(0));
    if (op.num_regions() > 1) {
      code_.Else();
      PrintBlock(op.region(1));
    }
    code_.Close();
  }

  void PrintAnyLane(const Op& op) {
    if (op.result().element() != ElementType::kBool ||
        CombiningOp(op.region(), 0) != Opcode::kOr)
      return Refuse(op, "no pass has lowered it");
    Define(op, absl::StrCat("AnyLane(", Use(op.operand(0)), ") | ",
                            Use(op.operand(1))));
  }

  void PrintBranches(const Op& op) {
    std::vector<std::string> results;
    for (const Value result : op.results())
      results.push_back(DefineVariable(result, "{}"));
    const std::string selector = Use(op.operand(0));
    const int last = op.num_regions() - 1;
    for (int i = 0; i <= last; ++i) {
      const std::string test =
          i == last
              ? ""
              : absl::StrCat("if (", selector,
                             op.Is(Opcode::kIf) ? "" : absl::StrCat(" == ", i),
                             ")");
      // Compilers limit how deeply blocks nest, so the branches form a chain.
      if (i == 0) {
        code_.Open(test);
      } else {
        code_.Else(test);
      }
      PrintBlock(op.region(i));
      for (int r = 0; r < op.num_results(); ++r)
        code_.Line(results[r], " = ", Use(op.region(i).returned()[r]), ";");
    }
    code_.Close();
  }

  // A variable for each carried value, which the regions' arguments stand for.
  std::vector<std::string> DefineCarried(const Op& op) {
    std::vector<std::string> carried;
    for (int i = 0; i < op.num_results(); ++i) {
      carried.push_back(DefineVariable(op.result(i), Use(op.operand(i))));
      for (int r = 0; r < op.num_regions(); ++r)
        names_[op.region(r).argument(i)] = carried.back();
    }
    return carried;
  }

  void PrintWhile(const Op& op) {
    const std::vector<std::string> carried = DefineCarried(op);
    code_.Open("while (true)");
    PrintBlock(op.region(0));
    code_.Line("if (!", Use(op.region(0).returned()[0]), ") break;");
    PrintBlock(op.region(1));
    Assign(carried, op.region(1));
    PrintPoll(op);
    code_.Close();
  }

  void PrintLoop(const Op& op) {
    const Block& body = op.region();
    const std::vector<std::string> carried = DefineCarried(op);
    const int depth = code_.scope().depth;
    for (const LoopDim& dim : LoopView(op).dims()) OpenDimension(dim);
    PrintBlock(body);
    Assign(carried, body);
    PrintPoll(op);
    while (code_.scope().depth > depth) code_.Close();
  }

  void PrintPoll(const Op& loop) {
    const std::optional<Poll> poll = PollOf(loop);
    if (!poll) return;
    result_.can_stop = true;
    if (!dialect_.has_grid) return code_.Line("if (Stops(stop)) break;");
    // It goes on counting when the loop is entered again.
    const std::string countdown = code_.NewName("n");
    code_.LineIn({}, absl::StrCat("u32 ", countdown, " = ",
                                  poll->trips_between_looks, ";"));
    const int voters = poll->voters == Poll::kThread  ? 1
                       : poll->voters == Poll::kGroup ? group_size_
                                                      : groups_ * group_size_;
    code_.Line("if (Stops<", voters, ", ", result_.threads_per_block, ", ",
               poll->trips_between_looks, ">(stop, ", countdown, ")) break;");
  }

  void OpenDimension(const LoopDim& dim) {
    if (dim.tag == LoopTag::kBlock) result_.blocks = dim.upper();
    if (dim.tag == LoopTag::kBlock && !dialect_.has_grid) {
      indices_.OpenLoop(dim.variable, "first_block", "end_block");
    } else if (dim.tag == LoopTag::kBlock) {
      code_.Open("");
      indices_.Bind(dim.variable, "BlockId()");
    } else if (dim.tag == LoopTag::kGroup && dialect_.has_grid) {
      OpenOwnIteration(dim, groups_, " / ");
    } else if (dim.tag == LoopTag::kThread && dialect_.has_grid) {
      OpenOwnIteration(dim, group_size_, " % ");
    } else {
      indices_.OpenLoop(dim);
    }
  }

  // Each of `count` groups or threads runs one iteration, if there are enough.
  void OpenOwnIteration(const LoopDim& dim, int count,
                        absl::string_view division) {
    std::string id = absl::StrCat("u32(ThreadId())", division, group_size_);
    if (count == groups_ * group_size_) id = "ThreadId()";
    if (count == 1) id = "0";
    code_.Open(dim.upper() == count
                   ? ""
                   : absl::StrCat("if (", indices_.type(), "(", id, ") < ",
                                  indices_.Print(dim.upper()), ")"));
    indices_.Bind(dim.variable, id);
  }

  void PrintGroupReduce(const Op& op) {
    std::vector<std::string> results;
    results.reserve(op.num_results());
    for (int i = 0; i < op.num_results(); ++i) {
      results.push_back(
          DefineVariable(op.result(i), memory_.OwnElement(op.operand(i))));
    }
    if (group_size_ == 1) return;
    const Block& combiner = op.region();
    std::vector<std::string> parameters;
    std::vector<std::string> accumulators;
    for (const Value argument : combiner.arguments()) {
      const bool accumulates = argument.position() < op.num_results();
      const std::string name = NewName(argument);
      parameters.push_back(absl::StrCat(SourceType(argument.type()),
                                        accumulates ? "& " : " ", name));
      if (accumulates) accumulators.push_back(name);
    }
    code_.Open(absl::StrCat("GroupReduce<", group_size_, ">([&](",
                            absl::StrJoin(parameters, ", "), ")"));
    PrintBlock(combiner);
    Assign(accumulators, combiner);
    code_.Close(absl::StrCat(", ", absl::StrJoin(results, ", "), ");"));
  }

  // Sets `variables`, the block's first arguments, to what it returns.
  void Assign(absl::Span<const std::string> variables, const Block& block) {
    std::vector<std::string> values;
    for (const Value value : block.returned()) {
      values.push_back(Use(value));
      // An argument may be overwritten before its own turn comes.
      if (value.op() == nullptr && value.block() == &block) {
        const std::string copy = code_.NewName("v");
        code_.Line("const ", SourceType(value.type()), " ", copy, " = ",
                   std::exchange(values.back(), copy), ";");
      }
    }
    for (size_t i = 0; i < variables.size(); ++i) {
      code_.Line(variables[i], " = ", values[i], ";");
    }
  }

  std::string Condition(absl::Span<const Index> where) {
    std::string condition = indices_.Condition(where);
    return condition.empty() ? "true" : condition;
  }

  std::string NewName(Value value) {
    return names_[value] = code_.NewName("v");
  }

  std::string DeclareResult(const Op& op) {
    return absl::StrCat("const ", SourceType(op.result().type()), " ",
                        NewName(op.result()));
  }

  void Define(const Op& op, absl::string_view expression) {
    code_.Line(DeclareResult(op), " = ", expression, ";");
  }

  std::string DefineVariable(Value value, absl::string_view first_value) {
    std::string name = NewName(value);
    code_.Line(SourceType(value.type()), " ", name, " = ", first_value, ";");
    return name;
  }

  std::string Use(Value value) {
    if (const auto found = names_.find(value); found != names_.end()) {
      return found->second;
    }
    const Op* constant = value.DefinedBy(Opcode::kConstant);
    if (constant == nullptr || !value.type().is_scalar() ||
        IsComplex(value.element())) {
      Refuse(kernel_, "it uses a tensor that is not a real scalar constant");
      return "";
    }
    return NameConstant(constant->attributes().GetTensor("value"));
  }

  std::string UseRaw(Value value) {
    if (value.type().is_scalar()) return Use(value);
    const auto found = raw_names_.find(value);
    return found != raw_names_.end() ? found->second : Use(value) + ".raw";
  }

  std::string NameConstant(const Tensor& scalar) {
    const std::string literal = SourceLiteral(scalar);
    std::string& name = constants_[literal];
    if (name.empty()) {
      name = code_.NewName("c");
      code_.LineIn(
          {}, absl::StrCat("const ", NameOf(scalar.element()), " ", name, " = ",
                           literal, ";  // ", scalar.GetReal(0)));
    }
    return name;
  }

  // With as many lanes as `type`.
  std::string UseAs(Value value, const Type& type) {
    return value.type().is_scalar() ? SplatTo(type, Use(value)) : Use(value);
  }

  std::string Arguments(const Op& op) {
    return absl::StrJoin(op.operands(), ", ", [&](std::string* out, Value v) {
      *out += UseAs(v, op.result().type());
    });
  }

  void Refuse(const Op& op, absl::string_view reason) {
    status_.Update(op.location().Annotate(
        Internal("can't generate code for ", op.info().name, ": ", reason)));
  }

  const Op& kernel_;
  const Dialect& dialect_;
  const int groups_;
  const int group_size_;
  CodeWriter code_;
  IndexPrinter indices_;
  MemoryPrinter memory_;
  absl::flat_hash_map<Value, std::string> names_;
  absl::flat_hash_map<Value, std::string> raw_names_;
  absl::flat_hash_map<std::string, std::string> constants_;
  PrintedKernel result_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<PrintedKernel> PrintKernel(const Op& kernel,
                                          const Dialect& dialect) {
  return KernelPrinter(kernel, dialect).Print();
}

}  // namespace graft
