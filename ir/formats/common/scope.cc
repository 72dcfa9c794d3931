#include "graft/ir/formats/common/scope.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/spelling.h"
#include "graft/ir/type_parser.h"

namespace graft::formats {
namespace {

absl::StatusOr<Type> ParseTypeAt(const Location& within, const Tree& text,
                                 NameResolver resolve) {
  if (!text.is_leaf()) return Expected(within, text, "a type, such as f32[N]");
  absl::StatusOr<Type> type = ParseType(text.text, resolve);
  if (!type.ok()) return Locate(within, text, type.status());
  return type;
}

absl::string_view UsersName(const Tree& name) {
  return IsNumberedName(name.text) ? "" : absl::string_view(name.text);
}

}  // namespace

absl::Status Scope::AddInputs(absl::Span<const Parameter> inputs) {
  // The user's symbols come first, so that no "?" takes one of their names.
  for (const Parameter& input : inputs) {
    const auto declare = [&](absl::string_view name) -> absl::StatusOr<Index> {
      if (name.empty()) return Index::Symbol(kOpenSize);
      builder_.function().ReserveName(name);
      if (!indices_.Find(name)) indices_.Add(name, Index::Symbol(name));
      return Index::Symbol(name);
    };
    // AddInput reports a bad type.
    ParseType(input.type.text, declare).IgnoreError();
  }
  const Location outer = location();
  for (const Parameter& input : inputs) {
    builder_.set_location({outer.file(), input.name.line});
    GRAFT_RETURN_IF_ERROR(AddInput(input));
  }
  builder_.set_location(outer);
  return absl::OkStatus();
}

absl::Status Scope::AddInput(const Parameter& input) {
  const auto resolve = [&](absl::string_view name) -> absl::StatusOr<Index> {
    if (!name.empty()) return Index::Symbol(name);
    // Messages about the size then say which input it belongs to.
    const std::string stem = input.name.text + "_size";
    return Index::Symbol(
        builder_.function().NewName(IsIdentifier(stem) ? stem : "size"));
  };
  GRAFT_ASSIGN_OR_RETURN(const Type type,
                         ParseTypeAt(location(), input.type, resolve));
  const Value value = builder_.Input(UsersName(input.name), type);
  GRAFT_RETURN_IF_ERROR(builder_.status());
  if (input.default_value != nullptr) {
    GRAFT_ASSIGN_OR_RETURN(
        builder_.function().defaults()[value.position()],
        ReadLiteral(location(), *input.default_value, &type));
  }
  return Define(input.name.AsList(), {value});
}

absl::Status Scope::Require(const Tree& fact, absl::string_view message) {
  const size_t at = std::min(fact.text.find("=="), fact.text.find("<="));
  if (at == std::string::npos) {
    return Expected(location(), fact, "a fact such as N == M or 2 <= N");
  }
  const absl::string_view text = fact.text;
  const absl::string_view a = absl::StripAsciiWhitespace(text.substr(0, at));
  const absl::string_view b = absl::StripAsciiWhitespace(text.substr(at + 2));
  // Types are the one place where only sizes may be named.
  const auto read_shape = [&](absl::string_view shape) {
    return ReadType({.line = fact.line, .text = absl::StrCat("f32", shape)});
  };
  Requirement requirement{.message = std::string(message),
                          .location = {location().file(), fact.line}};
  if (text[at] == '=' && absl::StartsWith(a, "[")) {
    GRAFT_ASSIGN_OR_RETURN(const Type first, read_shape(a));
    GRAFT_ASSIGN_OR_RETURN(const Type second, read_shape(b));
    requirement.kind = Requirement::kSameShape;
    requirement.first = first.shape;
    requirement.second = second.shape;
  } else {
    requirement.kind =
        text[at] == '=' ? Requirement::kEqual : Requirement::kAtMost;
    GRAFT_ASSIGN_OR_RETURN(
        requirement.a, ReadIndex({.line = fact.line, .text = std::string(a)}));
    GRAFT_ASSIGN_OR_RETURN(
        requirement.b, ReadIndex({.line = fact.line, .text = std::string(b)}));
    if (!requirement.a.IsSize() || !requirement.b.IsSize()) {
      return Fault(location(), fact, "a requirement may name only sizes");
    }
  }
  builder_.function().Require(std::move(requirement));
  return absl::OkStatus();
}

absl::StatusOr<Value> Scope::ReadValue(const Tree& name) const {
  if (name.kind != Tree::kString) return Expected(location(), name, "a name");
  if (const Value* value = values_.Find(name.text)) return *value;
  return Locate(location(), name, UnknownName(name.text));
}

absl::StatusOr<Type> Scope::ReadType(const Tree& type, bool open) const {
  const auto resolve = [&](absl::string_view name) -> absl::StatusOr<Index> {
    if (name.empty()) {
      if (open) return Index::Symbol(kOpenSize);
      return Invalid("'?' and a bare '*' have no meaning here; name the size ",
                     "in an input's type, as in f32[N] or f32[*s]");
    }
    if (const Index* index = indices_.Find(name)) return *index;
    std::vector<absl::string_view> names;
    indices_.AppendNames(names);
    return Invalid("no input has the size '", name, "'",
                   DidYouMean(name, names));
  };
  return ParseTypeAt(location(), type, resolve);
}

absl::StatusOr<Index> Scope::ReadIndex(const Tree& index) {
  if (!index.is_leaf()) {
    return Expected(location(), index, "an integer or an index expression");
  }
  absl::StatusOr<Index> result = ParseIndex(
      index.text,
      [&](absl::string_view name) { return ResolveIndexName(name); });
  GRAFT_RETURN_IF_ERROR(builder_.status());
  if (!result.ok()) return Locate(location(), index, result.status());
  return result;
}

absl::StatusOr<Index> Scope::ResolveIndexName(absl::string_view name) {
  if (name.empty()) return Invalid("'?' has no meaning in an index");
  if (const Index* index = indices_.Find(name)) return *index;
  const Value* value = values_.Find(name);
  if (value == nullptr) return UnknownName(name);
  if (!value->type().is_scalar() || !IsInteger(value->element())) {
    return Invalid("'", name, "' is ", value->type().ToString(),
                   ", but an index can name only an integer scalar");
  }
  const auto* bound = bound_.Find(name);
  if (bound != nullptr && bound->first == *value) return bound->second;
  Index index = builder_.ToIndex(*value);
  bound_.Add(name, {*value, index});
  return index;
}

absl::Status Scope::UnknownName(absl::string_view name) const {
  std::vector<absl::string_view> names;
  values_.AppendNames(names);
  indices_.AppendNames(names);
  const std::string hint = IsNumberedName(name) ? "" : DidYouMean(name, names);
  return Invalid("unknown name '", Excerpt(name), "'",
                 hint.empty() ? "; a name is defined before its use" : hint);
}

absl::StatusOr<Index> Scope::DeclareVariable(const Tree& name,
                                             const Index& lower,
                                             const Index& upper) {
  if (!IsIdentifier(name.text)) {
    return Expected(location(), name, "an identifier");
  }
  Index variable = Index::Variable(name.text, lower, upper);
  builder_.function().ReserveName(name.text);
  indices_.Add(name.text, variable);
  return variable;
}

absl::Status Scope::ReadOp(absl::Span<const Tree> names, Reader read) {
  const int outer_indices = indices_.mark();
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Value> results, read());
  GRAFT_RETURN_IF_ERROR(builder_.status());
  indices_.ForgetSince(outer_indices);
  const Op* op = builder_.block().back();
  if (op != nullptr && op->Is(Opcode::kBindIndex)) {
    const Index& index = op->attributes().GetIndex("variable");
    indices_.Add(index.AsAtom()->name, index);
  }
  if (!names.empty() && names.size() != results.size()) {
    return location().Annotate(Invalid("the op has ", results.size(),
                                       " result(s), but ", names.size(),
                                       " name(s) are given"));
  }
  return Define(names, results);
}

