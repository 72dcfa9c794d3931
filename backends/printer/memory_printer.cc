#include "graft/backends/printer/memory_printer.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_join.h"
#include "graft/backends/printer/literals.h"
#include "graft/ir/loop.h"

namespace graft {
namespace {

std::string Reversed(const std::string& vector, int64_t lanes) {
  std::vector<int64_t> order;
  for (int64_t lane = lanes - 1; lane >= 0; --lane) order.push_back(lane);
  return absl::StrCat("Shuffle<", absl::StrJoin(order, ", "), ">(", vector,
                      ", ", vector, ")");
}

std::string OrZero(const std::string& condition, const std::string& load,
                   const Type& type) {
  if (condition.empty()) return load;
  return absl::StrCat(condition, " ? ", load, " : ", SourceZero(type));
}

std::string If(const std::string& condition) {
  return condition.empty() ? "" : absl::StrCat("if (", condition, ") ");
}

}  // namespace

// One load or store.
struct MemoryPrinter::Access {
  bool UsesLane() const {
    auto uses = [&](const Index& e) { return e.Uses(lane.AsAtom()->name); };
    return uses(offset) || std::any_of(where.begin(), where.end(), uses);
  }

  Memory memory;
  Type type;  // Of all that is read or written.
  Index lane;
  Index offset;
  std::vector<Index> where;
};

// A vector access to neighbouring elements. Lanes count in memory's order.
struct MemoryPrinter::Contiguous {
  static std::optional<Contiguous> Of(const Access& access);
  // Keeps the lanes l for which at_zero + stride * l is at least 0.
  void Require(const Index& at_zero, int64_t stride);
  bool is_partial() const { return first || end; }
  // The closing arguments of LoadLanes or StoreLanes, if it is partial.
  std::string LaneRange(IndexPrinter& indices) const;
  const char* Aligned() const {
    return offset.DivideExactly(lanes) ? "true" : "false";
  }

