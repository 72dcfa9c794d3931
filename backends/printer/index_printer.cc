#include "graft/backends/printer/index_printer.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// C++ has no literal for the least i64, which wraps to its own magnitude.
std::string MagnitudeOf(int64_t number) {
  if (number == std::numeric_limits<int64_t>::min()) return "(i64(1) << 63)";
  return absl::StrCat(number < 0 ? -number : number);
}

void AppendTerm(std::string& sum, bool negative, absl::string_view magnitude) {
  if (sum.empty()) {
    absl::StrAppend(&sum, negative ? "-" : "", magnitude);
  } else {
    absl::StrAppend(&sum, negative ? " - " : " + ", magnitude);
  }
}

std::string Grouped(const std::string& text) {
  return absl::StrContains(text, ' ') ? absl::StrCat("(", text, ")") : text;
}

}  // namespace

std::optional<LaneRamp> LaneRamp::Of(const Index& index, const Index& lane) {
  const std::optional<Index> stride = index.StrideOf(lane.AsAtom()->name);
  if (!stride) return std::nullopt;
  return LaneRamp{index - *stride * lane, *stride};
}

std::string IndexPrinter::Condition(absl::Span<const Index> where) {
  std::vector<std::string> tests;
  for (const Index& index : where) {
    if (index.is_constant() && index.constant() >= 0) continue;
    tests.push_back(Print(index) + " >= 0");
  }
  return absl::StrJoin(tests, " && ");
}

std::string IndexPrinter::Address(absl::string_view pointer,
                                  const Index& offset) {
  std::string address(pointer);
  const int64_t constant = offset.constant();
  if (!offset.is_constant()) {
    AppendTerm(address, false, Grouped(Print(offset - constant)));
  }
  if (constant != 0) AppendTerm(address, constant < 0, MagnitudeOf(constant));
  return address;
}

std::string IndexPrinter::Bind(const Index& variable, absl::string_view value) {
  std::string name = code_->NewName("i");
  code_->Line("const ", type(), " ", name, " = ", value, ";");
  Declare(variable, name);
  return name;
}

void IndexPrinter::OpenLoop(const LoopDim& dim) {
  const std::string first = Print(dim.lower());
  const std::string end = Print(dim.upper());
  // A step that is not positive fails a check, and the loop must still end.
  OpenLoop(dim.variable, first, end, Max(dim.step, 1),
           dim.tag == LoopTag::kUnroll);
}

void IndexPrinter::OpenLoop(const Index& variable, absl::string_view first,
                            absl::string_view end, const Index& step,
                            bool unroll) {
  const std::string name = code_->NewName("i");
  std::string increment = Print(step);
  if (!step.IsSize()) {
    // A step that the program computes could wrap the variable round.
    increment =
        absl::StrCat("IndexMin(", increment, ", ", end, " - ", name, ")");
  }
  code_->Open(absl::StrCat(unroll ? "GRAFT_UNROLL " : "", "for (", type(), " ",
                           name, " = ", first, "; ", name, " < ", end, "; ",
                           name, " += ", increment, ")"));
  Declare(variable, name);
}

void IndexPrinter::Generate(absl::string_view declaration,
                            ElementType element_type, const Index& lane,
                            absl::FunctionRef<std::string()> element) {
  const std::string name = code_->NewName("i");
  code_->Open(absl::StrCat(declaration, " = Generate<", NameOf(element_type),
                           ", ", lane.AsAtom()->b.constant(), ">([&](", type(),
                           " ", name, ")"));
  Declare(lane, name);
  code_->Line("return ", element(), ";");
  code_->Close(");");
}

// Terms and factors go from the outermost scope inwards, so that the C++
// compiler finds what is invariant, or shared, at the front.
IndexPrinter::Printed IndexPrinter::Sum(const Index& index) {
  std::vector<std::pair<Printed, bool>> terms;
  for (const Term& term : index.terms()) {
    terms.emplace_back(Magnitude(term), term.coefficient < 0);
  }
  std::stable_sort(terms.begin(), terms.end(),
                   [](const auto& a, const auto& b) {
                     return std::pair(a.first.scope.depth, a.second) <
                            std::pair(b.first.scope.depth, b.second);
                   });
  Printed sum;
  for (const auto& [term, negative] : terms) {
    AppendTerm(sum.text, negative, term.text);
    sum.scope = term.scope;
  }
  if (index.constant() != 0 || terms.empty()) {
    AppendTerm(sum.text, index.constant() < 0, MagnitudeOf(index.constant()));
  }
  return sum;
}

