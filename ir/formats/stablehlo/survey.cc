#include "graft/ir/formats/stablehlo/survey.h"

#include <map>
#include <set>
#include <string>

#include "graft/ir/formats/stablehlo/conversions.h"
#include "graft/ir/formats/stablehlo/origin.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

// The uses of one op or type that Graft lacks.
struct Gap {
  std::set<int> lines;
  std::string python_source;  // Of the earliest use.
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

class Survey {
 public:
  Survey(const FileNode& tree, absl::string_view file)
      : tree_(tree), file_(file) {}

  absl::StatusOr<std::vector<const OpNode*>> Run() {
    GRAFT_RETURN_IF_ERROR(FindFunctions(tree_.ops));
    if (entry_.empty()) {
      return WithContext(Invalid("there is no function in the file"), file_);
    }
    GRAFT_RETURN_IF_ERROR(VisitFunction(functions_[entry_], 0));
    if (!gaps_.empty()) return ReportGaps();
    return order_;
  }

 private:
  struct FunctionState {
    const OpNode* node = nullptr;
    bool entered = false;
    bool finished = false;
  };

  template <typename... Parts>
  absl::Status ErrorAt(const OpNode& op, const Parts&... parts) const {
    return LocationOf(op, tree_, file_).Annotate(Invalid(parts...));
  }

  absl::Status FindFunctions(const std::vector<OpNode>& ops) {
    for (const OpNode& op : ops) {
      if (op.name == "sdy.mesh") continue;
      if ((op.name != "builtin.module" && op.name != "func.func") ||
          op.regions.size() != 1) {
        return ErrorAt(op, "expected a module or a function, not ", op.name);
      }
      GRAFT_RETURN_IF_ERROR(op.name == "func.func"
                                ? AddFunction(op)
                                : FindFunctions(op.regions[0].ops));
    }
    return absl::OkStatus();
  }

  absl::Status AddFunction(const OpNode& op) {
    const absl::string_view name = op.attributes.TextOf("sym_name");
    if (name.empty()) return ErrorAt(op, "the function has no name");
    if (!functions_.insert({name, {&op}}).second) {
      return ErrorAt(op, "the function @", name, " is defined twice");
    }
    if (entry_.empty() || name == "main") entry_ = name;
    return absl::OkStatus();
  }

  absl::Status VisitFunction(FunctionState& function, int depth) {
    function.entered = true;
    GRAFT_RETURN_IF_ERROR(VisitRegions(*function.node, depth));
    function.finished = true;
    order_.push_back(function.node);
    return absl::OkStatus();
  }

  absl::Status VisitRegions(const OpNode& op, int depth) {
    for (const RegionNode& region : op.regions) {
      if (depth == kMaxNesting) {
        return ErrorAt(op, "calls and regions are nested more than ",
                       kMaxNesting, " deep");
      }
      for (const ArgumentNode& argument : region.arguments) {
        VisitType(argument.type, op);
      }
      for (const OpNode& inner : region.ops) {
        GRAFT_RETURN_IF_ERROR(VisitOp(inner, depth + 1));
      }
    }
    return absl::OkStatus();
  }

  absl::Status VisitOp(const OpNode& op, int depth) {
    if (!IsReturn(op) && !FindConversion(op)) {
      const std::string kind = KindOf(op);
      NoteGap(absl::StrCat(kind == op.name ? "op " : "custom call ", kind), op);
    }
    for (const TypeText type : op.result_types) VisitType(type, op);
    GRAFT_RETURN_IF_ERROR(VisitRegions(op, depth));
    const AttributeNode* callee = CalleeOf(op);
    if (callee == nullptr) return absl::OkStatus();
    const auto found = functions_.find(callee->text);
    if (found == functions_.end()) {
      return ErrorAt(op, "there is no function @", callee->text);
    }
    if (found->second.finished) return absl::OkStatus();
    if (found->second.entered) {
      return ErrorAt(op, "@", callee->text, " is recursive");
    }
    return VisitFunction(found->second, depth);
  }

  void VisitType(TypeText type, const OpNode& op) {
    if (const auto part = UnsupportedPartOf(type)) {
      NoteGap(absl::StrCat("type ", *part), op);
    }
  }

  void NoteGap(const std::string& what, const OpNode& op) {
    Gap& gap = gaps_[what];
    gap.lines.insert(op.line);
    if (*gap.lines.begin() == op.line) {
      gap.python_source = OriginOf(op.location, tree_).source;
    }
  }

  absl::Status ReportGaps() const {
    std::multimap<int, std::string> by_line;
    for (const auto& [what, gap] : gaps_) {
      by_line.emplace(*gap.lines.begin(), DescribeGap(what, gap));
    }
    std::string message = "the program uses what Graft does not support:";
    for (const auto& [line, text] : by_line) message += text;
    return Location(file_, by_line.begin()->first)
        .Annotate(absl::UnimplementedError(message));
  }

  const FileNode& tree_;
  absl::string_view file_;
  std::map<absl::string_view, FunctionState> functions_;
  absl::string_view entry_;
  std::vector<const OpNode*> order_;
  std::map<std::string, Gap> gaps_;
};

}  // namespace

absl::StatusOr<std::vector<const OpNode*>> SurveyFunctions(
    const FileNode& tree, absl::string_view file) {
  return Survey(tree, file).Run();
}

}  // namespace graft::stablehlo
