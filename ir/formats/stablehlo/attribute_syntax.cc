#include "graft/ir/formats/stablehlo/attribute_syntax.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace graft::stablehlo {
namespace {

// Inside brackets a type can only belong to the value, as in `1 : i32`.
AttributeNode ScanEnclosedAttribute(Scanner& in) {
  AttributeNode value = ScanAttribute(in);
  if (in.Try(":")) ScanType(in);
  return value;
}

void ScanEntries(Scanner& in, absl::string_view close,
                 AttributeNode& dictionary) {
  in.List(close, [&] {
    const std::string key = in.WordOrQuoted();
    dictionary.Add(key, in.Try("=")
                            ? ScanEnclosedAttribute(in)
                            : AttributeNode{AttributeNode::kText, "true"});
  });
}

AttributeNode ScanItems(Scanner& in, absl::string_view close) {
  AttributeNode list{AttributeNode::kList};
  in.List(close, [&] { list.items.push_back(ScanEnclosedAttribute(in)); });
  return list;
}

// `[a, b]`, or the several lists of `[a] x [b] -> [c]`.
AttributeNode ScanLists(Scanner& in) {
  AttributeNode lists{AttributeNode::kList};
  do {
    in.Expect("[");
    lists.items.push_back(ScanItems(in, "]"));
  } while (in.TryWord("x") || in.Try("->"));
  if (lists.items.size() == 1) return std::move(lists.items[0]);
  return lists;
}

// `<key = value, ...>`, or a convolution's `<[b, f]x[i, o]->[b, f]>`.
AttributeNode ScanStructure(Scanner& in) {
  Scanner ahead = in;
  ahead.Expect("<");
  const bool is_lists = ahead.At("[") && !ahead.At("[\"") && !ahead.At("[<");
  ahead.TryWord("raw");
  if (!is_lists && !ahead.AtKey() && !ahead.At(">")) {
    in.Bracketed();
    return {};
  }
  in = ahead;
  AttributeNode structure{AttributeNode::kDictionary};
  if (is_lists) {
    structure = ScanLists(in);
    in.Expect(">");
  } else {
    ScanEntries(in, ">", structure);
  }
  return structure;
}

// What follows `#`. The attributes of other dialects are skipped.
AttributeNode ScanDialectAttribute(Scanner& in) {
  const absl::string_view name = in.Word();
  if (!in.At("<")) return {};
  if (absl::StartsWith(name, "stablehlo.")) return ScanStructure(in);
  // An enumerator, as in #stablehlo<transpose ADJOINT>.
  Scanner inside(in.Bracketed());
  inside.Expect("<");
  inside.Word();
  AttributeNode value{AttributeNode::kText, std::string(inside.Word())};
  inside.Expect(">");
  return inside.ok() ? value : AttributeNode();
}

AttributeNode ScanDense(Scanner& in) {
  AttributeNode dense{AttributeNode::kDense};
  in.Expect("<");
  dense.elements = in.Until('>');
  in.Expect(":");
  dense.types = {ScanType(in)};
  return dense;
}

AttributeNode ScanResource(Scanner& in) {
  in.Expect("<");
  AttributeNode resource{AttributeNode::kResource, in.WordOrQuoted()};
  in.Expect(">");
  in.Expect(":");
  resource.types = {ScanType(in)};
  return resource;
}

AttributeNode ScanArray(Scanner& in) {
  in.Expect("<");
  in.Word();
  in.Try(":");
  return ScanItems(in, ">");
}

AttributeNode ScanFunctionType(Scanner& in) {
  AttributeNode function{AttributeNode::kFunctionType};
  in.Bracketed();
  in.Expect("->");
  function.types = in.At("(") ? ScanTypes(in) : std::vector{ScanType(in)};
  return function;
}

AttributeNode ScanWordAttribute(Scanner& in) {
  if (in.TryWord("dense")) return ScanDense(in);
  if (in.TryWord("dense_resource")) return ScanResource(in);
  if (in.TryWord("array")) return ScanArray(in);
  if (!ScanLocation(in).empty()) return {};
  in.Try("!");
  const absl::string_view word = in.Word();
  if (!in.At("<")) return {AttributeNode::kText, std::string(word)};
  in.Bracketed();
  return {};
}

AttributeNode ScanAnyAttribute(Scanner& in) {
  if (in.Try("@") || in.At("\"")) {
    return {AttributeNode::kText, in.WordOrQuoted()};
  }
  if (in.Try("#")) return ScanDialectAttribute(in);
  if (in.At("[")) return ScanLists(in);
  if (in.At("<")) return ScanStructure(in);
  if (in.At("(")) return ScanFunctionType(in);
  if (!in.At("{")) return ScanWordAttribute(in);
  AttributeNode dictionary{AttributeNode::kDictionary};
  ScanDictionary(in, dictionary);
  return dictionary;
}

}  // namespace

const AttributeNode* AttributeNode::Find(absl::string_view key) const {
  for (const AttributeNode& item : items) {
    if (item.name == key) return &item;
  }
  return nullptr;
}

absl::string_view AttributeNode::TextOf(absl::string_view key) const {
  const AttributeNode* entry = Find(key);
  return entry ? entry->text : absl::string_view();
}

void AttributeNode::Add(absl::string_view key, AttributeNode value) {
  value.name = std::string(key);
  items.push_back(std::move(value));
}

TypeText ScanType(Scanner& in) {
  const size_t start = in.position();
  in.Try("!");
  if (!absl::ascii_isalpha(in.Peek())) in.FailExpecting("a type");
  in.Word();
  if (in.At("<")) in.Bracketed();
  return in.Since(start);
}

std::vector<TypeText> ScanTypes(Scanner& in) {
  std::vector<TypeText> types;
  if (in.Try("(")) {
    in.List(")", [&] { types.push_back(ScanType(in)); });
    return types;
  }
  do {
    types.push_back(ScanType(in));
  } while (in.Try(","));
  return types;
}

AttributeNode ScanAttribute(Scanner& in) {
  AttributeNode value;
  in.Nested([&] { value = ScanAnyAttribute(in); });
  return value;
}

void ScanDictionary(Scanner& in, AttributeNode& dictionary) {
  if (in.Try("{")) ScanEntries(in, "}", dictionary);
}

LocationText ScanLocation(Scanner& in) {
  return in.TryWord("loc") ? in.Bracketed() : LocationText();
}

}  // namespace graft::stablehlo
