// Prints the index expressions of one kernel, and what binds their names.

#ifndef GRAFT_BACKENDS_PRINTER_INDEX_PRINTER_H_
#define GRAFT_BACKENDS_PRINTER_INDEX_PRINTER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/backends/printer/code_writer.h"
#include "graft/ir/index.h"
#include "graft/ir/loop.h"

namespace graft {

// An index as first + stride * lane.
struct LaneRamp {
  // Empty if the index is not linear in the lane.
  static std::optional<LaneRamp> Of(const Index& index, const Index& lane);

  Index first;
  Index stride;
};

// Each floordiv, mod, min and max is computed once, in the outermost scope that
// binds its names. None of them can trap, so they may leave their guards.
class IndexPrinter {
 public:
  struct Parameter {
    Index symbol;
    std::string name;  // Of an i64.
  };

  IndexPrinter(CodeWriter& code, bool narrow) : code_(&code), narrow_(narrow) {}

  // "i32" or "i64".
  const char* type() const { return narrow_ ? "i32" : "i64"; }
  // The symbols that were printed.
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const absl::Status& status() const { return status_; }

  std::string Print(const Index& index) { return Sum(index).text; }
  // True when all are at least 0. Empty if that always holds.
  std::string Condition(absl::Span<const Index> where);
  // `pointer + offset`, with the constant last, where it folds into an address.
  std::string Address(absl::string_view pointer, const Index& offset);

  // Names a variable or a run-time value for the rest of the current scope.
  std::string Bind(const Index& variable, absl::string_view value);
  // Opens the scope of a for statement.
  void OpenLoop(const LoopDim& dim);
  void OpenLoop(const Index& variable, absl::string_view first,
                absl::string_view end, const Index& step = 1,
                bool unroll = false);
  // Prints `declaration = vector;`, where `element` gives any one lane.
  void Generate(absl::string_view declaration, ElementType element_type,
                const Index& lane, absl::FunctionRef<std::string()> element);

 private:
  struct Printed {
    std::string text;
    CodeWriter::Scope scope;  // The outermost one where the text is valid.
  };

  Printed Sum(const Index& index);
  Printed Magnitude(const Term& term);
  Printed Name(const AtomPtr& atom);
  Printed NewParameter(const AtomPtr& symbol);
  Printed Compute(const Atom& atom);
  std::string Division(const Atom& atom, const std::string& a,
                       const std::string& b) const;
  void Declare(const Index& variable, const std::string& name);

  CodeWriter* code_;
  bool narrow_;
  absl::flat_hash_map<std::string, Printed> names_;
  absl::flat_hash_map<AtomPtr, Printed> computed_;
  std::vector<Parameter> parameters_;
  absl::Status status_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_INDEX_PRINTER_H_
