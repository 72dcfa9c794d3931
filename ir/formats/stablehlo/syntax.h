// StableHLO text as a tree, with no meaning given to any op. Pretty and generic
// forms of an op give the same node. All views point into the text.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_SYNTAX_H_
#define GRAFT_IR_FORMATS_STABLEHLO_SYNTAX_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace graft::stablehlo {

// As written: "tensor<2x?xf32>". See types.h.
using TypeText = absl::string_view;
// What loc(...) holds, brackets included; empty if absent. See origin.h.
using LocationText = absl::string_view;

struct AttributeNode {
  enum Kind : uint8_t {
    kText,        // A number, boolean, enumerator, string or symbol's name.
    kList,        // Also array<...>, and the parts of `[0] x [1] -> [2]`.
    kDictionary,  // Also a structure, such as #stablehlo.gather<a = ...>.
    kDense,
    kResource,  // Its name is the text, and its string the elements.
    kFunctionType,
    kOpaque,
  };

  // The entry of a dictionary, or null.
  const AttributeNode* Find(absl::string_view key) const;
  // The text of an entry, or "".
  absl::string_view TextOf(absl::string_view key) const;
  void Add(absl::string_view key, AttributeNode value);

  Kind kind = kOpaque;
  std::string text = {};
  std::vector<AttributeNode> items = {};
  std::string name = {};             // Its key, if it is in a dictionary.
  absl::string_view elements = {};   // What dense<...> holds.
  std::vector<TypeText> types = {};  // Of a dense, or a function's results.
};

struct ArgumentNode {
  absl::string_view name;
  TypeText type = {};
  LocationText location = {};
  AttributeNode attributes = {AttributeNode::kDictionary};
};

// `%name#position`
struct OperandNode {
  absl::string_view name;
  int position = 0;
};

// `%name:count`
struct ResultGroup {
  absl::string_view name;
  int count = 1;
};

struct OpNode;

struct RegionNode {
  std::vector<ArgumentNode> arguments;
  std::vector<OpNode> ops;
};

struct OpNode {
  std::string name;  // With its dialect: "stablehlo.add", "func.call".
  int line = 0;
  std::vector<ResultGroup> results;
  std::vector<OperandNode> operands;
  // Under their generic names. The dimension numbers in the pretty forms of
  // dot_general and convolution stay as they are written.
  AttributeNode attributes = {AttributeNode::kDictionary};
  std::vector<RegionNode> regions;
  std::vector<TypeText> result_types;
  LocationText location;
};

struct FileNode {
  std::vector<OpNode> ops;
  absl::flat_hash_map<absl::string_view, LocationText> location_aliases;
};

// `file` and `first_line` are for messages.
absl::StatusOr<FileNode> ParseSyntax(absl::string_view text,
                                     absl::string_view file,
                                     int first_line = 1);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_SYNTAX_H_
