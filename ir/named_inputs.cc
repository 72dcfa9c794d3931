#include "graft/ir/named_inputs.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// The keys in a name, joined by dots.
std::string KeyPath(absl::string_view name) {
  return absl::StrJoin(
      absl::StrSplit(name, absl::ByAnyChar("[]'\"./"), absl::SkipEmpty()), ".");
}

}  // namespace

InputNames::InputNames(absl::Span<const Port> inputs)
    : ports_(inputs.begin(), inputs.end()) {
  for (size_t i = 0; i < ports_.size(); ++i) {
    positions_[ports_[i].name] = i;
    key_paths_[KeyPath(ports_[i].name)].push_back(i);
  }
}

std::optional<size_t> InputNames::Find(absl::string_view name) const {
  const auto found = positions_.find(name);
  if (found != positions_.end()) return found->second;
  const auto alike = key_paths_.find(KeyPath(name));
  if (alike == key_paths_.end() || alike->second.size() > 1) return {};
  return alike->second[0];
}

bool InputNames::IsTree(absl::string_view name) const {
  const std::string prefix = KeyPath(name) + ".";
  const auto next = key_paths_.lower_bound(prefix);
  return next != key_paths_.end() && next->first.starts_with(prefix);
}

std::string InputNames::TreeOf(absl::string_view leaf) const {
  const std::string suffix = "." + KeyPath(leaf);
  for (const auto& [path, positions] : key_paths_) {
    if (path.ends_with(suffix)) {
      return path.substr(0, path.size() - suffix.size());
    }
  }
  return "";
}

absl::Status InputNames::Unknown(absl::string_view name) const {
  const std::string fault = absl::StrCat("there is no input '", name, "'");
  if (const std::string tree = TreeOf(name); !tree.empty()) {
    return Invalid(fault, ", but the pytree '", tree, "' has such a leaf");
  }
  std::vector<absl::string_view> names;
  names.reserve(ports_.size());
  for (const Port& port : ports_) names.emplace_back(port.name);
  return Invalid(fault, "; the inputs are ", ListPorts(ports_),
                 DidYouMean(name, names));
}

std::string ListPorts(absl::Span<const Port> ports) {
  constexpr size_t kShown = 8;
  std::string list = absl::StrJoin(
      ports.subspan(0, kShown), ", ", [](std::string* out, const Port& port) {
        absl::StrAppend(out, "'", port.name, "' (", port.type.ToString(), ")");
      });
  if (ports.size() > kShown) {
    absl::StrAppend(&list, " and ", ports.size() - kShown, " more");
  }
  return ports.empty() ? "none" : list;
}

NamedInputs::NamedInputs(const Signature& signature)
    : names_(signature.inputs), given_(signature.inputs.size()) {}

absl::Status NamedInputs::Set(absl::string_view name, const TensorView& view) {
  return Set(name, view, Tensor());
}

absl::Status NamedInputs::SetAll(absl::Span<const NamedTensor> members,
                                 absl::string_view tree) {
  for (const auto& [name, tensor] : members) {
    GRAFT_RETURN_IF_ERROR(Set(absl::StrCat(tree, tree.empty() ? "" : ".", name),
                              tensor.view(), tensor));
  }
  return absl::OkStatus();
}

absl::Status NamedInputs::Set(absl::string_view name, const TensorView& view,
                              const Tensor& owner) {
  const std::optional<size_t> position = names_.Find(name);
  if (!position) return names_.Unknown(name);
  given_[*position] = {view, {view.dims.begin(), view.dims.end()}, owner};
  return absl::OkStatus();
}

absl::StatusOr<std::vector<TensorView>> NamedInputs::Views() const {
  std::vector<TensorView> views;
  for (size_t i = 0; i < given_.size(); ++i) {
    const Port& port = names_.ports()[i];
    if (given_[i]) {
      views.emplace_back(given_[i]->view).dims = given_[i]->dims;
    } else if (port.default_value) {
      views.push_back(port.default_value->view());
    } else {
      return Invalid("no value for the input ", ListPorts({port}));
    }
  }
  return views;
}

}  // namespace graft
