#include "graft/ir/formats/stablehlo/survey.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "graft/ir/formats/stablehlo/conversions.h"
#include "graft/ir/formats/stablehlo/importer.h"
#include "graft/ir/formats/stablehlo/origin.h"
#include "graft/ir/formats/stablehlo/refusals.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

// The uses of one op or type that Graft lacks.
struct Gap {
  std::set<int> lines;
  std::string python_source;  // Of the earliest use.
  std::optional<absl::string_view> reason;
};

std::string DescribeGap(absl::string_view what, const Gap& gap) {
  constexpr size_t kLinesShown = 5;
  std::string text =
      absl::StrCat("\n  ", what, gap.lines.size() == 1 ? ": line" : ": lines");
  size_t shown = 0;
  for (const int line : gap.lines) {
    if (shown == kLinesShown) {
      absl::StrAppend(&text, " and ", gap.lines.size() - shown, " more");
      break;
    }
    absl::StrAppend(&text, shown == 0 ? " " : ", ", line);
    if (shown++ == 0 && !gap.python_source.empty()) {
      absl::StrAppend(&text, " (", gap.python_source, ")");
    }
  }
  return text;
}

template <typename... Parts>
absl::Status ErrorAt(const Program& program, const OpNode& op,
                     const Parts&... parts) {
  return LocationOf(op, program.tree, program.file).Annotate(Invalid(parts...));
}

absl::Status AddFunctions(const std::vector<OpNode>& ops, Program& program) {
  for (const OpNode& op : ops) {
    if (op.name == "sdy.mesh") continue;
    if ((op.name != "builtin.module" && op.name != "func.func") ||
        op.regions.size() != 1) {
      return ErrorAt(program, op, "expected a module or a function, not ",
                     op.name);
    }
    if (op.name == "builtin.module") {
      GRAFT_RETURN_IF_ERROR(AddFunctions(op.regions[0].ops, program));
      continue;
    }
    const absl::string_view name = op.attributes.TextOf("sym_name");
    if (name.empty()) return ErrorAt(program, op, "the function has no name");
    if (!program.by_name.emplace(name, &op).second) {
      return ErrorAt(program, op, "the function @", name, " is defined twice");
    }
    program.functions.push_back(&op);
  }
  return absl::OkStatus();
}

class Surveyor {
 public:
  explicit Surveyor(const Program& program) : program_(program) {}

  Findings Run(const OpNode& entry) {
    const absl::Status fault = VisitFunction(entry, entry, 0).status();
    return {fault, gaps_.empty() ? absl::OkStatus() : ReportGaps()};
  }

 private:
  // Of some code, once its calls are inlined.
  struct Extent {
    int64_t ops = 0;
    int nesting = 0;
  };

  absl::StatusOr<Extent> VisitFunction(const OpNode& function,
                                       const OpNode& call, int depth) {
    const auto [found, is_new] = functions_.try_emplace(&function);
    if (is_new) {
      calls_.push_back(&call);
      GRAFT_ASSIGN_OR_RETURN(found->second, VisitRegions(function, depth));
      calls_.pop_back();
    }
    if (!found->second) {
      return ErrorAt(program_, call, "@",
                     function.attributes.TextOf("sym_name"), " is recursive");
    }
    return *found->second;
  }

  absl::Status CheckLimits(const OpNode& op, Extent extent, int depth) const {
    if (depth + extent.nesting > kMaxNesting) {
      return ErrorAt(program_, op, "calls and regions are nested more than ",
                     kMaxNesting, " deep");
    }
    if (extent.ops <= kMaxOpsAfterInlining) return absl::OkStatus();
    return ErrorAt(program_, op,
                   "with its calls inlined, the program has over ",
                   kMaxOpsAfterInlining, " ops; use a loop instead");
  }