IndexPrinter::Printed IndexPrinter::Magnitude(const Term& term) {
  std::vector<Printed> factors;
  if (term.coefficient != 1 && term.coefficient != -1) {
    factors.push_back({MagnitudeOf(term.coefficient), {}});
  }
  for (const AtomPtr& atom : term.factors) factors.push_back(Name(atom));
  std::stable_sort(factors.begin(), factors.end(),
                   [](const Printed& a, const Printed& b) {
                     return a.scope.depth < b.scope.depth;
                   });
  Printed product = {"", factors.back().scope};
  for (const Printed& factor : factors) {
    absl::StrAppend(&product.text, product.text.empty() ? "" : " * ",
                    factor.text);
  }
  return product;
}

IndexPrinter::Printed IndexPrinter::Name(const AtomPtr& atom) {
  if (atom->is_named()) {
    const auto found = names_.find(atom->name);
    if (found != names_.end() && code_->IsOpen(found->second.scope)) {
      return found->second;
    }
    if (atom->kind == Atom::kSymbol) return NewParameter(atom);
    status_.Update(Internal("'", atom->name, "' is not bound in the kernel"));
    return {};
  }
  const auto found = computed_.find(atom);
  if (found != computed_.end() && code_->IsOpen(found->second.scope)) {
    return found->second;
  }
  const Printed value = Compute(*atom);
  const std::string name = code_->NewName("t");
  code_->LineIn(value.scope, absl::StrCat("const ", type(), " ", name, " = ",
                                          value.text, ";"));
  return computed_[atom] = {name, value.scope};
}

IndexPrinter::Printed IndexPrinter::NewParameter(const AtomPtr& symbol) {
  const std::string name = code_->NewName("s");
  const std::string parameter = narrow_ ? "wide_" + name : name;
  if (narrow_) {
    code_->LineIn({}, absl::StrCat("const i32 ", name, " = ", parameter, ";"));
  }
  parameters_.push_back({Index::Of(symbol), parameter});
  return names_[symbol->name] = {name, {}};
}

IndexPrinter::Printed IndexPrinter::Compute(const Atom& atom) {
  if (atom.kind == Atom::kOverflow) {
    status_.Update(Invalid("an index does not fit in 64 bits"));
    return {};
  }
  auto typed = [&](const Index& index) {
    Printed operand = Sum(index);
    if (index.is_constant()) {
      operand.text = absl::StrCat(type(), "(", operand.text, ")");
    }
    return operand;
  };
  const Printed a = typed(atom.a);
  const Printed b = typed(atom.b);
  const CodeWriter::Scope scope =
      a.scope.depth > b.scope.depth ? a.scope : b.scope;
  if (atom.kind == Atom::kFloorDiv || atom.kind == Atom::kMod) {
    return {Division(atom, a.text, b.text), scope};
  }
  return {absl::StrCat(atom.kind == Atom::kMin ? "IndexMin(" : "IndexMax(",
                       a.text, ", ", b.text, ")"),
          scope};
}

std::string IndexPrinter::Division(const Atom& atom, const std::string& a,
                                   const std::string& b) const {
  const bool is_mod = atom.kind == Atom::kMod;
  const uint64_t constant =
      atom.b.is_constant() ? std::max<int64_t>(atom.b.constant(), 0) : 0;
  if (std::has_single_bit(constant)) {
    return is_mod
               ? absl::StrCat(Grouped(a), " & ", constant - 1)
               : absl::StrCat(Grouped(a), " >> ", std::countr_zero(constant));
  }
  if (!ProveNonNegative(atom.a)) {
    return absl::StrCat(is_mod ? "IndexMod(" : "IndexFloorDiv(", a, ", ", b,
                        ")");
  }
  const char* const to_unsigned = narrow_ ? "u32(" : "u64(";
  const std::string divisor =
      constant > 0 ? absl::StrCat(constant)
                   : absl::StrCat("IndexMax(", b, ", ", type(), "(1))");
  return absl::StrCat(to_unsigned, a, is_mod ? ") % " : ") / ", to_unsigned,
                      divisor, ")");
}

void IndexPrinter::Declare(const Index& variable, const std::string& name) {
  names_[variable.AsAtom()->name] = {name, code_->scope()};
}

}  // namespace graft