  int64_t lanes;
  bool is_reversed;
  Index offset;
  std::vector<Index> guards = {};  // Conditions that all lanes share.
  std::optional<Index> first = {};
  std::optional<Index> end = {};
};

std::optional<MemoryPrinter::Contiguous> MemoryPrinter::Contiguous::Of(
    const Access& access) {
  if (access.type.is_scalar()) return std::nullopt;
  const std::optional<LaneRamp> ramp = LaneRamp::Of(access.offset, access.lane);
  if (!ramp || (ramp->stride != 1 && ramp->stride != -1)) return std::nullopt;
  const int64_t lanes = LanesOf(access.type);
  const int64_t direction = ramp->stride.constant();
  const int64_t lowest_lane = direction > 0 ? 0 : lanes - 1;
  Contiguous run = {lanes, direction < 0, ramp->first - lowest_lane};
  for (const Index& condition : access.where) {
    const std::optional<LaneRamp> test = LaneRamp::Of(condition, access.lane);
    if (!test || !test->stride.is_constant()) return std::nullopt;
    run.Require(test->first + test->stride * lowest_lane,
                test->stride.constant() * direction);
  }
  return run;
}

void MemoryPrinter::Contiguous::Require(const Index& at_zero, int64_t stride) {
  // A boundary that lies between two vectors keeps all the lanes or none.
  const bool is_between_vectors =
      (stride == 1 && at_zero.DivideExactly(lanes)) ||
      (stride == -1 && (at_zero + 1).DivideExactly(lanes));
  if (stride == 0 || is_between_vectors) {
    guards.push_back(at_zero);
  } else if (stride > 0) {
    const Index bound = CeilDiv(-at_zero, stride);
    first = first ? Max(*first, bound) : bound;
  } else {
    const Index bound = FloorDiv(at_zero, -stride) + 1;
    end = end ? Min(*end, bound) : bound;
  }
}

std::string MemoryPrinter::Contiguous::LaneRange(IndexPrinter& indices) const {
  if (!is_partial()) return "";
  const std::string from = indices.Print(first.value_or(0));
  return absl::StrCat(", ", from, ", ", indices.Print(end.value_or(lanes)));
}

MemoryPrinter::MemoryPrinter(const Op& kernel, const Dialect& dialect,
                             CodeWriter& code, IndexPrinter& indices)
    : dialect_(&dialect), code_(&code), indices_(&indices) {
  kernel.region().Walk([&](const Op& op) {
    for (Value buffer : WrittenBuffers(op)) written_.insert(RootOf(buffer));
  });
}

void MemoryPrinter::Alloc(const Op& op) {
  const Value buffer = op.result();
  const std::string& space = op.attributes().GetString("space");
  const bool is_shared = space == "shared" && dialect_->has_grid;
  const Memory memory = {code_->NewName("a"), buffer.element(),
                         is_shared ? "kShared" : "kLocal", space == "register"};
  const Index elements = Product(
      absl::MakeSpan(buffer.dims()).subspan(memory.is_register ? 1 : 0));
  const int64_t count = std::max<int64_t>(elements.constant(), 1);
  if (is_shared) {
    code_->Line("GRAFT_SHARED(", NameOf(memory.element), ", ", memory.pointer,
                ", ", count, ");");
  } else {
    code_->Line("alignas(", dialect_->array_alignment, ") ",
                NameOf(memory.element), " ", memory.pointer, "[", count, "];");
    private_bytes_ += count * ByteWidth(memory.element);
  }
  roots_[buffer] = memory;
}

void MemoryPrinter::Load(const Op& op, absl::string_view declaration) {
  const Access access = AccessOf(op, op.operand(0));
  if (access.type.is_scalar() || !access.UsesLane()) {
    code_->Line(declaration, " = ", SplatTo(access.type, LoadScalar(access)),
                ";");
  } else if (const std::optional<Contiguous> run = Contiguous::Of(access)) {
    if (const int64_t ahead = op.attributes().GetInt("prefetch")) {
      code_->Line("Prefetch(",
                  indices_->Address(access.memory.pointer, run->offset + ahead),
                  ");");
    }
    code_->Line(declaration, " = ", LoadContiguous(access, *run), ";");
  } else {
    indices_->Generate(declaration, access.type.element, access.lane,
                       [&] { return LoadScalar(access); });
  }
}

std::string MemoryPrinter::Gather(const Op& op, absl::string_view offsets) {
  const Access access = AccessOf(op, op.operand(1));
  const std::string load = absl::StrCat(
      "Gather(", indices_->Address(access.memory.pointer, access.offset), ", ",
      offsets, ")");
  return OrZero(indices_->Condition(access.where), load, access.type);
}

void MemoryPrinter::Store(const Op& op, const std::string& value) {
  const Access access = AccessOf(op, op.operand(1));
  const bool is_uniform = op.operand(0).type().is_scalar();
  if (access.type.is_scalar()) {
    StoreScalar(access, value);
  } else if (const std::optional<Contiguous> run = Contiguous::Of(access)) {
    const std::string vector = is_uniform         ? SplatTo(access.type, value)
                               : run->is_reversed ? Reversed(value, run->lanes)
                                                  : value;
    StoreContiguous(access, *run, vector,
                    op.attributes().GetIndex("streaming"));
  } else {
    indices_->OpenLoop({.variable = access.lane, .tag = LoopTag::kUnroll});
    StoreScalar(access, is_uniform
                            ? value
                            : absl::StrCat("Lane(", value, ", ",
                                           indices_->Print(access.lane), ")"));
    code_->Close();
  }
}

std::string MemoryPrinter::OwnElement(Value buffer) {
  return LoadScalar({MemoryOf(buffer), Type::Scalar(buffer.element())});
}

void MemoryPrinter::Finish() {
  if (has_streamed_) code_->Line("FinishStreaming();");
}

// Several ops may name one global.
Value MemoryPrinter::RootOf(Value buffer) {
  const Value root = RootBuffer(buffer);
  const Op* global = root.DefinedBy(Opcode::kGlobal);
  if (global == nullptr) return root;
  return globals_.try_emplace(global->attributes().GetString("name"), root)
      .first->second;
}

MemoryPrinter::Memory MemoryPrinter::MemoryOf(Value buffer) {
  const Value root = RootOf(buffer);
  const bool is_written = written_.contains(root);
  const std::string type =
      absl::StrCat(is_written ? "" : "const ", NameOf(buffer.element()), "*");
  if (!roots_.contains(root)) {
    parameters_.push_back({root, type, code_->NewName("b"), is_written});
    roots_[root] = {parameters_.back().name, buffer.element(),
                    is_written ? "kGlobal" : "kInput"};
  }
  Memory memory = roots_[root];
  if (memory.element != buffer.element()) {
    memory.pointer = absl::StrCat("(", type, ")", memory.pointer);
  }
  return memory;
}

MemoryPrinter::Access MemoryPrinter::AccessOf(const Op& op, Value buffer) {
  const Attributes& attributes = op.attributes();
  Access access = {MemoryOf(buffer), Type::Scalar(buffer.element())};
  if (attributes.Has("lane")) {
    access.lane = attributes.GetIndex("lane");
    access.type.shape = Shape({access.lane.AsAtom()->b});
  }
  const size_t dropped = access.memory.is_register ? 1 : 0;
  access.offset =
      Linearize(absl::MakeSpan(attributes.GetIndexes("at")).subspan(dropped),
                absl::MakeSpan(buffer.dims()).subspan(dropped));
  access.where = attributes.GetIndexes("where");
  return access;
}

std::string MemoryPrinter::LoadScalar(const Access& access) {
  const std::string address =
      indices_->Address(access.memory.pointer, access.offset);
  const std::string load = absl::StrCat(
      dialect_->has_operators ? "*"
                              : absl::StrCat("Load<", access.memory.space, ">"),
      "(", address, ")");
  return OrZero(indices_->Condition(access.where), load,
                Type::Scalar(access.type.element));
}

std::string MemoryPrinter::LoadContiguous(const Access& access,
                                          const Contiguous& run) {
  const std::string address =
      indices_->Address(access.memory.pointer, run.offset);
  const std::string load =
      absl::StrCat(run.is_partial() ? "LoadLanes<" : "LoadVector<",
                   access.memory.space, ", ", run.lanes, ", ", run.Aligned(),
                   ">(", address, run.LaneRange(*indices_), ")");
  std::string vector =
      OrZero(indices_->Condition(run.guards), load, access.type);
  if (!run.is_reversed) return vector;
  const std::string name = code_->NewName("v");
  code_->Line("const ", SourceType(access.type), " ", name, " = ", vector, ";");
  return Reversed(name, run.lanes);
}

void MemoryPrinter::StoreScalar(const Access& access, absl::string_view value) {
  const std::string address =
      indices_->Address(access.memory.pointer, access.offset);
  const std::string guard = If(indices_->Condition(access.where));
  if (dialect_->has_operators) {
    code_->Line(guard, "*(", address, ") = ", value, ";");
  } else {
    code_->Line(guard, "Store<", access.memory.space, ">(", address, ", ",
                value, ");");
  }
}

void MemoryPrinter::StoreContiguous(const Access& access, const Contiguous& run,
                                    const std::string& vector,
                                    const Index& streaming) {
  const std::string address =
      indices_->Address(access.memory.pointer, run.offset);
  const std::string call =
      absl::StrCat("<", access.memory.space, ", ", run.Aligned(), ">(", address,
                   ", ", vector, run.LaneRange(*indices_), ")");
  const std::string guard = If(indices_->Condition(run.guards));
  if (run.is_partial()) {
    code_->Line(guard, "StoreLanes", call, ";");
  } else if (streaming.is_constant() && streaming.constant() <= 0) {
    code_->Line(guard, "StoreVector", call, ";");
  } else {
    has_streamed_ = true;
    if (streaming.is_constant()) {
      code_->Line(guard, "StoreStreaming", call, ";");
    } else {
      code_->Line(guard, indices_->Print(streaming), " > 0 ? StoreStreaming",
                  call, " : StoreVector", call, ";");
    }
  }
}

}  // namespace graft