  absl::StatusOr<Extent> VisitRegions(const OpNode& op, int depth) {
    Extent all{.nesting = op.regions.empty() ? 0 : 1};
    GRAFT_RETURN_IF_ERROR(CheckLimits(op, all, depth));
    for (const RegionNode& region : op.regions) {
      for (const ArgumentNode& argument : region.arguments) {
        VisitType(argument.type, op);
      }
      for (const OpNode& inner : region.ops) {
        GRAFT_ASSIGN_OR_RETURN(const Extent one, VisitOp(inner, depth + 1));
        all = {all.ops + one.ops + 1, std::max(all.nesting, one.nesting + 1)};
        GRAFT_RETURN_IF_ERROR(CheckLimits(inner, all, depth));
      }
    }
    return all;
  }

  absl::StatusOr<Extent> VisitOp(const OpNode& op, int depth) {
    if (!CanImport(op)) {
      const std::string kind = KindOf(op);
      NoteGap(kind == op.name ? "op " : "custom call ", kind, op);
    }
    for (const TypeText type : op.result_types) VisitType(type, op);
    const AttributeNode* callee =
        CalleeOf(op) ? CalleeOf(op) : ComputationOf(op);
    if (callee == nullptr) return VisitRegions(op, depth);
    if (!op.regions.empty()) {
      return ErrorAt(program_, op, "an op that calls has no regions");
    }
    const OpNode* function = program_.Find(callee->text);
    if (function == nullptr) {
      return ErrorAt(program_, op, "there is no function @", callee->text);
    }
    return VisitFunction(*function, op, depth);
  }

  void VisitType(TypeText type, const OpNode& op) {
    for (const TypeText leaf : LeavesOf(type)) {
      if (const auto part = UnsupportedPartOf(leaf))
        NoteGap("type ", *part, op);
    }
  }

  void NoteGap(absl::string_view noun, absl::string_view name,
               const OpNode& op) {
    Gap& gap = gaps_[absl::StrCat(noun, name)];
    if (gap.lines.empty()) gap.reason = ReasonForRefusing(name);
    gap.lines.insert(op.line);
    if (*gap.lines.begin() != op.line) return;
    // Inside JAX's own functions, only the call has the user's line.
    gap.python_source = OriginOf(op.location, program_.tree).source;
    for (size_t i = calls_.size(); i-- > 0 && gap.python_source.empty();) {
      gap.python_source = OriginOf(calls_[i]->location, program_.tree).source;
    }
  }

  absl::Status ReportGaps() const {
    std::multimap<int, std::string> by_line;
    absl::StatusCode code = absl::StatusCode::kUnimplemented;
    for (const auto& [what, gap] : gaps_) {
      std::string text = DescribeGap(what, gap);
      if (gap.reason) absl::StrAppend(&text, "\n    ", *gap.reason);
      if (!gap.reason) code = absl::StatusCode::kInvalidArgument;
      by_line.emplace(*gap.lines.begin(), std::move(text));
    }
    std::string message = "the program uses what Graft does not support:";
    for (const auto& [line, text] : by_line) message += text;
    return Location(program_.file, by_line.begin()->first)
        .Annotate({code, message});
  }

  const Program& program_;
  // Empty while the function is being visited.
  std::map<const OpNode*, std::optional<Extent>> functions_;
  std::vector<const OpNode*> calls_;  // That lead to the current function.
  std::map<std::string, Gap> gaps_;
};

}  // namespace

absl::StatusOr<Program> Program::Of(const FileNode& tree,
                                    absl::string_view file) {
  Program program{tree, file};
  GRAFT_RETURN_IF_ERROR(AddFunctions(tree.ops, program));
  if (!program.functions.empty()) return program;
  return WithContext(Invalid("there is no function in the file"), file);
}

const OpNode* Program::Find(absl::string_view name) const {
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const OpNode& Program::Entry() const {
  const OpNode* main = Find("main");
  return main != nullptr ? *main : *functions[0];
}

Findings Survey(const Program& program, const OpNode& entry) {
  return Surveyor(program).Run(entry);
}

}  // namespace graft::stablehlo