absl::StatusOr<std::unique_ptr<Block>> Scope::ReadRegion(
    absl::Span<const Tree> names, absl::Span<const Type> types, Reader read) {
  const Location op_location = location();
  const int outer_start = std::exchange(block_start_, values_.mark());
  const int outer_indices = indices_.mark();
  const int outer_bound = bound_.mark();
  absl::Status status;
  std::unique_ptr<Block> region = builder_.Region(
      types, [&](absl::Span<const Value> arguments) -> std::vector<Value> {
        status = builder_.ok() ? Define(names, arguments) : builder_.status();
        if (!status.ok()) return {};
        absl::StatusOr<std::vector<Value>> yielded = read();
        status = yielded.status();
        return std::move(yielded).value_or(std::vector<Value>());
      });
  GRAFT_RETURN_IF_ERROR(status);
  GRAFT_RETURN_IF_ERROR(builder_.status());
  bound_.ForgetSince(outer_bound);
  indices_.ForgetSince(outer_indices);
  values_.ForgetSince(std::exchange(block_start_, outer_start));
  builder_.set_location(op_location);
  return region;
}

absl::StatusOr<std::vector<Value>> Scope::Create(OpSpec spec) {
  const Op* op = builder_.Create(std::move(spec));
  if (op == nullptr) return builder_.status();
  return op->results();
}

absl::Status Scope::Define(absl::Span<const Tree> names,
                           absl::Span<const Value> values) {
  for (size_t i = 0; i < names.size(); ++i) {
    const Tree& name = names[i];
    if (name.kind != Tree::kString || name.text.empty()) {
      return Expected(location(), name, "a name");
    }
    if (values_.Find(name.text, block_start_) != nullptr) {
      return Fault(location(), name, "the name '", name.text,
                   "' is already in use");
    }
    // A shorthand may return its operand, which keeps its own name.
    if (values[i].name().empty()) values[i].set_name(UsersName(name));
    values_.Add(name.text, values[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<const OpInfo*> ReadOpName(
    const Location& within, const Tree& name,
    std::vector<absl::string_view> shorthands) {
  if (const OpInfo* info = FindOp(name.text)) return info;
  std::vector<absl::string_view> names = std::move(shorthands);
  std::string hint;
  for (const OpInfo& info : AllOps()) {
    names.push_back(info.name);
    // "exp" and "cos" are far from StableHLO's names in letters only.
    if (absl::EqualsIgnoreCase(name.text, info.cpp_name)) {
      hint = absl::StrCat("; did you mean '", info.name, "'?");
    }
  }
  return Fault(within, name, "unknown op '", Excerpt(name.text), "'",
               hint.empty() ? DidYouMean(name.text, names) : hint);
}

}  // namespace graft::formats
